enable_language(CXX)
set(CMAKE_CXX_STANDARD 14)

set(advice "On Debian: apt install pkg-config libglib2.0-dev libcairo2-dev libpng-dev \
libdeflate-dev libnifti2-dev libinsighttoolkit5-dev libxml2-dev libmicrohttpd-dev \
libdcmtk-dev libssl-dev libgdcm-dev libcsv-dev libbz2-dev libturbojpeg0-dev. \
Or configure with -DSLICEFILL_PROGRAM=OFF.")
find_package(PkgConfig)
if(PkgConfig_FOUND)
  pkg_check_modules(plumbing IMPORTED_TARGET glib-2.0>=2.68 cairo libpng libdeflate)
  pkg_check_modules(itk_snap_plumbing IMPORTED_TARGET libxml-2.0 libmicrohttpd>=0.9.74)
  pkg_check_modules(node_plumbing IMPORTED_TARGET gio-2.0 openssl)
endif()
find_path(NIFTI_INCLUDE_DIR nifti2_io.h PATH_SUFFIXES nifti)
find_library(NIFTI_LIBRARY nifti2)
find_library(BZIP2_LIBRARY bz2)
find_library(CSV_LIBRARY csv)
find_library(ZNZ_LIBRARY znz)
# Two small parts of ITK are enough. Its CMake package would search for HDF5, GDCM and more.
set(itk_versions 6.0 5.4 5.3 5.2)
list(TRANSFORM itk_versions PREPEND ITK- OUTPUT_VARIABLE itk_folders)
find_path(ITK_INCLUDE_DIR metaImage.h PATH_SUFFIXES ${itk_folders})
string(REGEX MATCH "[0-9.]+$" itk_version ${ITK_INCLUDE_DIR})
find_library(ITK_NRRD_LIBRARY ITKNrrdIO-${itk_version})
find_library(ITK_META_LIBRARY ITKMetaIO-${itk_version})
find_path(DCMTK_INCLUDE_DIR dcmtk/dcmdata/dctk.h)
find_path(GDCM_INCLUDE_DIR gdcmImageReader.h PATH_SUFFIXES gdcm-3.2 gdcm-3.0)
foreach(name dcmtls dcmnet)
  find_library(${name}_LIBRARY ${name})
endforeach()
foreach(name dcmjpeg dcmjpls dcmdata oflog ofstd gdcmMSFF gdcmDSED gdcmCommon)
  find_library(${name}_LIBRARY ${name})
  list(APPEND dicom_parts ${name}_LIBRARY)
  list(APPEND dicom_libraries ${${name}_LIBRARY})
endforeach()
foreach(part plumbing_FOUND itk_snap_plumbing_FOUND NIFTI_INCLUDE_DIR NIFTI_LIBRARY ZNZ_LIBRARY
    ITK_INCLUDE_DIR ITK_NRRD_LIBRARY ITK_META_LIBRARY DCMTK_INCLUDE_DIR GDCM_INCLUDE_DIR
    BZIP2_LIBRARY CSV_LIBRARY ${dicom_parts} node_plumbing_FOUND dcmtls_LIBRARY dcmnet_LIBRARY)
  if(NOT ${part})
    message(FATAL_ERROR "The program lacks a library (${part}). ${advice}")
  endif()
endforeach()

file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.c *.cxx)
list(FILTER sources EXCLUDE REGEX "/module/(dicom|node|itk_snap|itk_filter|surface/vtk)/")
add_library(program_libraries INTERFACE)
target_include_directories(program_libraries INTERFACE . ${PROJECT_SOURCE_DIR}/core/include)
target_include_directories(program_libraries SYSTEM
  INTERFACE ${NIFTI_INCLUDE_DIR} ${ITK_INCLUDE_DIR})
# znzlib.h declares a structure whose layout depends on this.
target_compile_definitions(program_libraries INTERFACE HAVE_ZLIB)
target_link_libraries(program_libraries INTERFACE
  jansson PkgConfig::plumbing ${NIFTI_LIBRARY} ${ZNZ_LIBRARY} ${BZIP2_LIBRARY} ${CSV_LIBRARY}
  ${ITK_NRRD_LIBRARY} ${ITK_META_LIBRARY} ${CMAKE_DL_LIBS} m)
add_executable(slicefill_program ${sources})
add_subdirectory(pages)
target_link_libraries(slicefill_program PUBLIC slicefill program_libraries PRIVATE page_assets)

file(RELATIVE_PATH library_dir ${CMAKE_INSTALL_FULL_BINDIR} ${CMAKE_INSTALL_FULL_LIBDIR})
set_target_properties(slicefill_program PROPERTIES
  OUTPUT_NAME slicefill ENABLE_EXPORTS ON INSTALL_RPATH $ORIGIN/${library_dir})
install(TARGETS slicefill_program)

# Plugins (support/plugin.h), so that other commands do not wait for their libraries to load.
function(add_plugin name kind folder)
  file(GLOB plugin_sources CONFIGURE_DEPENDS ${folder}/*.c ${folder}/*.cxx)
  add_library(${name} ${kind} ${plugin_sources})
  target_link_libraries(${name} PRIVATE slicefill_program ${ARGN})
  set_target_properties(${name} PROPERTIES
    PREFIX "" C_VISIBILITY_PRESET hidden CXX_VISIBILITY_PRESET hidden INSTALL_RPATH $ORIGIN)
  install(TARGETS ${name} DESTINATION ${CMAKE_INSTALL_LIBDIR})
endfunction()
add_plugin(slicefill-itk-snap MODULE itk_snap PkgConfig::itk_snap_plumbing)
# The node calls into the plugin for DICOM, so that one is a library and shows its C functions.
add_plugin(slicefill-dicom SHARED dicom ${dicom_libraries})
set_target_properties(slicefill-dicom PROPERTIES C_VISIBILITY_PRESET default
  CXX_VISIBILITY_PRESET default VISIBILITY_INLINES_HIDDEN ON)
add_plugin(slicefill-node MODULE node slicefill-dicom ${dcmtls_LIBRARY} ${dcmnet_LIBRARY}
  ${dicom_libraries} PkgConfig::node_plumbing)
foreach(name slicefill-dicom slicefill-node)
  set_target_properties(${name} PROPERTIES CXX_STANDARD 17) # as Debian's DCMTK demands
  target_include_directories(${name} SYSTEM PRIVATE ${DCMTK_INCLUDE_DIR} ${GDCM_INCLUDE_DIR})
endforeach()
install(FILES node/node.ini DESTINATION ${CMAKE_INSTALL_DATADIR}/slicefill/examples)

option(SLICEFILL_SURFACES "Build the plugin for surfaces, which needs VTK" ON)
if(SLICEFILL_SURFACES)
  # VTK's CMake package would search for MPI, Qt, Java and more.
  set(vtk_versions 9.5 9.4 9.3 9.2 9.1)
  list(TRANSFORM vtk_versions PREPEND vtk- OUTPUT_VARIABLE vtk_folders)
  find_path(VTK_INCLUDE_DIR vtkFlyingEdges3D.h PATH_SUFFIXES ${vtk_folders})
  if(NOT VTK_INCLUDE_DIR)
    message(FATAL_ERROR "Surfaces need VTK 9. On Debian: apt install libvtk9-dev. \
Or configure with -DSLICEFILL_SURFACES=OFF.")
  endif()
  string(REGEX MATCH "[0-9.]+$" vtk_version ${VTK_INCLUDE_DIR})
  foreach(name FiltersCore IOGeometry IOXML IOCore CommonExecutionModel CommonDataModel
      CommonCore sys)
    find_library(vtk${name}_LIBRARY vtk${name}-${vtk_version} REQUIRED)
    list(APPEND vtk_libraries ${vtk${name}_LIBRARY})
  endforeach()
  add_plugin(slicefill-vtk MODULE surface/vtk ${vtk_libraries})
  target_include_directories(slicefill-vtk SYSTEM PRIVATE ${VTK_INCLUDE_DIR})
endif()

# 3D Slicer wants one executable for each CLI module, with no dot in its name.
foreach(command upsample ducts surface)
  set(launcher ${CMAKE_RUNTIME_OUTPUT_DIRECTORY}/slicefill_${command})
  configure_file(program/slicer_launcher.sh ${launcher} @ONLY)
  install(PROGRAMS ${launcher} TYPE BIN)
endforeach()
# It runs every program in a module folder with --xml, so they need a folder that has no others.
set(cli_folder ${PROJECT_BINARY_DIR}/lib/slicefill-slicer)
file(MAKE_DIRECTORY ${cli_folder})
foreach(name slicefill slicefill_upsample slicefill_ducts slicefill_surface)
  file(CREATE_LINK ../../bin/${name} ${cli_folder}/${name} SYMBOLIC)
endforeach()
install(DIRECTORY ${cli_folder} DESTINATION lib)

option(SLICEFILL_FUZZ "Build the libFuzzer targets, which need Clang" OFF)
if(SLICEFILL_TESTS OR SLICEFILL_FUZZ)
  add_subdirectory(${PROJECT_SOURCE_DIR}/tests/fuzz fuzz-targets)
endif()

install(FILES itk_filter/itkSliceFillImageFilter.h TYPE INCLUDE)
install(DIRECTORY itk_filter/example/
  DESTINATION ${CMAKE_INSTALL_DATADIR}/slicefill/examples/itk-filter)
# The example is built from where it is installed. This only tells clang-tidy how to compile it.
add_library(itk_filter_example OBJECT EXCLUDE_FROM_ALL itk_filter/example/fill_labels.cxx)
target_include_directories(itk_filter_example PRIVATE itk_filter)
target_include_directories(itk_filter_example SYSTEM PRIVATE ${ITK_INCLUDE_DIR})
target_link_libraries(itk_filter_example PRIVATE slicefill)
# Debian's itk_compiler_detection.h knows only GCC. These stand in for it.
target_compile_definitions(itk_filter_example PRIVATE
  ITK_COMPILER_DETECTION_H ITK_NOEXCEPT=noexcept ITK_CONSTEXPR=constexpr)
