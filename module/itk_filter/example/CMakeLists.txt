# cmake -S . -B build -DCMAKE_PREFIX_PATH=<where slicefill is installed> && cmake --build build
cmake_minimum_required(VERSION 3.20)
project(fill_labels LANGUAGES C CXX)

find_package(ITK 5.2 REQUIRED COMPONENTS ITKCommon ITKIOImageBase ITKIONIFTI ITKIONRRD ITKIOMeta)
include(${ITK_USE_FILE})
find_package(slicefill REQUIRED)

add_executable(fill_labels fill_labels.cxx)
target_link_libraries(fill_labels PRIVATE slicefill::slicefill ${ITK_LIBRARIES})
