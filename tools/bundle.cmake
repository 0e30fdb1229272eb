# Copies what the files in `library` need into their folder. The copies get private names, so that the loader
# never takes one of the host's libraries, or another package's, for one of ours.
list(GET library 0 first)
get_filename_component(folder "${first}" DIRECTORY)
# A process can have only one C library and one unwinder.
file(GET_RUNTIME_DEPENDENCIES LIBRARIES ${library} RESOLVED_DEPENDENCIES_VAR dependencies
  PRE_EXCLUDE_REGEXES "^libslicefill" "^ld-linux" "^lib(c|m|dl|rt|pthread|resolv|gcc_s)\\.so")

set(members ${library})
set(renames)
foreach(dependency IN LISTS dependencies)
  get_filename_component(name "${dependency}" NAME)
  string(REGEX REPLACE "^lib" "libslicefill-" private_name ${name})
  execute_process(COMMAND strip --strip-debug -o "${folder}/${private_name}" "${dependency}"
    COMMAND_ERROR_IS_FATAL ANY)
  execute_process(COMMAND "${patchelf}" --set-soname ${private_name} "${folder}/${private_name}"
    COMMAND_ERROR_IS_FATAL ANY)
  list(APPEND members "${folder}/${private_name}")
  list(APPEND renames --replace-needed ${name} ${private_name})
endforeach()
foreach(member IN LISTS members)
  execute_process(COMMAND "${patchelf}" ${renames} "${member}" COMMAND_ERROR_IS_FATAL ANY)
  execute_process(COMMAND "${patchelf}" --set-rpath "$ORIGIN" "${member}"
    COMMAND_ERROR_IS_FATAL ANY)
endforeach()
