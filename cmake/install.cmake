# What `cmake --install` and the Debian package hold.
include(GNUInstallDirs)
include(CMakePackageConfigHelpers)

# The man page and the completion script are written from the table of operations.
add_executable(write_manual cmake/write_manual.c)
target_link_libraries(write_manual PRIVATE wald_static)
add_custom_command(OUTPUT wald.1.gz wald.bash
                   COMMAND write_manual man wald.1
                   COMMAND gzip -9nf wald.1
                   COMMAND write_manual completion wald.bash)
add_custom_target(manual ALL DEPENDS wald.1.gz wald.bash)

set(cmake_folder ${CMAKE_INSTALL_LIBDIR}/cmake/wald)
write_basic_package_version_file(wald-config-version.cmake COMPATIBILITY SameMinorVersion)
# Relative to itself, so that it holds wherever the files are installed.
file(RELATIVE_PATH up_to_prefix /prefix/${CMAKE_INSTALL_LIBDIR}/pkgconfig /prefix)
configure_file(cmake/wald.pc.in wald.pc @ONLY)

install(TARGETS wald_cli)
install(TARGETS wald EXPORT wald INCLUDES DESTINATION ${CMAKE_INSTALL_INCLUDEDIR})
install(EXPORT wald NAMESPACE wald:: FILE wald-config.cmake DESTINATION ${cmake_folder})
install(DIRECTORY include/wald TYPE INCLUDE)
install(FILES ${CMAKE_BINARY_DIR}/wald-config-version.cmake DESTINATION ${cmake_folder})
install(FILES ${CMAKE_BINARY_DIR}/wald.pc DESTINATION ${CMAKE_INSTALL_LIBDIR}/pkgconfig)
install(FILES ${CMAKE_BINARY_DIR}/wald.1.gz DESTINATION ${CMAKE_INSTALL_MANDIR}/man1)
install(FILES ${CMAKE_BINARY_DIR}/wald.bash RENAME wald
        DESTINATION ${CMAKE_INSTALL_DATADIR}/bash-completion/completions)
install(DIRECTORY examples docs TYPE DOC)
install(FILES README.md LICENSE TYPE DOC)

set(CPACK_GENERATOR DEB)
set(CPACK_PACKAGE_CONTACT "The Wald maintainers")
set(CPACK_STRIP_FILES ON)
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_SECTION science)
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
set(CPACK_DEBIAN_PACKAGE_SUGGESTS graphviz)
set(CPACK_DEBIAN_PACKAGE_GENERATE_SHLIBS ON)
set(CPACK_DEBIAN_PACKAGE_DESCRIPTION
    "Bayesian networks, decision trees, the value of information, sampling plans and bandits:
the wald command, the C library and its headers.")
include(CPack)
