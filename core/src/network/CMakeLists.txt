target_sources(slicefill_objects PRIVATE graph.c network.c plain.c safetensors.c)

option(SLICEFILL_ONEDNN "Run networks on oneDNN, if it is found" ON)
if(SLICEFILL_ONEDNN)
  # Not find_package: Debian's package file demands OpenCL's headers, which we do not use.
  find_path(ONEDNN_INCLUDE_DIR dnnl.h)
  find_library(ONEDNN_LIBRARY dnnl)
endif()
if(NOT SLICEFILL_ONEDNN OR NOT ONEDNN_INCLUDE_DIR OR NOT ONEDNN_LIBRARY)
  message(WARNING "BUILDING WITHOUT oneDNN: networks will run on the plain C reference, which is "
    "many times slower. Install oneDNN (on Debian: apt install libdnnl-dev) and configure again "
    "with -DSLICEFILL_ONEDNN=ON.")
  return()
endif()

target_sources(slicefill_objects PRIVATE onednn.c onednn_matrix.c windows.c winograd.c)
target_compile_definitions(slicefill_objects PRIVATE SF_WITH_ONEDNN)
target_include_directories(slicefill_objects SYSTEM PRIVATE ${ONEDNN_INCLUDE_DIR})
target_link_libraries(slicefill_objects PUBLIC ${ONEDNN_LIBRARY})

file(STRINGS ${ONEDNN_INCLUDE_DIR}/oneapi/dnnl/dnnl_config.h threading
  REGEX "^#define DNNL_CPU_RUNTIME ")
if(threading MATCHES "_OMP")
  # Only to hold oneDNN to one thread: our own code is not compiled with OpenMP.
  find_package(OpenMP REQUIRED COMPONENTS C)
  target_link_libraries(slicefill_objects PUBLIC ${OpenMP_C_LIBRARIES})
  target_compile_definitions(slicefill_objects INTERFACE SF_WITH_OPENMP)
elseif(NOT threading MATCHES "_SEQ")
  message(WARNING "This oneDNN starts threads that slicefill cannot limit, so a fill may be slower "
    "and may hang in a forked child. Prefer a oneDNN built for OpenMP, or a sequential one.")
endif()
