cmake_minimum_required(VERSION 3.20...4.0)
project(landmarkxc LANGUAGES C CXX)

option(LANDMARKXC_OPENMP "Run loops on OpenMP where it is found, else on std::thread" ON)
option(LANDMARKXC_WERROR "Treat warnings in our own C++ as errors" OFF)
option(LANDMARKXC_PYTHON "Build the Python extension" ON)

set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_SCAN_FOR_MODULES OFF)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_C_VISIBILITY_PRESET hidden)
set(CMAKE_CXX_VISIBILITY_PRESET hidden)

add_library(utf8proc STATIC cpp/third_party/utf8proc/utf8proc.c)
target_compile_definitions(utf8proc PUBLIC UTF8PROC_STATIC)

add_library(settings INTERFACE)
target_include_directories(settings INTERFACE cpp)
target_include_directories(settings SYSTEM INTERFACE
  cpp/third_party/eigen cpp/third_party/xsimd cpp/third_party/fast_float cpp/third_party/utf8proc)
target_compile_definitions(settings INTERFACE EIGEN_DONT_PARALLELIZE)
if(MSVC)
  target_compile_options(settings INTERFACE /W3 /utf-8 $<$<BOOL:${LANDMARKXC_WERROR}>:/WX>)
  target_compile_definitions(settings INTERFACE NOMINMAX)
else()
  # Fused multiply-adds appear only where a kernel asks for them.
  target_compile_options(settings INTERFACE -Wall -Wextra -Wpedantic -ffp-contract=off
    -fno-math-errno $<$<BOOL:${LANDMARKXC_WERROR}>:-Werror>)
endif()

add_library(core STATIC
  cpp/budget_search.cpp
  cpp/calibrate.cpp
  cpp/column_order.cpp
  cpp/evidence.cpp
  cpp/featurise.cpp
  cpp/html.cpp
  cpp/kernels/dispatch.cpp
  cpp/label_scores.cpp
  cpp/landmark_map.cpp
  cpp/markup.cpp
  cpp/name_index.cpp
  cpp/names.cpp
  cpp/network.cpp
  cpp/packing.cpp
  cpp/parallel.cpp
  cpp/parse.cpp
  cpp/product.cpp
  cpp/propagate.cpp
  cpp/prune.cpp
  cpp/ranking.cpp
  cpp/rounded_search.cpp
  cpp/scale.cpp
  cpp/scorer.cpp
  cpp/screened.cpp
  cpp/select.cpp
  cpp/selection.cpp
  cpp/sparse.cpp
  cpp/sums.cpp
  cpp/text_batch.cpp
  cpp/title.cpp
  cpp/tokenise.cpp
  cpp/weight_index.cpp)
find_package(Threads REQUIRED)
target_link_libraries(core PUBLIC settings utf8proc Threads::Threads)
# Two copies of libomp in one macOS process crash, so that platform always uses std::thread.
if(LANDMARKXC_OPENMP AND NOT APPLE)
  find_package(OpenMP COMPONENTS CXX)
  if(OpenMP_CXX_FOUND)
    target_link_libraries(core PUBLIC OpenMP::OpenMP_CXX)
  endif()
endif()

# Compiles kernel sources for an instruction set.
function(add_kernels name sources arch)
  list(TRANSFORM sources REPLACE ".+" "cpp/kernels/\\0.cpp")
  add_library(kernels_${name} OBJECT ${sources})
  target_link_libraries(kernels_${name} PRIVATE settings)
  target_compile_definitions(kernels_${name} PRIVATE LXC_NAME=${name} "LXC_ARCH=${arch}")
  target_compile_options(kernels_${name} PRIVATE ${ARGN})
  target_sources(core PRIVATE $<TARGET_OBJECTS:kernels_${name}>)
  string(TOUPPER ${name} upper)
  target_compile_definitions(core PRIVATE LXC_HAS_${upper})
endfunction()

if(CMAKE_SYSTEM_PROCESSOR MATCHES "x86_64|AMD64|amd64")
  add_kernels(baseline kernels xsimd::sse2)
  if(MSVC)
    add_kernels(avx2 "kernels;estimate" "xsimd::fma3<xsimd::avx2>" /arch:AVX2)
    add_kernels(avx512 kernels xsimd::avx512f /arch:AVX512)
    add_kernels(vnni estimate xsimd::avx512bw /arch:AVX512)
  else()
    add_kernels(avx2 "kernels;estimate" "xsimd::fma3<xsimd::avx2>" -mavx2 -mfma)
    # GCC 12 mistakes its own AVX-512 header's undefined vectors for a fault.
    set(quiet "$<$<CXX_COMPILER_ID:GNU>:-Wno-uninitialized;-Wno-maybe-uninitialized>")
    add_kernels(avx512 kernels xsimd::avx512f -mavx512f -mfma ${quiet})
    add_kernels(vnni estimate xsimd::avx512bw
      -mavx512f -mavx512cd -mavx512dq -mavx512bw -mavx512vnni -mfma ${quiet})
  endif()
else()
  add_kernels(baseline kernels xsimd::emulated<128>)
  target_compile_definitions(kernels_baseline PRIVATE XSIMD_WITH_EMULATED=1)
  if(CMAKE_SYSTEM_PROCESSOR MATCHES "aarch64|arm64|ARM64")
    add_kernels(neon kernels xsimd::neon64)
  endif()
endif()

if(LANDMARKXC_PYTHON)
  find_package(Python 3.11 REQUIRED COMPONENTS Interpreter Development.Module)
  find_package(pybind11 CONFIG REQUIRED)
  pybind11_add_module(_core NO_EXTRAS
    cpp/bindings/landmarks.cpp
    cpp/bindings/module.cpp
    cpp/bindings/parse.cpp
    cpp/bindings/rerank.cpp
    cpp/bindings/serve.cpp
    cpp/bindings/text.cpp
    cpp/bindings/train.cpp)
  target_link_libraries(_core PRIVATE core)
  install(TARGETS _core LIBRARY DESTINATION landmarkxc)
endif()
