# The index's build machines have neither Jansson nor oneDNN, and on Windows only a compiler that
# cannot build the library. So the extension is made from the release's own Slicer archive, once the
# publisher has listed that, as sha256sum prints it. Sets `released_folder` if one is listed.
set(SLICEFILL_ARCHIVES ${CMAKE_CURRENT_LIST_DIR}/archives.sha256 CACHE FILEPATH
  "The checksums of the released Slicer archives")
set(SLICEFILL_RELEASE_URL "${release_url}" CACHE STRING "The address that those are under")
if(NOT EXISTS "${SLICEFILL_ARCHIVES}")
  return()
endif()

string(TOLOWER "${CMAKE_SYSTEM_NAME}-${CMAKE_SYSTEM_PROCESSOR}" system)
if(APPLE AND CMAKE_OSX_ARCHITECTURES)
  set(system darwin-${CMAKE_OSX_ARCHITECTURES})
endif()
string(REPLACE darwin macos system ${system})
string(REPLACE amd64 x86_64 system ${system})
file(READ "${SLICEFILL_ARCHIVES}" listed)
if(NOT listed MATCHES "([0-9a-f]+) [ *](SliceFill-${system}\\.(zip|tar\\.gz))")
  message(FATAL_ERROR "${SLICEFILL_ARCHIVES} lists no archive for ${system}.")
endif()

set(archive ${PROJECT_BINARY_DIR}/${CMAKE_MATCH_2})
file(DOWNLOAD "${SLICEFILL_RELEASE_URL}/${CMAKE_MATCH_2}" ${archive}
  EXPECTED_HASH SHA256=${CMAKE_MATCH_1} TLS_VERIFY ON)
set(released_folder ${PROJECT_BINARY_DIR}/SliceFill)
file(REMOVE_RECURSE ${released_folder})
file(ARCHIVE_EXTRACT INPUT ${archive} DESTINATION ${PROJECT_BINARY_DIR})
