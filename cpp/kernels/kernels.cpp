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

void count_greater(const float* keys, int64_t count, float* greater) {
  const Batch one(1.0f), zero(0.0f);
  for (int64_t first = 0; first < count; first += 2 * kLanes) {
    const Batch own[] = {Batch::load_unaligned(keys + first),
                         Batch::load_unaligned(keys + first + kLanes)};
    Batch counts[] = {zero, zero};
    for (int64_t i = 0; i < count; ++i) {
      for (int b = 0; b < 2; ++b) counts[b] += xsimd::select(Batch(keys[i]) > own[b], one, zero);
    }
    for (int b = 0; b < 2; ++b) counts[b].store_unaligned(greater + first + b * kLanes);
  }
}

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
const Kernels table{LXC_STRING(LXC_NAME), multiply_row, multiply_rows, scan, floor_for, count_greater, rescore, gradient};

}  // namespace lxc::LXC_NAME
