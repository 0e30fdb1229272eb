# The Debian package, which `make deb` has CPack write.
set(CPACK_GENERATOR DEB)
set(CPACK_INSTALL_CMAKE_PROJECTS "${PROJECT_BINARY_DIR};${PROJECT_NAME};Unspecified;/")
set(CPACK_PRE_BUILD_SCRIPTS ${CMAKE_CURRENT_LIST_DIR}/documents.cmake
  ${CMAKE_CURRENT_LIST_DIR}/node.cmake)
set(CPACK_STRIP_FILES ON)
set(CPACK_INSTALL_DEFAULT_DIRECTORY_PERMISSIONS OWNER_READ OWNER_WRITE OWNER_EXECUTE
  GROUP_READ GROUP_EXECUTE WORLD_READ WORLD_EXECUTE)
set(CPACK_PACKAGE_CONTACT "The slicefill project")
set(CPACK_PACKAGE_DESCRIPTION "The slicefill program, the C library with its trained models, and
the headers for C and ITK. This is not a medical device.")
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_SECTION science)
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
set(CPACK_DEBIAN_PACKAGE_CONTROL_EXTRA conffiles postinst prerm triggers)
list(TRANSFORM CPACK_DEBIAN_PACKAGE_CONTROL_EXTRA PREPEND ${CMAKE_CURRENT_LIST_DIR}/)
set(CPACK_DEBIAN_PACKAGE_CONTROL_STRICT_PERMISSION ON)
set(CPACK_DEBIAN_PACKAGE_DEPENDS fonts-dejavu-core) # for the captions of previews
include(CPack)

if(TARGET slicefill-cuda)
  get_target_property(cuda_major slicefill-cuda CUDA_MAJOR)
  configure_file(${CMAKE_CURRENT_LIST_DIR}/cuda.cmake.in CPackCuda.cmake @ONLY)
endif()
