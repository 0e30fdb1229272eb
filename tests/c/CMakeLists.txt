find_package(cmocka REQUIRED)

# Each test_*.c is one program. They sit beside the library, where the models are looked for.
file(GLOB tests CONFIGURE_DEPENDS test_*.c)
foreach(source ${tests})
  get_filename_component(name ${source} NAME_WE)
  add_executable(${name} ${source})
  target_link_libraries(${name} PRIVATE slicefill_objects ${CMOCKA_LIBRARIES})
  set_target_properties(${name} PROPERTIES
    RUNTIME_OUTPUT_DIRECTORY ${CMAKE_LIBRARY_OUTPUT_DIRECTORY})
  add_test(NAME ${name} COMMAND ${name})
endforeach()

# Driven by tests/python/test_network.py.
add_executable(run_network run_network.c)
target_link_libraries(run_network PRIVATE slicefill_objects)
set_target_properties(run_network PROPERTIES
  RUNTIME_OUTPUT_DIRECTORY ${CMAKE_LIBRARY_OUTPUT_DIRECTORY})
