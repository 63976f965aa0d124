// The build defines LXC_ARCH (an xsimd architecture) and LXC_NAME for each compilation.
#include "kernels/kernels.hpp"

#include <cmath>
#include <xsimd/xsimd.hpp>

#define LXC_QUOTE(name) #name
#define LXC_STRING(name) LXC_QUOTE(name)

namespace lxc::LXC_NAME {
namespace {

using Batch = xsimd::batch<float, LXC_ARCH>;
constexpr int kLanes = Batch::size;
constexpr int kBatches = kBlock / kLanes;

void multiply_row(const float* weights, int64_t stride, const int32_t* ids, const float* x,
                  int64_t count, float* out) {
  Batch sums[kBatches];
  for (Batch& sum : sums) sum = Batch(0.0f);
  for (int64_t i = 0; i < count; ++i) {
    const float* row = weights + ids[i] * stride;
    const Batch value(x[i]);
    for (int b = 0; b < kBatches; ++b) {
      sums[b] = xsimd::fma(value, Batch::load_unaligned(row + b * kLanes), sums[b]);
    }
  }
  for (int b = 0; b < kBatches; ++b) sums[b].store_unaligned(out + b * kLanes);
}

void multiply_rows(const float* weights, const float* x, int64_t count, float* out,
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

int64_t scan(float* sums, const float* bounds, const float* tops, int64_t block, int64_t end,
             float floor, uint32_t* mask, float* found) {
  const Batch floors(floor), zeros(0.0f);
  for (; block < end; ++block) {
    Batch own[kBatches];
    for (int b = 0; b < kBatches; ++b) {
      own[b] = Batch::load_unaligned(sums + block * kBlock + b * kLanes);
      zeros.store_unaligned(sums + block * kBlock + b * kLanes);
    }
    Batch most = own[0];
    for (int b = 1; b < kBatches; ++b) most = xsimd::max(most, own[b]);
    if (!xsimd::any(most + Batch(tops[block]) >= floors)) continue;
    uint32_t bits = 0;
    for (int b = 0; b < kBatches; ++b) {
      const Batch bound = Batch::load_unaligned(bounds + block * kBlock + b * kLanes);
      bits |= static_cast<uint32_t>((own[b] + bound >= floors).mask()) << (b * kLanes);
      own[b].store_unaligned(found + b * kLanes);
    }
    if (bits != 0) {
      *mask = bits;
      return block;
    }
  }
  return end;
}

float floor_for(const float* sums, const float* bounds, int64_t size, float* maxima, int64_t groups,
                int64_t k) {
  const Batch none(-INFINITY), one(1.0f), zero(0.0f);
  Batch lows(INFINITY), highs = none;
  for (int64_t group = 0; group < groups; group += kLanes) {
    Batch most = Batch::load_unaligned(maxima + group);
    for (int64_t at = group; at < size; at += groups) {
      const Batch score = Batch::load_unaligned(sums + at) + Batch::load_unaligned(bounds + at);
      most = xsimd::select(score > most, score, most);
    }
    most.store_unaligned(maxima + group);
    lows = xsimd::min(lows, xsimd::select(most > none, most, lows));
    highs = xsimd::max(highs, most);
  }
  const auto reached = [&](float value) {
    Batch counts = zero;
    for (int64_t group = 0; group < groups; group += kLanes) {
      counts += xsimd::select(Batch::load_unaligned(maxima + group) >= Batch(value), one, zero);
    }
    return xsimd::reduce_add(counts) >= static_cast<float>(k);
  };
  float low = xsimd::reduce_min(lows), step = xsimd::reduce_max(highs) - low;
  if (!(step < INFINITY) || !reached(low)) return -INFINITY;
  for (int round = 0; round < 4; ++round) {
    step /= 4;
    int passed = 0;
    for (int i = 1; i < 4; ++i) passed += reached(low + step * static_cast<float>(i));
    low += step * static_cast<float>(passed);
  }
  return low;
}

}  // namespace

extern const Kernels table;
const Kernels table{LXC_STRING(LXC_NAME), multiply_row, multiply_rows, scan, floor_for};

}  // namespace lxc::LXC_NAME
