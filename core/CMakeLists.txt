set(library_advice "slicefill needs Jansson and oneDNN.
  Debian, Ubuntu: sudo apt install libjansson-dev libdnnl-dev
  Other systems:  see docs/install.md")
find_package(Threads REQUIRED)
find_path(JANSSON_INCLUDE_DIR jansson.h)
find_library(JANSSON_LIBRARY jansson)
if(NOT JANSSON_INCLUDE_DIR OR NOT JANSSON_LIBRARY)
  message(FATAL_ERROR "Jansson was not found. ${library_advice}")
endif()
add_library(jansson INTERFACE IMPORTED GLOBAL)
target_include_directories(jansson INTERFACE ${JANSSON_INCLUDE_DIR})
target_link_libraries(jansson INTERFACE ${JANSSON_LIBRARY})

# The C tests link these objects directly, to reach what the library hides.
file(GLOB_RECURSE sources CONFIGURE_DEPENDS src/*.c)
list(FILTER sources EXCLUDE REGEX "/core/src/network/")
add_library(slicefill_objects OBJECT ${sources})
target_include_directories(slicefill_objects PUBLIC include src)
target_compile_definitions(slicefill_objects
  PRIVATE SLICEFILL_BUILDING SLICEFILL_VERSION="${PROJECT_VERSION}")
# Without fused multiply-adds, every instruction set gives the same distances.
target_compile_options(slicefill_objects
  PRIVATE -ffp-contract=off -fno-math-errno -fno-trapping-math)
set_target_properties(slicefill_objects PROPERTIES C_VISIBILITY_PRESET hidden)
target_link_libraries(slicefill_objects PUBLIC jansson Threads::Threads m ${CMAKE_DL_LIBS})
add_subdirectory(src/network)

add_library(slicefill SHARED)
target_link_libraries(slicefill PRIVATE slicefill_objects)
target_include_directories(slicefill
  INTERFACE $<BUILD_INTERFACE:${CMAKE_CURRENT_SOURCE_DIR}/include>)
if(CMAKE_SYSTEM_NAME STREQUAL "Linux")
  # Hidden visibility is not enough: it does not reach the libraries that are linked in.
  target_link_options(slicefill PRIVATE
    LINKER:--version-script=${CMAKE_CURRENT_SOURCE_DIR}/exports.map)
elseif(MINGW)
  # Hosts such as Slicer and Python do not have MinGW's own libraries.
  target_link_options(slicefill PRIVATE -static)
endif()

# The library looks for its models in this folder, beside itself.
file(GLOB models CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/resources/models/*.safetensors)
file(MAKE_DIRECTORY ${CMAKE_LIBRARY_OUTPUT_DIRECTORY}/slicefill-models)
foreach(model ${models})
  configure_file(${model} ${CMAKE_LIBRARY_OUTPUT_DIRECTORY}/slicefill-models/ COPYONLY)
endforeach()

if(WIN32)
  set(library_install_dir ${CMAKE_INSTALL_BINDIR})
else()
  set(library_install_dir ${CMAKE_INSTALL_LIBDIR})
endif()
install(TARGETS slicefill EXPORT slicefill
  LIBRARY DESTINATION ${library_install_dir} RUNTIME DESTINATION ${library_install_dir}
  ARCHIVE DESTINATION ${CMAKE_INSTALL_LIBDIR} INCLUDES DESTINATION ${CMAKE_INSTALL_INCLUDEDIR})
install(DIRECTORY ${PROJECT_SOURCE_DIR}/resources/models/
  DESTINATION ${library_install_dir}/slicefill-models
  FILES_MATCHING PATTERN "*.safetensors" PATTERN "*.md")

# What other programs build against. Both descriptions stay true when the prefix is moved.
if(NOT SLICEFILL_FOR_PYTHON)
  set_target_properties(slicefill PROPERTIES VERSION ${PROJECT_VERSION} SOVERSION 0)
  install(FILES include/slicefill.h TYPE INCLUDE)

  set(cmake_dir ${CMAKE_INSTALL_LIBDIR}/cmake/slicefill)
  install(EXPORT slicefill NAMESPACE slicefill:: FILE slicefillConfig.cmake DESTINATION ${cmake_dir})
  include(CMakePackageConfigHelpers)
  write_basic_package_version_file(slicefillConfigVersion.cmake COMPATIBILITY SameMajorVersion)
  install(FILES ${CMAKE_CURRENT_BINARY_DIR}/slicefillConfigVersion.cmake DESTINATION ${cmake_dir})

  file(RELATIVE_PATH headers_from_library
    ${CMAKE_INSTALL_FULL_LIBDIR} ${CMAKE_INSTALL_FULL_INCLUDEDIR})
  configure_file(slicefill.pc.in slicefill.pc @ONLY)
  install(FILES ${CMAKE_CURRENT_BINARY_DIR}/slicefill.pc
    DESTINATION ${CMAKE_INSTALL_LIBDIR}/pkgconfig)
endif()

# A component of its own, which the Debian package leaves out: Debian has no cuDNN 9 to depend on.
set(CMAKE_INSTALL_DEFAULT_COMPONENT_NAME cuda)
add_subdirectory(../gpu ${PROJECT_BINARY_DIR}/gpu)
