// The build defines LXC_ARCH (an xsimd architecture) and LXC_NAME for each compilation.
#include "kernels/kernels.hpp"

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
  Batch sums[kRowGroup][kBatches];
  for (auto& row : sums) {
    for (Batch& sum : row) sum = Batch(0.0f);
  }
  for (int64_t i = 0; i < count; ++i) {
    for (int b = 0; b < kBatches; ++b) {
      const Batch weight = Batch::load_unaligned(weights + i * kBlock + b * kLanes);
      for (int r = 0; r < kRowGroup; ++r) {
        sums[r][b] = xsimd::fma(Batch(x[i * kRowGroup + r]), weight, sums[r][b]);
      }
    }
  }
  for (int r = 0; r < kRowGroup; ++r) {
    for (int b = 0; b < kBatches; ++b)
      sums[r][b].store_unaligned(out + r * out_stride + b * kLanes);
  }
}

int64_t scan(float* sums, const float* bounds, const float* tops, int64_t block, int64_t end,
             float floor, uint32_t* mask) {
  const Batch floors(floor), zeros(0.0f);
  for (; block < end; ++block) {
    float* at = sums + block * kBlock;
    Batch most = Batch::load_unaligned(at);
    for (int b = 1; b < kBatches; ++b) {
      most = xsimd::max(most, Batch::load_unaligned(at + b * kLanes));
    }
    if (xsimd::any(most + Batch(tops[block]) >= floors)) {
      uint32_t bits = 0;
      for (int b = 0; b < kBatches; ++b) {
        const Batch bound = Batch::load_unaligned(bounds + block * kBlock + b * kLanes);
        const auto reaches = Batch::load_unaligned(at + b * kLanes) + bound >= floors;
        bits |= static_cast<uint32_t>(reaches.mask()) << (b * kLanes);
      }
      if (bits != 0) {
        *mask = bits;
        return block;
      }
    }
    for (int b = 0; b < kBatches; ++b) zeros.store_unaligned(at + b * kLanes);
  }
  return end;
}

}  // namespace

extern const Kernels table;
const Kernels table{LXC_STRING(LXC_NAME), multiply_row, multiply_rows, scan};

}  // namespace lxc::LXC_NAME
