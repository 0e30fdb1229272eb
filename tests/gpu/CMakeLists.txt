# Part of the C tests, and also a project of its own that needs no cmocka (see `run`).
if(CMAKE_SOURCE_DIR STREQUAL CMAKE_CURRENT_SOURCE_DIR)
  cmake_minimum_required(VERSION 3.20)
  project(slicefill_gpu_tests C)
  option(SLICEFILL_PROGRAM "" OFF)
  add_subdirectory(../.. slicefill)
endif()

# The programs sit beside the library, where the models and the GPU library are looked for.
set(folder ${slicefill_BINARY_DIR}/lib)
foreach(name compare benchmark)
  add_executable(gpu_${name} ${name}.c phantom.c)
  target_link_libraries(gpu_${name} PRIVATE slicefill_objects)
  set_target_properties(gpu_${name} PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${folder})
  add_test(NAME gpu_${name}_stand_in COMMAND gpu_${name} --small)
  set_tests_properties(gpu_${name}_stand_in PROPERTIES
    ENVIRONMENT SLICEFILL_GPU_LIBRARY=$<TARGET_FILE:gpu_stand_in>)
endforeach()
add_test(NAME gpu_compare COMMAND gpu_compare)
set_tests_properties(gpu_compare PROPERTIES SKIP_RETURN_CODE 77)

add_library(gpu_stand_in MODULE stand_in.c ../../core/src/base/status.c)
target_include_directories(gpu_stand_in PRIVATE ../../core/include ../../core/src)
target_compile_options(gpu_stand_in PRIVATE -ffp-contract=off -fno-math-errno)
target_link_libraries(gpu_stand_in PRIVATE m)
set_target_properties(gpu_stand_in PROPERTIES LIBRARY_OUTPUT_DIRECTORY ${folder})
