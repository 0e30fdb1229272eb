# Builds the project as a Slicer extension, and writes its entry for Slicer's extension index.
set(SLICEFILL_REPOSITORY "" CACHE STRING "The address of the public git repository")
set(SLICEFILL_HOMEPAGE "" CACHE STRING "The address of the project's page")
set(SLICEFILL_FILES_URL "" CACHE STRING "The address under which the repository's files are served")
if(NOT SLICEFILL_REPOSITORY OR NOT SLICEFILL_HOMEPAGE OR NOT SLICEFILL_FILES_URL)
  message(WARNING "Set SLICEFILL_REPOSITORY, SLICEFILL_HOMEPAGE and SLICEFILL_FILES_URL before "
    "you submit the extension to Slicer's index.")
endif()

set(EXTENSION_CATEGORY Segmentation)
set(EXTENSION_CONTRIBUTORS "The slicefill project")
set(EXTENSION_DESCRIPTION "A Segment Editor effect that fills the slices between drawn contours.")
set(EXTENSION_HOMEPAGE "${SLICEFILL_HOMEPAGE}")
set(EXTENSION_ICONURL "${SLICEFILL_FILES_URL}/resources/icons/slicefill.png")
set(EXTENSION_SCREENSHOTURLS "${SLICEFILL_FILES_URL}/docs/pictures/slicer-panel.png")
set(EXTENSION_DEPENDS NA)
set(EXTENSION_LICENSE_FILE ${PROJECT_SOURCE_DIR}/LICENSE)
set(EXTENSION_README_FILE ${PROJECT_SOURCE_DIR}/README.md)
configure_file(${CMAKE_CURRENT_LIST_DIR}/slicefill.json.in slicefill.json @ONLY)

enable_language(CXX) # Slicer's own CMake files need it
find_package(Slicer REQUIRED)
include(${Slicer_USE_FILE})

set(effect_install_dir ${Slicer_INSTALL_QTSCRIPTEDMODULES_LIB_DIR})
add_subdirectory(ui-glue/slicer-effect)

set(CPACK_INSTALL_CMAKE_PROJECTS "${PROJECT_BINARY_DIR};${PROJECT_NAME};RuntimeLibraries;/")
include(${Slicer_EXTENSION_GENERATE_CONFIG})
include(${Slicer_EXTENSION_CPACK})
