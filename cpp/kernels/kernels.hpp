// The vector loops of scoring and rescoring, compiled once for each instruction set and chosen at
// run time. kernels.cpp includes this file, so it must pull in no standard containers: their inline
// symbols merge at link time, and link order would then decide which instruction set everyone gets.
#pragma once

#include <cstdint>

namespace lxc {

// Outputs are handled in blocks of this many floats.
constexpr int64_t kBlock = 32;
// Rows that multiply_rows handles at once.
constexpr int64_t kRowGroup = 6;

// A sample for a network is its inputs, and then these.
enum Sample { kOne, kStart, kTarget, kWeight, kSampleExtras };

// A coded panel holds a block's weights as 8-bit codes plus kZeroCode: for each quad of features,
// for each label, its four codes. A weight is its code times its label's step.
constexpr int kCodeBits = 8;
constexpr uint8_t kZeroCode = 128;
constexpr int64_t kQuad = 4, kQuadBytes = kQuad * kBlock;
// With more, an integer sum of codes times levels could overflow.
constexpr int64_t kMostCodedFeatures = 1 << 15;

// A packed posting is its place, then its weight's number in a palette: the number of its step,
// then its code. A block's worth of words may be read past the last posting.
constexpr int kPaletteBits = 11;
constexpr uint32_t kPaletteMask = (1u << kPaletteBits) - 1;

// One feature's postings, and the value that it has in a row.
struct Run {
  const uint32_t *begin, *end;
  float x;
};

// What a label is screened by, given its sum. Its score is the sum plus its bound, and without
// boosts that is its key. With them the key is min(logit, 0) + boost, where the logit falls
// `steepness` times as fast as the score below the knot; or minus infinity for a score below
// `least`. tops[b] is the largest bound in block b.
struct Keys {
  const float *bounds, *tops, *boosts;
  float knot, steepness, least;
};

struct Kernels {
  const char* name;
  // out[0, kBlock) = sum over i < count of x[i] * weights[ids[i] * stride + (0, kBlock)].
  void (*multiply_row)(const float* weights, int64_t stride, const int32_t* ids, const float* x,
                       int64_t count, float* out);
  // The same sums, bit for bit, for kRowGroup dense rows: x is count x kRowGroup, weights is
  // count x kBlock, and the rows of out lie out_stride apart.
  void (*multiply_rows)(const float* weights, const float* x, int64_t count, float* out,
                        int64_t out_stride);
  // The sums of multiply_row, bit for bit, for consecutive panels of features x kBlock.
  void (*multiply_panels)(const float* panels, int64_t blocks, int64_t features, const int32_t* ids,
                          const float* x, int64_t count, float* out);
  // sums[place] += x * weight for each packed posting of each run in turn, never fused.
  void (*add_postings)(const Run* runs, int64_t count, const float* palette, float* sums);
  // The sums of multiply_row, bit for bit, from a coded panel.
  void (*multiply_codes)(const uint8_t* codes, const float* steps, const int32_t* ids,
                         const float* x, int64_t count, float* out);
  // Writes a coded panel's weights, features x kBlock.
  void (*decode)(const uint8_t* codes, const float* steps, int64_t quads, float* weights);
  // Raises maxima[i % groups] to the key of each place i < size. Both counts are whole blocks.
  void (*fold)(const float* sums, const Keys& keys, int64_t size, float* maxima, int64_t groups);
  // Returns a value that k of the keys reach, and seldom many more; or minus infinity. The keys
  // are padded to whole blocks with minus infinity.
  float (*floor_for)(const float* keys, int64_t count, int64_t k);
  // Lists the places and scores in the blocks [block, end) whose key reaches the floor and whose
  // sum reaches `least_sum`, and returns their number. `sums` start at `block`, and are reset to
  // zero. The lists need room for all places of those blocks.
  int64_t (*sift)(float* sums, const Keys& keys, int64_t block, int64_t end, float floor,
                  float least_sum, int32_t* places, float* scores);
  // Keeps, in place, the entries whose key reaches the floor, and returns their number. The keys
  // may be the scores. All three arrays hold whole blocks.
  int64_t (*keep)(const float* keys, int64_t count, float floor, int32_t* places, float* scores);
  // lower[i] = how many of the `count` orders are below orders[i]. Both arrays hold whole blocks.
  void (*count_lower)(const int64_t* orders, int64_t count, int64_t* lower);
  // out[0, kBlock) = a network's outputs for the inputs planes[input * stride + (0, kBlock)].
  // network.hpp has the layout of `weights`.
  void (*rescore)(const float* weights, int64_t inputs, const float* planes, int64_t stride,
                  float* out);
  // Writes the gradient of the weighted log loss of `count` samples, which lie as `Sample` says.
  // `scratch` holds count x (kBlock + 1) floats.
  void (*gradient)(const float* weights, int64_t inputs, const float* samples, int64_t count,
                   float* scratch, float* out);
};

struct CodedPanel {
  const uint8_t* codes;
  const float *steps, *norms;
  int64_t quads;
};

// A row in whole multiples of `scale`. `offset` is kZeroCode times the sum of its levels.
struct RoundedRow {
  const int8_t* levels;
  int32_t offset;
  float scale, error;
};

struct Estimator {
  int most_level;
  // out[row * stride + (0, kBlock)] = the rounded row's sums, plus its error times the norms.
  void (*estimate)(const CodedPanel& panel, const RoundedRow* rows, int64_t count, float* out,
                   int64_t stride);
};

// The kernels that this CPU can run, slowest first; null from the end of the list on.
const Kernels* supported_kernels(int index);

// The fastest supported kernels, unless use_kernels chose others.
const Kernels& kernels();
void use_kernels(const Kernels& chosen);

// The integer product that goes with those kernels, or null where it would not beat floats.
const Estimator* estimator();

}  // namespace lxc
