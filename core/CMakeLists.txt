find_package(Threads REQUIRED)
find_path(JANSSON_INCLUDE_DIR jansson.h)
find_library(JANSSON_LIBRARY jansson)
if(NOT JANSSON_INCLUDE_DIR OR NOT JANSSON_LIBRARY)
  message(FATAL_ERROR "Jansson was not found. On Debian: apt install libjansson-dev libdnnl-dev")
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
target_include_directories(slicefill INTERFACE include)
if(CMAKE_SYSTEM_NAME STREQUAL "Linux")
  # Hidden visibility is not enough: GCC exports what it compiles for several instruction sets.
  target_link_options(slicefill PRIVATE
    LINKER:--version-script=${CMAKE_CURRENT_SOURCE_DIR}/exports.map)
endif()

# The library looks for its models in this folder, beside itself.
file(GLOB models CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/resources/models/*.safetensors)
if(WIN32)
  set(library_build_dir ${CMAKE_RUNTIME_OUTPUT_DIRECTORY})
else()
  set(library_build_dir ${CMAKE_LIBRARY_OUTPUT_DIRECTORY})
endif()
file(MAKE_DIRECTORY ${library_build_dir}/slicefill-models)
foreach(model ${models})
  configure_file(${model} ${library_build_dir}/slicefill-models/ COPYONLY)
endforeach()

if(SKBUILD)
  set(library_install_dir slicefill)
else()
  set(library_install_dir ${CMAKE_INSTALL_LIBDIR})
  set_target_properties(slicefill PROPERTIES VERSION ${PROJECT_VERSION} SOVERSION 0)
  install(FILES include/slicefill.h TYPE INCLUDE)
endif()
install(TARGETS slicefill
  LIBRARY DESTINATION ${library_install_dir} RUNTIME DESTINATION ${library_install_dir})
install(FILES ${models} DESTINATION ${library_install_dir}/slicefill-models)
install(DIRECTORY ${PROJECT_SOURCE_DIR}/resources/models/
  DESTINATION ${library_install_dir}/slicefill-models FILES_MATCHING PATTERN "*.md")

add_subdirectory(../gpu ${PROJECT_BINARY_DIR}/gpu)
