# Only Clang links these; test_fuzz.py has the flags. Other builds only describe them to clang-tidy.
set(module ${PROJECT_SOURCE_DIR}/module)
set(folders files formats record storage support volume)
list(TRANSFORM folders REPLACE .+ ${module}/\\0/*.c* OUTPUT_VARIABLE patterns)
file(GLOB parsers CONFIGURE_DEPENDS ${patterns})
list(FILTER parsers EXCLUDE REGEX "_windows\\.c$")
if(SLICEFILL_FUZZ)
  add_library(fuzzed STATIC ${parsers} ${module}/itk_snap/workspace.c)
  target_link_libraries(fuzzed PUBLIC program_libraries PkgConfig::itk_snap_plumbing)
  add_custom_target(fuzzers)
endif()

file(GLOB targets CONFIGURE_DEPENDS fuzz_*.c)
foreach(source ${targets})
  get_filename_component(name ${source} NAME_WE)
  add_executable(${name} EXCLUDE_FROM_ALL ${source})
  target_link_libraries(${name} PRIVATE
    slicefill_objects program_libraries PkgConfig::itk_snap_plumbing)
  target_include_directories(${name} BEFORE PRIVATE ${module}) # core has a record/record.h too
  if(SLICEFILL_FUZZ)
    target_link_libraries(${name} PRIVATE fuzzed -fsanitize=fuzzer)
    add_dependencies(fuzzers ${name})
  endif()
endforeach()
