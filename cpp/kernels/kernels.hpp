// The vector loops of scoring and rescoring, compiled once for each instruction set and chosen at run time.
// kernels.cpp includes this file, so it must pull in no standard containers: their inline symbols
// merge at link time, and link order would then decide which instruction set everyone gets.
#pragma once

#include <cstdint>

namespace lxc {

// Outputs are handled in blocks of this many floats.
constexpr int64_t kBlock = 32;
// Rows that multiply_rows handles at once.
constexpr int64_t kRowGroup = 6;

// A sample for a network is its inputs, and then these.
enum Sample { kOne, kStart, kTarget, kWeight, kSampleExtras };

struct Kernels {
  const char* name;
  // out[0, kBlock) = sum over i < count of x[i] * weights[ids[i] * stride + (0, kBlock)].
  void (*multiply_row)(const float* weights, int64_t stride, const int32_t* ids, const float* x,
                       int64_t count, float* out);
  // The same sums, bit for bit, for kRowGroup dense rows: x is count x kRowGroup, weights is
  // count x kBlock, and the rows of out lie out_stride apart.
  void (*multiply_rows)(const float* weights, const float* x, int64_t count, float* out,
                        int64_t out_stride);
  // Returns the first block in [block, end) where some sums[i] + bounds[i] >= floor, sets a bit of
  // *mask for each such i and copies the block's sums to `found`; or returns end. tops[b] is the
  // largest bound in block b. The sums of the blocks that it reads are reset to zero.
  int64_t (*scan)(float* sums, const float* bounds, const float* tops, int64_t block, int64_t end,
                  float floor, uint32_t* mask, float* found);
  // Raises maxima[i % groups] to sums[i] + bounds[i] for each i < size, then returns a value that
  // k of the maxima reach, and seldom more; or minus infinity. Both counts are whole blocks.
  float (*floor_for)(const float* sums, const float* bounds, int64_t size, float* maxima,
                     int64_t groups, int64_t k);
  // greater[i] = how many of the `count` keys exceed keys[i]. Both arrays hold whole blocks.
  void (*count_greater)(const float* keys, int64_t count, float* greater);
  // out[0, kBlock) = a network's outputs for the inputs planes[input * stride + (0, kBlock)].
  // network.hpp has the layout of `weights`.
  void (*rescore)(const float* weights, int64_t inputs, const float* planes, int64_t stride,
                  float* out);
  // Writes the gradient of the weighted log loss of `count` samples, which lie as `Sample` says.
  // `scratch` holds count x (kBlock + 1) floats.
  void (*gradient)(const float* weights, int64_t inputs, const float* samples, int64_t count,
                   float* scratch, float* out);
};

// The kernels that this CPU can run, slowest first; null from the end of the list on.
const Kernels* supported_kernels(int index);

// The fastest supported kernels, unless use_kernels chose others.
const Kernels& kernels();
void use_kernels(const Kernels& chosen);

}  // namespace lxc
