# libslicefill-cuda, which core loads from its own folder. Built when nvcc and cuDNN 9 are found.
set(SLICEFILL_CUDA AUTO CACHE STRING "Build the CUDA back end: AUTO, ON or OFF")
if(NOT SLICEFILL_CUDA OR NOT CMAKE_SYSTEM_NAME STREQUAL "Linux")
  return()
endif()

macro(give_up reason)
  if(NOT SLICEFILL_CUDA STREQUAL "AUTO")
    message(FATAL_ERROR "The CUDA back end cannot be built: ${reason}")
  endif()
  message(STATUS "Building without the CUDA back end: ${reason}")
  return()
endmacro()

find_program(SLICEFILL_NVCC nvcc HINTS ENV CUDA_HOME ENV CUDA_PATH PATHS /usr/local/cuda
  PATH_SUFFIXES bin)
if(NOT CMAKE_CUDA_COMPILER AND NOT DEFINED ENV{CUDACXX})
  if(NOT SLICEFILL_NVCC)
    give_up("nvcc was not found")
  endif()
  # An nvcc that cannot work, such as one that refuses this compiler, must not stop the build.
  set(ENV{CUDACXX} ${SLICEFILL_NVCC})
endif()
include(CheckLanguage)
check_language(CUDA)
if(NOT CMAKE_CUDA_COMPILER)
  give_up("nvcc does not work with this compiler")
endif()
if(NOT CMAKE_CUDA_ARCHITECTURES)
  # Turing, Ampere (which Ada also runs) and Hopper, with PTX for newer cards.
  set(CMAKE_CUDA_ARCHITECTURES 75-real 80-real 90)
endif()
enable_language(CUDA)
if(CMAKE_CUDA_COMPILER_VERSION VERSION_LESS 12)
  give_up("it needs CUDA 12 or later")
endif()

# cuDNN and cuBLAS may be in the toolkit, in the system, under CUDNN_ROOT, or in NVIDIA's Python
# wheels, which come with PyTorch and have only the libraries' versioned names.
execute_process(
  COMMAND python3 -c "import nvidia; print(*nvidia.__path__, sep=';', end='')"
  OUTPUT_VARIABLE wheels ERROR_QUIET)
string(REGEX MATCH "^[0-9]+" major ${CMAKE_CUDA_COMPILER_VERSION})
list(TRANSFORM CMAKE_CUDA_TOOLKIT_INCLUDE_DIRECTORIES APPEND /.. OUTPUT_VARIABLE toolkit)
set(places HINTS ${CUDNN_ROOT} ENV CUDNN_ROOT ${toolkit} PATHS ${wheels})
foreach(package "" cudnn/ cublas/ cu${major}/)
  list(APPEND include_folders ${package}include)
  list(APPEND library_folders ${package}lib ${package}lib64)
endforeach()
find_path(CUDNN_INCLUDE_DIR cudnn_graph.h ${places} PATH_SUFFIXES ${include_folders})
find_path(CUBLAS_INCLUDE_DIR cublas_v2.h ${places} PATH_SUFFIXES ${include_folders})
find_library(CUDNN_LIBRARY libcudnn.so.9 ${places} PATH_SUFFIXES ${library_folders})
find_library(CUBLAS_LIBRARY libcublas.so.${major} ${places} PATH_SUFFIXES ${library_folders})
if(NOT CUDNN_INCLUDE_DIR OR NOT CUDNN_LIBRARY)
  give_up("cuDNN 9 was not found; name its folder with -DCUDNN_ROOT=")
elseif(NOT CUBLAS_INCLUDE_DIR OR NOT CUBLAS_LIBRARY)
  give_up("cuBLAS ${major} was not found")
endif()

# This library cannot run under the address sanitizer, and nvcc does not take GCC's options.
set_directory_properties(PROPERTIES COMPILE_OPTIONS "" LINK_OPTIONS "")
add_library(slicefill-cuda MODULE card.c convolutions.c launch_kernel.cu
  ../core/src/base/status.c)
target_include_directories(slicefill-cuda PRIVATE ../core/include ../core/src)
target_include_directories(slicefill-cuda SYSTEM PRIVATE
  ${CUDNN_INCLUDE_DIR} ${CMAKE_CUDA_TOOLKIT_INCLUDE_DIRECTORIES} ${CUBLAS_INCLUDE_DIR})
# The kernels' results are rounded to halves, which hides the last bits of a quotient or a root.
target_compile_options(slicefill-cuda PRIVATE "$<$<COMPILE_LANGUAGE:C>:-Wall;-Wextra;-Wshadow>"
  "$<$<COMPILE_LANGUAGE:CUDA>:--prec-div=false;--prec-sqrt=false>")
# CMake leaves the toolkit's own folder out of the search path, but the system may not know it.
get_filename_component(cudnn_folder ${CUDNN_LIBRARY} DIRECTORY)
get_filename_component(cublas_folder ${CUBLAS_LIBRARY} DIRECTORY)
if(SLICEFILL_FOR_PYTHON) # NVIDIA's wheels, installed beside our package
  set(wheel_folders $ORIGIN/../nvidia/cudnn/lib $ORIGIN/../nvidia/cu${major}/lib)
endif()
set(search_path ${wheel_folders} ${cudnn_folder} ${cublas_folder})
set_target_properties(slicefill-cuda PROPERTIES
  INSTALL_RPATH "${search_path}" BUILD_WITH_INSTALL_RPATH ON
  C_VISIBILITY_PRESET hidden CUDA_VISIBILITY_PRESET hidden CUDA_STANDARD 17
  CUDA_RUNTIME_LIBRARY Static CUDA_MAJOR ${major})

# cuDNN loads its parts when they are first called, and ends the process if one is missing. Naming
# them here turns that into a failure to load this library.
foreach(part graph ops cnn)
  string(REPLACE libcudnn.so libcudnn_${part}.so path ${CUDNN_LIBRARY})
  list(APPEND cudnn_parts ${path})
endforeach()
target_link_options(slicefill-cuda PRIVATE LINKER:--no-as-needed LINKER:--no-undefined)
target_link_libraries(slicefill-cuda PRIVATE ${CUDNN_LIBRARY} ${cudnn_parts} ${CUBLAS_LIBRARY}
  Threads::Threads)
install(TARGETS slicefill-cuda LIBRARY DESTINATION ${library_install_dir})
