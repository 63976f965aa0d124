# Checks the kernels without Python, so that it can be cross-compiled and run in an emulator.
cmake_minimum_required(VERSION 3.20...4.0)
project(landmarkxc_native_tests LANGUAGES C CXX)

set(LANDMARKXC_PYTHON OFF)
add_subdirectory(../.. landmarkxc)

add_executable(test_kernels test_kernels.cpp)
target_compile_features(test_kernels PRIVATE cxx_std_20)
target_link_libraries(test_kernels PRIVATE core)
