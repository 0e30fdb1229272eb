# Run by CPack: adds the licence, and man pages made from the staged program's own help.
set(prefix ${CPACK_TEMPORARY_DIRECTORY}${CPACK_PACKAGING_INSTALL_PREFIX})
set(program ${prefix}/bin/slicefill)
set(pages ${prefix}/share/man/man1)
file(MAKE_DIRECTORY ${pages})

function(write_page name summary call)
  execute_process(
    COMMAND help2man --no-info --name=${summary} --version-string=${CPACK_PACKAGE_VERSION}
      --source=slicefill\ ${CPACK_PACKAGE_VERSION} --help-option=${call}\ --help
      --include=${pages}/parts ${program}
    COMMAND gzip -9n
    OUTPUT_FILE ${pages}/${name}.1.gz COMMAND_ERROR_IS_FATAL ANY)
endfunction()

set(ENV{ARGP_HELP_FMT} no-dup-args-note,dup-args)
execute_process(COMMAND ${program} --help OUTPUT_VARIABLE help COMMAND_ERROR_IS_FATAL ANY)
string(REGEX MATCH "\nCommands:(\n  [^\n]+)+" listing "${help}")
string(REGEX MATCHALL "\n  [a-z]+  +[^\n]+" rows "${listing}")
foreach(row IN LISTS rows)
  string(REGEX MATCH "([a-z]+)  +(.+)" row "${row}")
  set(command ${CMAKE_MATCH_1})
  file(WRITE ${pages}/parts
    "[NAME]\nslicefill-${command} \\- ${CMAKE_MATCH_2}\n[SEE ALSO]\n.BR slicefill (1)\n")
  write_page(slicefill-${command} "${CMAKE_MATCH_2}" ${command})
  string(APPEND others ".BR slicefill-${command} (1)\n")
endforeach()
file(WRITE ${pages}/parts "[SEE ALSO]\n${others}")
write_page(slicefill "${CPACK_PACKAGE_DESCRIPTION_SUMMARY}" "")
file(REMOVE ${pages}/parts)

file(WRITE ${prefix}/share/doc/slicefill/copyright
  "The code is under the Apache License 2.0: /usr/share/common-licenses/Apache-2.0.\n"
  "The models are under CC BY-SA 4.0. Their cards, in slicefill-models, credit the data.\n")
