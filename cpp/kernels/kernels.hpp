// The vector loops of scoring, compiled once for each instruction set and chosen at run time.
// kernels.cpp includes this file, so it must pull in no standard containers: their inline symbols
// merge at link time, and link order would then decide which instruction set everyone gets.
#pragma once

#include <cstdint>

namespace lxc {

// Outputs are handled in blocks of this many floats.
constexpr int64_t kBlock = 32;
// Rows that multiply_rows handles at once.
constexpr int64_t kRowGroup = 3;

struct Kernels {
  const char* name;
  // out[0, kBlock) = sum over i < count of x[i] * weights[ids[i] * stride + (0, kBlock)].
  void (*multiply_row)(const float* weights, int64_t stride, const int32_t* ids, const float* x,
                       int64_t count, float* out);
  // The same sums, bit for bit, for kRowGroup dense rows: x is count x kRowGroup, weights is
  // count x kBlock, and the rows of out lie out_stride apart.
  void (*multiply_rows)(const float* weights, const float* x, int64_t count, float* out,
                        int64_t out_stride);
  // Returns the first block in [block, end) where some sums[i] + bounds[i] >= floor, and sets a
  // bit of *mask for each such i; or returns end. tops[b] is the largest bound in block b.
  // The sums of the blocks passed over are reset to zero.
  int64_t (*scan)(float* sums, const float* bounds, const float* tops, int64_t block, int64_t end,
                  float floor, uint32_t* mask);
};

// The kernels that this CPU can run, slowest first; null from the end of the list on.
const Kernels* supported_kernels(int index);

// The fastest supported kernels, unless use_kernels chose others.
const Kernels& kernels();
void use_kernels(const Kernels& chosen);

}  // namespace lxc
