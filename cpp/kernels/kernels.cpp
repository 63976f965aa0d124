// The build defines LXC_ARCH (an xsimd architecture) and LXC_NAME for each compilation.
#include "kernels/kernels.hpp"

#include <cmath>

#include "kernels/batch.hpp"
#include "kernels/screening.hpp"
#include "kernels/summing.hpp"

#define LXC_QUOTE(name) #name
#define LXC_STRING(name) LXC_QUOTE(name)

namespace lxc::LXC_NAME {
namespace {

// Lanes are candidates, so a candidate's output does not depend on those beside it.
void rescore(const float* weights, int64_t inputs, const float* planes, int64_t stride,
             float* out) {
  constexpr int kUnits = kLanes > 8 ? 8 : 4;  // as many at once as the registers hold
  const float *outputs = weights + (inputs + 1) * kBlock, *direct = outputs + kBlock;
  for (int first = 0; first < kBlock; first += 2 * kLanes) {
    const auto input = [&](int64_t i, int b) {
      return Batch::load_unaligned(planes + i * stride + first + b * kLanes);
    };
    Batch total[] = {Batch(direct[inputs]), Batch(direct[inputs])};
    for (int64_t i = 0; i < inputs; ++i) {
      for (int b = 0; b < 2; ++b) total[b] = xsimd::fma(Batch(direct[i]), input(i, b), total[b]);
    }
    for (int unit = 0; unit < kBlock; unit += kUnits) {
      Batch sums[kUnits][2];
      for (int u = 0; u < kUnits; ++u) {
        sums[u][0] = sums[u][1] = Batch(weights[inputs * kBlock + unit + u]);
      }
      for (int64_t i = 0; i < inputs; ++i) {
        const Batch x[] = {input(i, 0), input(i, 1)};
        for (int u = 0; u < kUnits; ++u) {
          const Batch weight(weights[i * kBlock + unit + u]);
          for (int b = 0; b < 2; ++b) sums[u][b] = xsimd::fma(weight, x[b], sums[u][b]);
        }
      }
      for (int u = 0; u < kUnits; ++u) {
        for (int b = 0; b < 2; ++b) {
          const Batch active = xsimd::max(sums[u][b], Batch(0.0f));
          total[b] = xsimd::fma(Batch(outputs[unit + u]), active, total[b]);
        }
      }
    }
    for (int b = 0; b < 2; ++b) total[b].store_unaligned(out + first + b * kLanes);
  }
}

// Lanes are hidden units.
void gradient(const float* weights, int64_t inputs, const float* samples, int64_t count,
              float* scratch, float* out) {
  const int64_t width = inputs + kSampleExtras, at_outputs = (inputs + 1) * kBlock;
  const float* direct = weights + at_outputs + kBlock;
  float* slopes = scratch + count * kBlock;
  const Batch zero(0.0f);
  for (int64_t s = 0; s < count; ++s) {
    const float* x = samples + s * width;
    Batch sums[kBatches], total = zero;
    for (Batch& sum : sums) sum = zero;
    float score = x[inputs + kStart];
    for (int64_t i = 0; i <= inputs; ++i) {
      score += direct[i] * x[i];
      for (int b = 0; b < kBatches; ++b) {
        const Batch weight = Batch::load_unaligned(weights + i * kBlock + b * kLanes);
        sums[b] = xsimd::fma(Batch(x[i]), weight, sums[b]);
      }
    }
    for (int b = 0; b < kBatches; ++b) {
      const Batch active = xsimd::max(sums[b], zero);
      active.store_unaligned(scratch + s * kBlock + b * kLanes);
      total = xsimd::fma(active, Batch::load_unaligned(weights + at_outputs + b * kLanes), total);
    }
    slopes[s] = score + xsimd::reduce_add(total);
  }
  for (int64_t s = 0; s < count; ++s) {
    const float* extras = samples + s * width + inputs;
    slopes[s] = extras[kWeight] * (1 / (1 + ::expf(-slopes[s])) - extras[kTarget]);
  }
  for (int b = 0; b < kBatches; ++b) {
    const Batch output = Batch::load_unaligned(weights + at_outputs + b * kLanes);
    Batch sum = zero;
    for (int64_t s = 0; s < count; ++s) {
      float* unit = scratch + s * kBlock + b * kLanes;
      const Batch active = Batch::load_unaligned(unit), slope(slopes[s]);
      sum = xsimd::fma(slope, active, sum);
      xsimd::select(active > zero, slope * output, zero).store_unaligned(unit);
    }
    sum.store_unaligned(out + at_outputs + b * kLanes);
  }
  // Four inputs at once. The last group may read into a sample's extras, and drops those sums.
  for (int64_t first = 0; first <= inputs; first += kSampleExtras) {
    Batch sums[kSampleExtras][kBatches];
    float straight[kSampleExtras] = {};
    for (auto& row : sums) {
      for (Batch& sum : row) sum = zero;
    }
    for (int64_t s = 0; s < count; ++s) {
      const float* x = samples + s * width + first;
      for (int i = 0; i < kSampleExtras; ++i) straight[i] += slopes[s] * x[i];
      for (int b = 0; b < kBatches; ++b) {
        const Batch slope = Batch::load_unaligned(scratch + s * kBlock + b * kLanes);
        for (int i = 0; i < kSampleExtras; ++i) {
          sums[i][b] = xsimd::fma(Batch(x[i]), slope, sums[i][b]);
        }
      }
    }
    for (int i = 0; i < kSampleExtras && first + i <= inputs; ++i) {
      out[at_outputs + kBlock + first + i] = straight[i];
      for (int b = 0; b < kBatches; ++b) {
        sums[i][b].store_unaligned(out + (first + i) * kBlock + b * kLanes);
      }
    }
  }
}

}  // namespace

extern const Kernels table;
const Kernels table{LXC_STRING(LXC_NAME),
                    multiply_row,
                    multiply_rows,
                    multiply_panels<>,
                    add_postings,
                    multiply_codes,
                    decode,
                    fold,
                    floor_for,
                    sift,
                    keep,
                    count_lower,
                    rescore,
                    gradient};

}  // namespace lxc::LXC_NAME
