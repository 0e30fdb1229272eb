# The pages' styles and scripts, as strings in the program (assets.h).
pkg_check_modules(jpeg REQUIRED IMPORTED_TARGET GLOBAL libturbojpeg)
add_library(page_assets STATIC)
target_link_libraries(page_assets INTERFACE PkgConfig::jpeg)

function(embed name input)
  add_custom_command(OUTPUT ${name}.c DEPENDS ${input} embed.cmake VERBATIM
    COMMAND ${CMAKE_COMMAND} -DNAME=${name} -DINPUT=${input} -DOUTPUT=${name}.c
      -P ${CMAKE_CURRENT_SOURCE_DIR}/embed.cmake)
  target_sources(page_assets PRIVATE ${name}.c)
endfunction()

file(GLOB assets CONFIGURE_DEPENDS assets/*.css assets/*.js)
foreach(asset ${assets})
  get_filename_component(name ${asset} NAME)
  string(MAKE_C_IDENTIFIER ${name} name)
  embed(${name} ${asset})
endforeach()

find_path(THREE_JS_DIR examples/js/controls/OrbitControls.js PATHS /usr/share/javascript/three
  NO_CMAKE_FIND_ROOT_PATH)
if(NOT THREE_JS_DIR)
  message(FATAL_ERROR "The tree's page needs three.js r111. On Debian: \
apt install libjs-three. Or set THREE_JS_DIR.")
endif()
embed(three_js ${THREE_JS_DIR}/build/three.min.js)
embed(orbit_controls_js ${THREE_JS_DIR}/examples/js/controls/OrbitControls.js)
