# Run by CPack: adds the licence, and man pages made from the staged program's own help.
set(prefix ${CPACK_TEMPORARY_DIRECTORY}${CPACK_PACKAGING_INSTALL_PREFIX})
set(pages ${prefix}/share/man/man1)
file(MAKE_DIRECTORY ${pages})

function(read_help)
  execute_process(COMMAND ${prefix}/bin/slicefill ${ARGN} --help
    OUTPUT_VARIABLE help COMMAND_ERROR_IS_FATAL ANY)
  string(REPEAT " " 28 indent) # each option goes back on one line
  string(REPLACE "\n${indent}" "" help "${help}")
  # help2man keeps an example on its own line only if it has a prompt.
  string(REPLACE "\n  slicefill " "\n  $ slicefill " help "${help}")
  set(help "${help}" PARENT_SCOPE)
endfunction()

function(write_page name summary see_also)
  file(WRITE ${CPACK_TOPLEVEL_DIRECTORY}/help "${help}")
  file(WRITE ${CPACK_TOPLEVEL_DIRECTORY}/parts
    "[NAME]\n${name} \\- ${summary}\n[SEE ALSO]\n${see_also}")
  execute_process(
    COMMAND help2man --no-info --include=parts --version-string=${CPACK_PACKAGE_VERSION}
      --source=slicefill\ ${CPACK_PACKAGE_VERSION} --help-option=help cat
    COMMAND gzip -9n
    WORKING_DIRECTORY ${CPACK_TOPLEVEL_DIRECTORY} OUTPUT_FILE ${pages}/${name}.1.gz
    COMMAND_ERROR_IS_FATAL ANY)
endfunction()

read_help()
string(REGEX MATCH "\nCommands:(\n  [^\n]+)+" listing "${help}")
string(REPLACE ";" "," listing "${listing}")
string(REGEX MATCHALL "\n  [a-z]+  +[^\n]+" rows "${listing}")
foreach(row IN LISTS rows)
  string(REGEX MATCH "([a-z]+)  +(.+)" row "${row}")
  read_help(${CMAKE_MATCH_1})
  write_page(slicefill-${CMAKE_MATCH_1} "${CMAKE_MATCH_2}" ".BR slicefill (1)\n")
  string(APPEND commands ".BR slicefill-${CMAKE_MATCH_1} (1)\n")
endforeach()
read_help()
write_page(slicefill "${CPACK_PACKAGE_DESCRIPTION_SUMMARY}" "${commands}")

file(WRITE ${prefix}/share/doc/slicefill/copyright
  "The code is under the Apache License 2.0: /usr/share/common-licenses/Apache-2.0.\n"
  "The models are under CC BY-SA 4.0. Their cards, in slicefill-models, credit the data.\n")
