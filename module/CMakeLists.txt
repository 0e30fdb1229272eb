enable_language(CXX)
set(CMAKE_CXX_STANDARD 14)

set(advice "On Debian: apt install pkg-config libglib2.0-dev libcairo2-dev libpng-dev \
libdeflate-dev libnifti2-dev libinsighttoolkit5-dev libxml2-dev libmicrohttpd-dev \
libdcmtk-dev libssl-dev libopenjp2-7-dev libcsv-dev libbz2-dev libturbojpeg0-dev. \
Or configure with -DSLICEFILL_PROGRAM=OFF.")
option(SLICEFILL_DICOM "Build the plugin for DICOM, which needs DCMTK and OpenJPEG" ON)
cmake_dependent_option(SLICEFILL_NODE "Build the DICOM node" ON
  "SLICEFILL_DICOM;CMAKE_SYSTEM_NAME STREQUAL Linux" OFF)
find_package(Threads REQUIRED)
find_package(PkgConfig)
if(PkgConfig_FOUND)
  pkg_check_modules(plumbing IMPORTED_TARGET glib-2.0>=2.68 cairo libpng libdeflate)
  pkg_check_modules(jpeg2000 IMPORTED_TARGET libopenjp2)
  pkg_check_modules(itk_snap_plumbing IMPORTED_TARGET libxml-2.0 libmicrohttpd>=0.9.74)
  pkg_check_modules(node_plumbing IMPORTED_TARGET gio-2.0 openssl)
endif()
find_path(NIFTI_INCLUDE_DIR nifti2_io.h PATH_SUFFIXES nifti)
find_library(NIFTI_LIBRARY nifti2)
find_library(BZIP2_LIBRARY NAMES bz2 libbz2)
find_library(CSV_LIBRARY csv)
find_library(ZNZ_LIBRARY znz)
# Two small parts of ITK are enough. Its CMake package would search for HDF5, GDCM and more.
set(itk_versions 6.0 5.4 5.3 5.2)
list(TRANSFORM itk_versions PREPEND ITK- OUTPUT_VARIABLE itk_folders)
find_path(ITK_INCLUDE_DIR metaImage.h PATH_SUFFIXES ${itk_folders})
string(REGEX MATCH "-[0-9]\\.[0-9]+$" itk_version ${ITK_INCLUDE_DIR})
find_library(ITK_NRRD_LIBRARY ITKNrrdIO${itk_version})
find_library(ITK_META_LIBRARY ITKMetaIO${itk_version})
find_path(DCMTK_INCLUDE_DIR dcmtk/dcmdata/dctk.h)
if(SLICEFILL_NODE)
  find_library(dcmtls_LIBRARY dcmtls)
  find_library(dcmnet_LIBRARY dcmnet)
  set(node_parts node_plumbing_FOUND dcmtls_LIBRARY dcmnet_LIBRARY)
endif()
if(SLICEFILL_DICOM)
  set(dicom_parts DCMTK_INCLUDE_DIR jpeg2000_FOUND)
  foreach(name dcmjpeg dcmjpls dcmdata oflog ofstd)
    find_library(${name}_LIBRARY ${name})
    list(APPEND dicom_parts ${name}_LIBRARY)
    list(APPEND dicom_libraries ${${name}_LIBRARY})
  endforeach()
endif()
foreach(part plumbing_FOUND itk_snap_plumbing_FOUND NIFTI_INCLUDE_DIR NIFTI_LIBRARY ZNZ_LIBRARY
    ITK_INCLUDE_DIR ITK_NRRD_LIBRARY ITK_META_LIBRARY
    BZIP2_LIBRARY CSV_LIBRARY ${dicom_parts} ${node_parts})
  if(NOT ${part} AND SLICEFILL_PROGRAM STREQUAL AUTO)
    message(STATUS "Building without the program, which lacks a library (${part}). ${advice}")
    return()
  elseif(NOT ${part})
    message(FATAL_ERROR "The program lacks a library (${part}). ${advice}")
  endif()
endforeach()

file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.c *.cxx)
list(FILTER sources EXCLUDE REGEX "/module/(dicom|node|itk_snap|itk_filter|surface/vtk)/")
if(WIN32)
  enable_language(RC)
  list(APPEND sources program/windows.rc)
  list(FILTER sources EXCLUDE REGEX "_unix\\.c$")
else()
  list(FILTER sources EXCLUDE REGEX "_windows\\.c$")
endif()
add_library(program_libraries INTERFACE)
target_include_directories(program_libraries INTERFACE . ${PROJECT_SOURCE_DIR}/core/include)
target_include_directories(program_libraries SYSTEM
  INTERFACE ${NIFTI_INCLUDE_DIR} ${ITK_INCLUDE_DIR})
# znzlib.h declares a structure whose layout depends on this.
target_compile_definitions(program_libraries INTERFACE HAVE_ZLIB)
target_link_libraries(program_libraries INTERFACE
  jansson PkgConfig::plumbing ${NIFTI_LIBRARY} ${ZNZ_LIBRARY} ${BZIP2_LIBRARY} ${CSV_LIBRARY}
  ${ITK_NRRD_LIBRARY} ${ITK_META_LIBRARY} ${CMAKE_DL_LIBS} ${CMAKE_THREAD_LIBS_INIT} m)
add_executable(slicefill_program ${sources})
add_subdirectory(pages)
target_link_libraries(slicefill_program PUBLIC slicefill program_libraries PRIVATE page_assets)

file(RELATIVE_PATH library_dir ${CMAKE_INSTALL_FULL_BINDIR} ${CMAKE_INSTALL_FULL_LIBDIR})
set_target_properties(slicefill_program PROPERTIES
  OUTPUT_NAME slicefill INSTALL_RPATH $ORIGIN/${library_dir})
install(TARGETS slicefill_program)

# Plugins (support/plugin.h), so that other commands do not wait for their libraries to load.
function(add_plugin name kind folder)
  file(GLOB plugin_sources CONFIGURE_DEPENDS ${folder}/*.c ${folder}/*.cxx)
  if(WIN32)
    string(MAKE_C_IDENTIFIER ${name} table)
    add_library(${name} OBJECT ${plugin_sources})
    target_compile_definitions(${name} PRIVATE slicefill_plugin=${table})
    target_link_libraries(${name} PUBLIC program_libraries ${ARGN})
    target_link_libraries(slicefill_program PRIVATE ${name})
    return()
  endif()
  add_library(${name} ${kind} ${plugin_sources})
  set_target_properties(slicefill_program PROPERTIES ENABLE_EXPORTS ON)
  target_link_libraries(${name} PRIVATE slicefill_program ${ARGN})
  set_target_properties(${name} PROPERTIES PREFIX "" SUFFIX .so
    C_VISIBILITY_PRESET hidden CXX_VISIBILITY_PRESET hidden INSTALL_RPATH $ORIGIN)
  install(TARGETS ${name} DESTINATION ${CMAKE_INSTALL_LIBDIR})
endfunction()
add_plugin(slicefill-itk-snap MODULE itk_snap PkgConfig::itk_snap_plumbing)
if(SLICEFILL_DICOM)
  # The node calls into the plugin for DICOM, so that one is a library and shows its C functions.
  add_plugin(slicefill-dicom SHARED dicom ${dicom_libraries} PkgConfig::jpeg2000
    ${SLICEFILL_STATIC_NEEDS})
  set_target_properties(slicefill-dicom PROPERTIES C_VISIBILITY_PRESET default
    CXX_VISIBILITY_PRESET default VISIBILITY_INLINES_HIDDEN ON
    CXX_STANDARD 17) # as Debian's DCMTK demands
  # Before ITK's folder, which has an openjpeg.h of its own.
  target_include_directories(slicefill-dicom SYSTEM PRIVATE
    ${jpeg2000_INCLUDE_DIRS} ${DCMTK_INCLUDE_DIR})
endif()
if(SLICEFILL_NODE)
  add_plugin(slicefill-node MODULE node slicefill-dicom ${dcmtls_LIBRARY} ${dcmnet_LIBRARY}
    ${dicom_libraries} PkgConfig::node_plumbing)
  set_target_properties(slicefill-node PROPERTIES CXX_STANDARD 17)
  target_include_directories(slicefill-node SYSTEM PRIVATE ${DCMTK_INCLUDE_DIR})
endif()
if(WIN32)
  # SLICEFILL_STATIC_NEEDS: what static builds of the libraries above leave to be linked.
  target_link_libraries(slicefill-itk-snap PUBLIC ${SLICEFILL_STATIC_NEEDS} bcrypt)
  if(SLICEFILL_DICOM)
    set_property(SOURCE support/plugin.c PROPERTY COMPILE_DEFINITIONS WITH_DICOM)
  endif()
  target_link_options(slicefill_program PRIVATE -static LINKER:--stack,8388608)
endif()

set(SLICEFILL_SURFACES AUTO CACHE STRING "Build the plugin for STL and VTP, on VTK: AUTO, ON or OFF")
# VTK's CMake package would search for MPI, Qt, Java and more.
set(vtk_versions 9.5 9.4 9.3 9.2 9.1)
list(TRANSFORM vtk_versions PREPEND vtk- OUTPUT_VARIABLE vtk_folders)
find_path(VTK_INCLUDE_DIR vtkSTLWriter.h PATH_SUFFIXES ${vtk_folders})
if(SLICEFILL_SURFACES AND NOT SLICEFILL_SURFACES STREQUAL AUTO AND NOT VTK_INCLUDE_DIR)
  message(FATAL_ERROR "STL and VTP need VTK 9. On Debian: apt install libvtk9-dev.")
elseif(SLICEFILL_SURFACES AND VTK_INCLUDE_DIR AND NOT WIN32)
  string(REGEX MATCH "[0-9.]+$" vtk_version ${VTK_INCLUDE_DIR})
  foreach(name IOGeometry IOXML IOCore CommonExecutionModel CommonDataModel
      CommonCore sys)
    find_library(vtk${name}_LIBRARY vtk${name}-${vtk_version} REQUIRED)
    list(APPEND vtk_libraries ${vtk${name}_LIBRARY})
  endforeach()
  add_plugin(slicefill-vtk MODULE surface/vtk ${vtk_libraries})
  target_include_directories(slicefill-vtk SYSTEM PRIVATE ${VTK_INCLUDE_DIR})
endif()

if(SLICEFILL_FOR_PYTHON)
  return()
endif()

# 3D Slicer wants one executable for each CLI module, and the program goes by its own name. Slicer
# runs every program in a module folder with --xml, so they need a folder that has no others.
if(UNIX)
  set(cli_folder ${PROJECT_BINARY_DIR}/lib/slicefill-slicer)
  file(MAKE_DIRECTORY ${cli_folder} ${CMAKE_RUNTIME_OUTPUT_DIRECTORY})
  file(CREATE_LINK ../../bin/slicefill ${cli_folder}/slicefill SYMBOLIC)
  foreach(name slicefill_upsample slicefill_ducts slicefill_surface)
    file(CREATE_LINK slicefill ${CMAKE_RUNTIME_OUTPUT_DIRECTORY}/${name} SYMBOLIC)
    file(CREATE_LINK ../../bin/${name} ${cli_folder}/${name} SYMBOLIC)
    install(PROGRAMS ${CMAKE_RUNTIME_OUTPUT_DIRECTORY}/${name} TYPE BIN)
  endforeach()
  install(DIRECTORY ${cli_folder} DESTINATION lib)
endif()
if(SLICEFILL_NODE)
  install(FILES node/node.ini DESTINATION ${CMAKE_INSTALL_DATADIR}/slicefill/examples)
endif()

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
