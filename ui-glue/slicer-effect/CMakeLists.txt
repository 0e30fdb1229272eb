# Lays out everything that the effect needs in one folder, effect_install_dir.
set(CMAKE_INSTALL_DEFAULT_COMPONENT_NAME RuntimeLibraries)
set(package_dir ${effect_install_dir}/slicefill)
set(library libslicefill${CMAKE_SHARED_LIBRARY_SUFFIX})

install(DIRECTORY ./ ../slicefill DESTINATION ${effect_install_dir}
  FILES_MATCHING PATTERN "*.py" PATTERN __pycache__ EXCLUDE)
install(FILES ${PROJECT_SOURCE_DIR}/resources/icons/slicefill.png
  DESTINATION ${effect_install_dir}/SegmentEditorSliceFillLib)
install(DIRECTORY ${PROJECT_SOURCE_DIR}/resources/models/
  DESTINATION ${package_dir}/slicefill-models)
install(FILES ${PROJECT_SOURCE_DIR}/LICENSE DESTINATION ${package_dir})
install(PROGRAMS $<TARGET_FILE:slicefill> DESTINATION ${package_dir} RENAME ${library})

if(CMAKE_SYSTEM_NAME STREQUAL Linux)
  find_program(PATCHELF patchelf REQUIRED)
  install(CODE "
    set(patchelf \"${PATCHELF}\")
    set(CMAKE_OBJDUMP \"${CMAKE_OBJDUMP}\")
    set(library \"\$ENV{DESTDIR}\${CMAKE_INSTALL_PREFIX}/${package_dir}/${library}\")")
  install(SCRIPT ${PROJECT_SOURCE_DIR}/tools/bundle.cmake)
endif()
