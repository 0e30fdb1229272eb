# Run by CPack: adds the node's service, its user and its settings.
set(prefix ${CPACK_TEMPORARY_DIRECTORY}${CPACK_PACKAGING_INSTALL_PREFIX})
foreach(folder ${prefix}/lib/systemd/system ${prefix}/lib/sysusers.d
    ${CPACK_TEMPORARY_DIRECTORY}/etc/slicefill)
  file(MAKE_DIRECTORY ${folder})
endforeach()

function(add_file from to)
  configure_file(${from} ${to} COPYONLY NO_SOURCE_PERMISSIONS)
endfunction()
add_file(${CMAKE_CURRENT_LIST_DIR}/slicefill-node.service ${prefix}/lib/systemd/system)
add_file(${CMAKE_CURRENT_LIST_DIR}/sysusers.conf ${prefix}/lib/sysusers.d/slicefill.conf)
add_file(${prefix}/share/slicefill/examples/node.ini ${CPACK_TEMPORARY_DIRECTORY}/etc/slicefill)
