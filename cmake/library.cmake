# libwald: shared for programs that use it, and static for the command and the tests.
set(wald_objects "")

function(wald_add_objects name)
  add_library(${name} OBJECT ${ARGN})
  target_include_directories(${name} PRIVATE include src ${CMAKE_BINARY_DIR}/generated)
  target_link_libraries(${name} PRIVATE wald_dependencies)
  set(wald_objects ${wald_objects} $<TARGET_OBJECTS:${name}> PARENT_SCOPE)
endfunction()

set(powers_table ${CMAKE_BINARY_DIR}/generated/powers_of_ten.inc)
file(MAKE_DIRECTORY ${CMAKE_BINARY_DIR}/generated)
add_executable(powers_of_ten cmake/powers_of_ten.c)
add_custom_command(OUTPUT ${powers_table} COMMAND powers_of_ten ${powers_table} DEPENDS powers_of_ten)

set(web_table ${CMAKE_BINARY_DIR}/generated/web_files.inc)
file(GLOB web_files CONFIGURE_DEPENDS web/*.html web/*.css web/*.js web/*.svg)
add_custom_command(OUTPUT ${web_table} DEPENDS ${web_files} cmake/embed.cmake VERBATIM
                   COMMAND ${CMAKE_COMMAND} "-DFILES=${web_files}" -DOUTPUT=${web_table}
                           -P ${PROJECT_SOURCE_DIR}/cmake/embed.cmake)

file(GLOB_RECURSE sources CONFIGURE_DEPENDS src/*.c)
file(GLOB loops CONFIGURE_DEPENDS src/kernels/loops/*.c)
list(FILTER sources EXCLUDE REGEX "/src/kernels/loops/")
wald_add_objects(wald_core ${sources} ${powers_table} ${web_table})
set_source_files_properties(src/base/job.c PROPERTIES
                            COMPILE_DEFINITIONS WALD_VERSION="${PROJECT_VERSION}")

set(instruction_sets baseline)
if(CMAKE_SYSTEM_PROCESSOR MATCHES "x86_64|AMD64")
  list(APPEND instruction_sets avx2 avx512)
endif()
set(avx2_flags -mavx2 -mfma -mbmi2)
set(avx512_flags ${avx2_flags} -mavx512f -mavx512dq -mavx512vl -mavx512bw)
foreach(isa ${instruction_sets})
  if(loops)
    wald_add_objects(wald_${isa} ${loops})
    target_compile_definitions(wald_${isa} PRIVATE KERNEL_ISA=${isa})
    target_compile_options(wald_${isa} PRIVATE ${${isa}_flags})
  endif()
endforeach()

add_library(wald_static STATIC ${wald_objects})
target_include_directories(wald_static PUBLIC include)
target_link_libraries(wald_static PUBLIC wald_dependencies)

add_library(wald SHARED ${wald_objects})
target_include_directories(wald PUBLIC $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>)
target_link_libraries(wald PRIVATE wald_dependencies)
if(NOT WALD_SANITIZE)
  target_link_options(wald PRIVATE LINKER:--no-undefined)
endif()
set_target_properties(wald PROPERTIES VERSION ${PROJECT_VERSION} SOVERSION ${PROJECT_VERSION_MAJOR})
