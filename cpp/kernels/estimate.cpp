// The integer product of rounded rows and a coded panel. The build compiles it for AVX2 and for
// AVX-512 VNNI. Like kernels.cpp, it must pull in no standard containers.
#include <immintrin.h>

#include <cstring>

#include "kernels/batch.hpp"
#include "prefetch.hpp"

namespace lxc::LXC_NAME {
namespace {

// add_quads adds to each lane the products of its four unsigned codes and four signed levels.
#ifdef __AVX512BW__
constexpr int kMostLevel = 127, kRows = kRowGroup;
Integers add_quads(Integers sums, Integers codes, Integers levels) {
#if defined(__GNUC__) && !defined(__clang__)
  // Around the intrinsic, GCC 12 copies each sum to another register and back.
  __asm__("vpdpbusd %2, %1, %0" : "+v"(sums.data) : "v"(codes.data), "v"(levels.data));
  return sums;
#else
  return _mm512_dpbusd_epi32(sums, codes, levels);
#endif
}
#else
// Two products must fit in 16 bits, and the sums in the sixteen registers.
constexpr int kMostLevel = 63, kRows = 2;
Integers add_quads(Integers sums, Integers codes, Integers levels) {
  return sums +
         Integers(_mm256_madd_epi16(_mm256_maddubs_epi16(codes, levels), _mm256_set1_epi16(1)));
}
#endif

// Codes are fetched this far ahead, which covers the wait for the last-level cache.
constexpr int64_t kWordsAhead = 32 * kBlock;

template <int Rows>
void estimate_rows(const CodedPanel& panel, const RoundedRow* rows, float* out, int64_t stride) {
  Integers sums[Rows][kBatches];
  for (int r = 0; r < Rows; ++r) {
    for (Integers& sum : sums[r]) sum = Integers(-rows[r].offset);
  }
  const auto* words = reinterpret_cast<const int32_t*>(panel.codes);
  for (int64_t quad = 0; quad < panel.quads; ++quad, words += kBlock) {
    prefetch(words + kWordsAhead), prefetch(words + kWordsAhead + kBlock / 2);
    Integers codes[kBatches];
    for (int b = 0; b < kBatches; ++b) codes[b] = Integers::load_unaligned(words + b * kLanes);
    for (int r = 0; r < Rows; ++r) {
      int32_t levels;
      std::memcpy(&levels, rows[r].levels + quad * kQuad, kQuad);
      for (int b = 0; b < kBatches; ++b)
        sums[r][b] = add_quads(sums[r][b], codes[b], Integers(levels));
    }
  }
  for (int b = 0; b < kBatches; ++b) {
    const Batch steps = Batch::load_unaligned(panel.steps + b * kLanes);
    const Batch norms = Batch::load_unaligned(panel.norms + b * kLanes);
    for (int r = 0; r < Rows; ++r) {
      const Batch sum = xsimd::to_float(sums[r][b]) * Batch(rows[r].scale) * steps;
      xsimd::fma(norms, Batch(rows[r].error), sum).store_unaligned(out + r * stride + b * kLanes);
    }
  }
}

void estimate(const CodedPanel& panel, const RoundedRow* rows, int64_t count, float* out,
              int64_t stride) {
  int64_t row = 0;
  for (; row + kRows <= count; row += kRows)
    estimate_rows<kRows>(panel, rows + row, out + row * stride, stride);
  for (; row < count; ++row) estimate_rows<1>(panel, rows + row, out + row * stride, stride);
}

}  // namespace

extern const Estimator estimator;
const Estimator estimator{kMostLevel, estimate};

}  // namespace lxc::LXC_NAME
