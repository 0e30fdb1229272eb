# Builds the project as a Slicer extension, and writes its entry for Slicer's extension index.
set(SLICEFILL_REPOSITORY "${repository_url}" CACHE STRING "The address of the public git repository")
if(SLICEFILL_REPOSITORY MATCHES "example\\.org" OR EXTENSION_ICONURL MATCHES "example\\.org")
  message(WARNING "Put the project's addresses into the top CMakeLists.txt before you submit the "
    "extension to Slicer's index.")
endif()

set(EXTENSION_CATEGORY Segmentation)
set(EXTENSION_CONTRIBUTORS "The slicefill project")
set(EXTENSION_DESCRIPTION "A Segment Editor effect that fills the slices between drawn contours, \
and a module that finds bile ducts and their blockages in CT.")
set(EXTENSION_DEPENDS NA)
set(EXTENSION_LICENSE_FILE ${PROJECT_SOURCE_DIR}/LICENSE)
set(EXTENSION_README_FILE ${PROJECT_SOURCE_DIR}/README.md)
configure_file(${CMAKE_CURRENT_LIST_DIR}/slicefill.json.in slicefill.json @ONLY)

enable_language(CXX) # Slicer's own CMake files need it
find_package(Slicer REQUIRED)
include(${Slicer_USE_FILE})

set(effect_install_dir ${Slicer_INSTALL_QTSCRIPTEDMODULES_LIB_DIR})
if(released_folder)
  install(DIRECTORY ${released_folder}/ DESTINATION ${effect_install_dir}
    USE_SOURCE_PERMISSIONS COMPONENT RuntimeLibraries)
else()
  add_subdirectory(ui-glue/slicer-effect)
endif()

set(CPACK_INSTALL_CMAKE_PROJECTS "${PROJECT_BINARY_DIR};${PROJECT_NAME};RuntimeLibraries;/")
include(${Slicer_EXTENSION_GENERATE_CONFIG})
include(${Slicer_EXTENSION_CPACK})
