include(GNUInstallDirs)

# clreduce finds its helper executables at the relative path ../libexec/clreduce, so the prefix is relocatable.
set_target_properties(clreduce PROPERTIES INSTALL_RPATH_USE_LINK_PATH ON)
install(TARGETS clreduce DESTINATION bin)
install(TARGETS clreduce-oracle clreduce-capture DESTINATION libexec/clreduce)

add_custom_command(OUTPUT clreduce.1
  COMMAND ${CMAKE_COMMAND} -DPROGRAM=$<TARGET_FILE:clreduce> -P ${CMAKE_CURRENT_SOURCE_DIR}/man_page.cmake
  DEPENDS clreduce clreduce.1.in man_page.cmake)
add_custom_target(man-page ALL DEPENDS clreduce.1)
install(FILES ${CMAKE_CURRENT_BINARY_DIR}/clreduce.1 DESTINATION ${CMAKE_INSTALL_MANDIR}/man1)
install(FILES clreduce.bash RENAME clreduce DESTINATION ${CMAKE_INSTALL_DATADIR}/bash-completion/completions)
install(FILES ../README.md ../CHANGELOG.md ../LICENSE DESTINATION ${CMAKE_INSTALL_DOCDIR})
install(DIRECTORY ../docs ../examples DESTINATION ${CMAKE_INSTALL_DOCDIR})

set(CPACK_GENERATOR DEB)
set(CPACK_STRIP_FILES ON)
set(CPACK_PACKAGE_CONTACT "The clreduce project")
set(CPACK_PACKAGE_DESCRIPTION_SUMMARY "test-case reducer for OpenCL compiler bugs")
set(CPACK_PACKAGE_DESCRIPTION "Shrinks a kernel that makes an OpenCL compiler fail to a minimal one that\nfails the same way, and writes a report for the vendor.")
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
set(CPACK_DEBIAN_PACKAGE_RECOMMENDS "oclgrind, gcc | c-compiler, ocl-icd-opencl-dev")
set(CPACK_DEBIAN_PACKAGE_SUGGESTS "pocl-opencl-icd, slurm-client")
include(CPack)
