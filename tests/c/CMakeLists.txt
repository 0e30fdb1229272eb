# Not find_package: under MinGW, cmocka's package file misnames the library.
find_path(CMOCKA_INCLUDE_DIR cmocka.h REQUIRED)
find_library(CMOCKA_LIBRARY cmocka REQUIRED)
include_directories(SYSTEM ${CMOCKA_INCLUDE_DIR})
if(MINGW)
  add_compile_options(-include ${CMAKE_CURRENT_SOURCE_DIR}/mingw.h)
  add_link_options(-static)
endif()

# Each test_*.c is one program. They sit beside the library, where the models are looked for.
file(GLOB tests CONFIGURE_DEPENDS test_*.c)
if(NOT CMAKE_SYSTEM_NAME STREQUAL "Linux")
  list(FILTER tests EXCLUDE REGEX test_device)
endif()
if(APPLE) # whose linker has no --wrap
  list(FILTER tests EXCLUDE REGEX test_faults)
endif()
foreach(source ${tests})
  get_filename_component(name ${source} NAME_WE)
  add_executable(${name} ${source})
  target_link_libraries(${name} PRIVATE slicefill_objects ${CMOCKA_LIBRARY})
  set_target_properties(${name} PROPERTIES
    RUNTIME_OUTPUT_DIRECTORY ${CMAKE_LIBRARY_OUTPUT_DIRECTORY})
  add_test(NAME ${name} COMMAND ${name})
endforeach()
if(TARGET test_faults)
  target_link_options(test_faults PRIVATE LINKER:--wrap=malloc,--wrap=calloc,--wrap=realloc)
endif()

# Driven by tests/python/test_network.py.
add_executable(run_network run_network.c)
target_link_libraries(run_network PRIVATE slicefill_objects)
set_target_properties(run_network PROPERTIES
  RUNTIME_OUTPUT_DIRECTORY ${CMAKE_LIBRARY_OUTPUT_DIRECTORY})

if(CMAKE_SYSTEM_NAME STREQUAL "Linux")
  add_subdirectory(../gpu ${PROJECT_BINARY_DIR}/tests/gpu)
  target_sources(test_device PRIVATE ../gpu/phantom.c)
  target_compile_definitions(test_device PRIVATE STAND_IN_PATH="$<TARGET_FILE:gpu_stand_in>")
  add_dependencies(test_device gpu_stand_in)
endif()
