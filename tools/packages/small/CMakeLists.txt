# The small libraries that conda-forge lacks for a system, static, from Debian's sources. Each is
# built if its folder is given.
cmake_minimum_required(VERSION 3.20)
project(small_libraries C)
set(CMAKE_C_STANDARD 11)
set(CMAKE_C_FLAGS_RELEASE "-O1 -DNDEBUG") # they read only headers and settings
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(BUILD_SHARED_LIBS OFF CACHE BOOL "")

function(library name)
  cmake_parse_arguments(PARSE_ARGV 1 given "" "" "SOURCES;HEADERS")
  add_library(${name} STATIC ${given_SOURCES})
  install(TARGETS ${name})
  install(FILES ${given_HEADERS} TYPE INCLUDE)
endfunction()

if(JANSSON)
  set(JANSSON_BUILD_DOCS OFF CACHE BOOL "")
  set(JANSSON_EXAMPLES OFF CACHE BOOL "")
  set(JANSSON_WITHOUT_TESTS ON CACHE BOOL "")
  set(CMAKE_C_VISIBILITY_PRESET hidden)
  add_subdirectory(${JANSSON} jansson)
endif()

if(CMOCKA)
  library(cmocka SOURCES ${CMOCKA}/src/cmocka.c HEADERS ${CMOCKA}/include/cmocka.h)
  target_include_directories(cmocka PRIVATE ${CMOCKA}/include)
  target_compile_definitions(cmocka PRIVATE
    HAVE_INTTYPES_H HAVE_SIGNAL_H HAVE_STRINGS_H HAVE_SNPRINTF HAVE_VSNPRINTF)
endif()

if(CSV)
  library(csv SOURCES ${CSV}/libcsv.c HEADERS ${CSV}/csv.h)
endif()

if(NIFTI)
  find_package(ZLIB REQUIRED)
  include_directories(${ZLIB_INCLUDE_DIRS} ${NIFTI}/znzlib ${NIFTI}/nifti2)
  add_compile_definitions(HAVE_ZLIB)
  file(GLOB headers ${NIFTI}/nifti2/nifti[12]*.h)
  library(znz SOURCES ${NIFTI}/znzlib/znzlib.c HEADERS ${NIFTI}/znzlib/znzlib.h)
  library(nifti2 SOURCES ${NIFTI}/nifti2/nifti2_io.c HEADERS ${headers})
endif()

if(ITK) # its copies of NrrdIO and MetaIO
  enable_language(CXX)
  set(CMAKE_CXX_STANDARD 14)
  set(CMAKE_CXX_FLAGS_RELEASE ${CMAKE_C_FLAGS_RELEASE})
  set(made ${PROJECT_BINARY_DIR}/itk)
  set(nrrd ${ITK}/NrrdIO/src/NrrdIO)
  set(meta ${ITK}/MetaIO/src/MetaIO/src)
  set(TEEM_STATIC ON)
  configure_file(${nrrd}/NrrdIO.h.in ${made}/NrrdIO.h)
  configure_file(${nrrd}/itk_NrrdIO_mangle.h ${made} COPYONLY)
  file(WRITE ${made}/itk_zlib.h "#include <zlib.h>\n")
  file(WRITE ${made}/metaIOConfig.h "#define METAIO_FOR_ITK\n")
  include_directories(${made} ${meta})
  file(GLOB sources ${nrrd}/*.c)
  list(FILTER sources EXCLUDE REGEX "sampleIO|preamble|qnanhibit")
  file(GLOB headers ${made}/*.h ${meta}/*.h)
  library(ITKNrrdIO SOURCES ${sources} HEADERS ${headers})
  target_compile_definitions(ITKNrrdIO PRIVATE TEEM_ZLIB=1 TEEM_DIO=0 TEEM_QNANHIBIT=1 TEEM_BUILD)
  target_compile_options(ITKNrrdIO PRIVATE -fno-strict-aliasing)
  library(ITKMetaIO SOURCES ${meta}/metaImage.cxx ${meta}/metaImageUtils.cxx ${meta}/metaObject.cxx
    ${meta}/metaUtils.cxx)
endif()

if(MICROHTTPD) # with the configuration that it has for Windows
  set(sources base64 basicauth connection daemon digestauth internal md5 sha256 memorypool
    mhd_mono_clock postprocessor reason_phrase response tsearch sysfdsetsize mhd_str mhd_threads
    mhd_send mhd_sockets mhd_itc mhd_compat)
  list(TRANSFORM sources REPLACE .+ ${MICROHTTPD}/src/microhttpd/\\0.c)
  library(microhttpd SOURCES ${sources} HEADERS ${MICROHTTPD}/src/include/microhttpd.h)
  file(READ ${MICROHTTPD}/w32/common/MHD_config.h settings)
  string(REPLACE __forceinline inline settings "${settings}") # which MinGW makes extern
  file(WRITE ${PROJECT_BINARY_DIR}/http/MHD_config.h "${settings}")
  target_include_directories(microhttpd PRIVATE ${PROJECT_BINARY_DIR}/http ${MICROHTTPD}/src/include)
  target_compile_definitions(microhttpd PRIVATE
    BUILDING_MHD_LIB HAVE_SNPRINTF HAVE_UNISTD_H HAVE_SYS_TIME_H)
endif()

if(XML) # conda-forge's brings 32 MB of ICU
  foreach(part C14N CATALOG DEBUG DOCB FTP HTML HTTP ICONV LEGACY LZMA MODULES PATTERN PROGRAMS
      PYTHON READER REGEXPS SCHEMAS SCHEMATRON TESTS VALID WRITER XINCLUDE XPTR ZLIB)
    set(LIBXML2_WITH_${part} OFF CACHE BOOL "")
  endforeach()
  add_subdirectory(${XML} xml)
endif()
