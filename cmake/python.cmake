# The Python package. It is laid out in python/wald/ of the build folder, where the tests import it
# and from where a wheel is filled.
if(WALD_PYTHON)
  set(Python_EXECUTABLE ${WALD_PYTHON})
endif()
find_package(Python 3.11 REQUIRED COMPONENTS Interpreter Development.Module)
set(package ${CMAKE_BINARY_DIR}/python/wald)

file(GLOB extension_sources CONFIGURE_DEPENDS python/extension/*.c)
add_library(wald_extension MODULE ${extension_sources})
target_compile_definitions(wald_extension PRIVATE Py_LIMITED_API=0x030B0000 PY_SSIZE_T_CLEAN)
target_link_libraries(wald_extension PRIVATE wald_static Python::Module)
set_target_properties(wald_extension PROPERTIES PREFIX "" OUTPUT_NAME _core SUFFIX .abi3.so
                      LIBRARY_OUTPUT_DIRECTORY ${package})

# Python was not built with the sanitizers, so their run-time has to be loaded ahead of it.
set(python_environment PYTHONPATH=${CMAKE_BINARY_DIR}/python PYTHONDONTWRITEBYTECODE=1)
if(WALD_SANITIZE MATCHES "address")
  foreach(library libasan.so libstdc++.so.6)
    execute_process(COMMAND ${CMAKE_C_COMPILER} -print-file-name=${library} OUTPUT_VARIABLE path
                    OUTPUT_STRIP_TRAILING_WHITESPACE)
    string(APPEND preload "${path}:")
  endforeach()
  list(APPEND python_environment LD_PRELOAD=${preload} ASAN_OPTIONS=detect_leaks=0)
endif()

file(GLOB modules CONFIGURE_DEPENDS python/wald/*.py python/wald/*.pyi python/wald/py.typed)
add_custom_command(
  OUTPUT ${package}/operations.pyi
  COMMAND ${CMAKE_COMMAND} -E copy ${modules} ${package}
  COMMAND ${CMAKE_COMMAND} -E env ${python_environment} ${Python_EXECUTABLE}
          ${PROJECT_SOURCE_DIR}/python/write_stubs.py ${CMAKE_BINARY_DIR}/python
  DEPENDS ${modules} wald_extension python/write_stubs.py
  VERBATIM)
add_custom_target(wald_python ALL DEPENDS ${package}/operations.pyi)

if(SKBUILD)
  install(DIRECTORY ${package} DESTINATION .)
  install(TARGETS wald_cli DESTINATION ${SKBUILD_SCRIPTS_DIR})
endif()
