target_sources(slicefill_objects PRIVATE attention.c bands.c graph.c graph_reading.c
  local_separable.c network.c norm.c plain.c safetensors.c walk.c)
# These are long sums of products, and networks need not agree to the last bit between CPUs.
set_source_files_properties(attention.c local_separable.c tile_products.c
  TARGET_DIRECTORY slicefill_objects
  PROPERTIES COMPILE_OPTIONS -ffp-contract=fast)

# oneDNN has quick kernels for few ARM processors, unless it is built on Arm's Compute Library.
if(CMAKE_SYSTEM_PROCESSOR MATCHES "^(aarch64|arm64|ARM64)$")
  option(SLICEFILL_BLAS "Run networks on Accelerate or OpenBLAS, in place of oneDNN" ON)
endif()
option(SLICEFILL_ONEDNN "Run networks on oneDNN; the plain C reference is many times slower" ON)
if(NOT SLICEFILL_ONEDNN AND NOT SLICEFILL_BLAS)
  return()
endif()
target_sources(slicefill_objects PRIVATE products.c tile_products.c windows.c winograd.c)

if(SLICEFILL_BLAS)
  # Not Debian's serial OpenBLAS: it has no locks, and gives wrong products to several threads.
  # Static if possible, so that holding it to one thread does not slow the host's own.
  find_library(BLAS_LIBRARY NAMES Accelerate openblas-pthread/libopenblas.a openblas)
  if(NOT BLAS_LIBRARY)
    message(FATAL_ERROR "OpenBLAS was not found. On Debian: apt install libopenblas-pthread-dev")
  endif()
  target_sources(slicefill_objects PRIVATE blas_matrix.c)
  target_compile_definitions(slicefill_objects PRIVATE SF_MATRIX_LIBRARY="blas")
  target_link_libraries(slicefill_objects PUBLIC ${BLAS_LIBRARY})
  return()
endif()

# Not find_package: Debian's package file demands OpenCL's headers, which we do not use.
find_path(ONEDNN_INCLUDE_DIR dnnl.h)
find_library(ONEDNN_LIBRARY dnnl)
if(NOT ONEDNN_INCLUDE_DIR OR NOT ONEDNN_LIBRARY)
  # Not a warning, which pip would hide.
  message(FATAL_ERROR "oneDNN was not found. ${library_advice}\nTo do without it, and have networks "
    "run many times slower, set CMAKE_ARGS=-DSLICEFILL_ONEDNN=OFF for pip, or give CMake that option.")
endif()

target_sources(slicefill_objects PRIVATE onednn_matrix.c)
target_compile_definitions(slicefill_objects PRIVATE SF_MATRIX_LIBRARY="onednn")
target_include_directories(slicefill_objects SYSTEM PRIVATE ${ONEDNN_INCLUDE_DIR})
target_link_libraries(slicefill_objects PUBLIC ${ONEDNN_LIBRARY})

if(CMAKE_SYSTEM_PROCESSOR MATCHES "^(x86_64|AMD64)$")
  target_sources(slicefill_objects PRIVATE byte_products.c quantised.c quantised_weights.c)
  target_compile_definitions(slicefill_objects PRIVATE SF_QUANTISED)
endif()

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
