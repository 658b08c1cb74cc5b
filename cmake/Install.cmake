# Nothing that is installed names the prefix, so it can be moved.
include(CMakePackageConfigHelpers)

set(package_folder "${CMAKE_INSTALL_LIBDIR}/cmake/Halation")
install(TARGETS halation halation_io halation_program EXPORT HalationTargets)
# The compiler cannot even start without libHalide, so a script that can stands for it on the path.
install(TARGETS halation_compiler EXPORT HalationTargets DESTINATION "${CMAKE_INSTALL_LIBEXECDIR}/halation")
file(RELATIVE_PATH bin_to_libexec "${CMAKE_INSTALL_FULL_BINDIR}" "${CMAKE_INSTALL_FULL_LIBEXECDIR}")
configure_file(cmake/halation-compile.in halation-compile @ONLY)
install(PROGRAMS "${PROJECT_BINARY_DIR}/halation-compile" TYPE BIN)
install(TARGETS halation_front DESTINATION "${CMAKE_INSTALL_LIBDIR}/halation/front")
install(TARGETS halation_layer DESTINATION "${CMAKE_INSTALL_LIBDIR}/halation")
install(EXPORT HalationTargets NAMESPACE Halation:: DESTINATION "${package_folder}")
# A cross build for 32 bits uses only the program.
write_basic_package_version_file(HalationConfigVersion.cmake COMPATIBILITY AnyNewerVersion ARCH_INDEPENDENT)
install(FILES cmake/CollectOpenCL.cmake cmake/HalationConfig.cmake cmake/HalationFilters.cmake cmake/HalationPipelines.cmake
              "${PROJECT_BINARY_DIR}/HalationConfigVersion.cmake"
        DESTINATION "${package_folder}")

file(RELATIVE_PATH pkgconfig_to_prefix "/${CMAKE_INSTALL_LIBDIR}/pkgconfig" "/")
configure_file(cmake/halation.pc.in halation.pc @ONLY)
install(FILES "${PROJECT_BINARY_DIR}/halation.pc" DESTINATION "${CMAKE_INSTALL_LIBDIR}/pkgconfig")

install(DIRECTORY runtime/include/halation TYPE INCLUDE)
install(DIRECTORY "${PROJECT_BINARY_DIR}/opencl" DESTINATION "${CMAKE_INSTALL_DATADIR}/halation" FILES_MATCHING PATTERN "*.cl")
install(FILES docs/halation.1 DESTINATION "${CMAKE_INSTALL_MANDIR}/man1")
install(FILES apps/halation/completion.bash DESTINATION "${CMAKE_INSTALL_DATADIR}/bash-completion/completions"
        RENAME halation)
# In the layout of the sources, so that the manual's links hold.
set(manual_folder "${CMAKE_INSTALL_DATADIR}/doc/halation")
install(FILES CHANGELOG.md LICENSE README.md DESTINATION "${manual_folder}")
install(DIRECTORY docs images DESTINATION "${manual_folder}" FILES_MATCHING PATTERN "*.md" PATTERN "*.png")
install(DIRECTORY examples DESTINATION "${manual_folder}")

set(CPACK_GENERATOR DEB TGZ)
set(CPACK_PACKAGE_NAME halation)
set(CPACK_PACKAGE_CONTACT "The Halation project")
set(CPACK_STRIP_FILES ON)
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
# Only `halation compile` needs Halide, which Debian does not have in this version.
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS_PRIVATE_DIRS "${Halide_DIR}/../..")
set(CPACK_DEBIAN_PACKAGE_SUGGESTS "ocl-icd-libopencl1, opencl-icd")
include(CPack)
