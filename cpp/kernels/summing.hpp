// The kernels that add up weights, for kernels.cpp alone.
#pragma once

#include "gathered.hpp"
#include "kernels/batch.hpp"

namespace lxc::LXC_NAME {

// For `Blocks` blocks of weights that lie `apart`.
template <int Blocks>
void multiply_blocks(const float* weights, int64_t stride, int64_t apart, const int32_t* ids,
                     const float* x, int64_t count, float* out) {
  Batch sums[Blocks * kBatches];
  for (Batch& sum : sums) sum = Batch(0.0f);
  for (int64_t i = 0; i < count; ++i) {
    const float* row = weights + ids[i] * stride;
    const Batch value(x[i]);
    for (int b = 0; b < Blocks * kBatches; ++b) {
      const float* own = row + b / kBatches * apart + b % kBatches * kLanes;
      sums[b] = xsimd::fma(value, Batch::load_unaligned(own), sums[b]);
    }
  }
  for (int b = 0; b < Blocks * kBatches; ++b) sums[b].store_unaligned(out + b * kLanes);
}

inline void multiply_row(const float* weights, int64_t stride, const int32_t* ids, const float* x,
                         int64_t count, float* out) {
  multiply_blocks<1>(weights, stride, 0, ids, x, count, out);
}

// Up to twelve sums at once hide the latency of a multiply-add.
template <int Blocks = 12 / kBatches>
void multiply_panels(const float* panels, int64_t blocks, int64_t features, const int32_t* ids,
                     const float* x, int64_t count, float* out) {
  const int64_t apart = features * kBlock;
  for (; blocks >= Blocks; blocks -= Blocks, panels += Blocks * apart, out += Blocks * kBlock) {
    multiply_blocks<Blocks>(panels, kBlock, apart, ids, x, count, out);
  }
  if constexpr (Blocks > 1)
    multiply_panels<Blocks - 1>(panels, blocks, features, ids, x, count, out);
}

#ifdef __AVX2__
// Postings are unpacked a vector at a time into one long list, whose loop seldom ends.
inline void add_postings(const Run* runs, int64_t count, const float* palette, float* sums) {
  constexpr int64_t kHeld = 512;
  int32_t places[kHeld + 2 * kBlock];
  float gains[kHeld + 2 * kBlock], own_steps[kLanes] = {};
  for (uint32_t code = 1; code < kPaletteMask; code += 1 << kCodeBits) {
    own_steps[code >> kCodeBits] = palette[code];
  }
  const Batch steps = Batch::load_unaligned(own_steps);
  int64_t held = 0;
  const auto add_held = [&] {
    for_each_gathered(
        held, [&](int64_t at) { return int64_t{places[at]}; },
        [&](int64_t at, int64_t place) { sums[place] += gains[at]; });
    held = 0;
  };
  using Words = xsimd::batch<uint32_t, LXC_ARCH>;
  for (int64_t i = 0; i < count; ++i) {
    const Batch x(runs[i].x);
    const uint32_t* postings = runs[i].begin;
    for (int64_t left = runs[i].end - postings; left > 0; left -= kBlock, postings += kBlock) {
      for (int b = 0; b < kBatches; ++b) {
        const Words words = Words::load_unaligned(postings + b * kLanes);
        const Integers codes =
            xsimd::bitwise_cast<int32_t>(words << (32 - kCodeBits)) >> (32 - kCodeBits);
        const Words numbers = (words & Words(kPaletteMask)) >> kCodeBits;
#ifdef __AVX512F__
        const Batch step = _mm512_permutexvar_ps(numbers, steps);
#else
        const Batch step = _mm256_permutevar8x32_ps(steps, numbers);
#endif
        xsimd::bitwise_cast<int32_t>(words >> kPaletteBits)
            .store_unaligned(places + held + b * kLanes);
        (x * (step * xsimd::to_float(codes))).store_unaligned(gains + held + b * kLanes);
      }
      held += left < kBlock ? left : kBlock;
      if (held >= kHeld) add_held();
    }
  }
  add_held();
}
#else
inline void add_postings(const Run* runs, int64_t count, const float* palette, float* sums) {
  for (int64_t i = 0; i < count; ++i) {
    const Run run = runs[i];
    for_each_gathered<4>(
        run.end - run.begin, [&](int64_t at) { return run.begin[at]; },
        [&](int64_t, uint32_t word) {
          sums[word >> kPaletteBits] += run.x * palette[word & kPaletteMask];
        });
  }
}
#endif

inline void multiply_rows(const float* weights, const float* x, int64_t count, float* out,
                          int64_t out_stride) {
  // Twelve sums at once hide the latency of a multiply-add.
  constexpr int kRows = kBatches > 2 ? kRowGroup / 2 : kRowGroup;
  for (int first = 0; first < kRowGroup; first += kRows) {
    Batch sums[kRows][kBatches];
    for (auto& row : sums) {
      for (Batch& sum : row) sum = Batch(0.0f);
    }
    for (int64_t i = 0; i < count; ++i) {
      for (int b = 0; b < kBatches; ++b) {
        const Batch weight = Batch::load_unaligned(weights + i * kBlock + b * kLanes);
        for (int r = 0; r < kRows; ++r) {
          sums[r][b] = xsimd::fma(Batch(x[i * kRowGroup + first + r]), weight, sums[r][b]);
        }
      }
    }
    for (int r = 0; r < kRows; ++r) {
      for (int b = 0; b < kBatches; ++b) {
        sums[r][b].store_unaligned(out + (first + r) * out_stride + b * kLanes);
      }
    }
  }
}

// One feature's weights on the labels of batch b.
inline Batch weights_of(const uint8_t* codes, const float* steps, int64_t feature, int b) {
  const auto* quad = reinterpret_cast<const int32_t*>(codes + feature / kQuad * kQuadBytes);
  const auto shift = static_cast<int32_t>(feature % kQuad * kCodeBits);
  const Integers code = (Integers::load_unaligned(quad + b * kLanes) >> shift) & Integers(0xFF);
  return xsimd::to_float(code - Integers(kZeroCode)) * Batch::load_unaligned(steps + b * kLanes);
}

inline void multiply_codes(const uint8_t* codes, const float* steps, const int32_t* ids,
                           const float* x, int64_t count, float* out) {
  Batch sums[kBatches];
  for (Batch& sum : sums) sum = Batch(0.0f);
  for (int64_t i = 0; i < count; ++i) {
    for (int b = 0; b < kBatches; ++b) {
      const Batch weights = weights_of(codes, steps, static_cast<uint32_t>(ids[i]), b);
      sums[b] = xsimd::fma(Batch(x[i]), weights, sums[b]);
    }
  }
  for (int b = 0; b < kBatches; ++b) sums[b].store_unaligned(out + b * kLanes);
}

inline void decode(const uint8_t* codes, const float* steps, int64_t quads, float* weights) {
  for (int64_t feature = 0; feature < quads * kQuad; ++feature) {
    for (int b = 0; b < kBatches; ++b) {
      weights_of(codes, steps, feature, b).store_unaligned(weights + feature * kBlock + b * kLanes);
    }
  }
}

}  // namespace lxc::LXC_NAME
