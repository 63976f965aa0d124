#include "network.hpp"

#include <algorithm>
#include <cmath>
#include <random>

namespace lxc {
namespace {

constexpr float kMomentum = 0.9f, kMemory = 0.99f;  // Adam's two decay rates
constexpr float kSteadying = 1e-3f;                 // keeps a vanishing gradient's steps small
constexpr float kNegligible = 1e-10f;               // smaller values would turn subnormal, and slow

float flushed(float value) { return std::abs(value) < kNegligible ? 0 : value; }

}  // namespace

void run_network(const float* weights, int64_t inputs, const float* planes, int64_t count,
                 float* out, const Runner& runner) {
  const auto rescore = kernels().rescore;
  parallel_for(runner, count, 128 * kBlock, [&](int64_t at, int64_t end, int) {
    for (; at + kBlock <= end; at += kBlock) rescore(weights, inputs, planes + at, count, out + at);
    if (at == end) return;
    std::vector<float> padded((inputs + 1) * kBlock);
    for (int64_t input = 0; input < inputs; ++input) {
      std::copy_n(planes + input * count + at, end - at, &padded[input * kBlock]);
    }
    rescore(weights, inputs, padded.data(), kBlock, &padded[inputs * kBlock]);
    std::copy_n(&padded[inputs * kBlock], end - at, out + at);
  });
}

std::vector<float> fit_network(const float* samples, int64_t count, int64_t inputs,
                               const Descent& descent, const Runner& runner) {
  const int64_t size = network_size(inputs), into_units = (inputs + 1) * kBlock;
  const int64_t batches = (count + descent.batch - 1) / descent.batch;
  std::vector<float> weights(size), slopes(size), means(size), squares(size);
  std::vector<float> scratch(descent.batch * (kBlock + 1));
  std::vector<float> penalties(size, descent.linear_penalty / static_cast<float>(batches));
  std::fill_n(penalties.begin(), into_units + kBlock,
              descent.unit_penalty / static_cast<float>(batches));
  std::minstd_rand random(static_cast<uint32_t>(descent.seed + 1));
  const float reach = 1 / std::sqrt(static_cast<float>(inputs + 1));
  for (int64_t i = 0; i < into_units; ++i) {
    weights[i] = reach * (static_cast<float>(random()) * 0x1p-30f - 1);
  }
  const auto gradient = kernels().gradient;
  float forgotten = 1;
  parallel_for({1, runner.poll}, descent.steps, 1, [&](int64_t step, int64_t, int) {
    const int64_t turn = step % batches;
    const int64_t first = count * turn / batches, last = count * (turn + 1) / batches;
    gradient(weights.data(), inputs, samples + first * (inputs + kSampleExtras), last - first,
             scratch.data(), slopes.data());
    forgotten = flushed(forgotten * kMemory);
    const float left = 1 - static_cast<float>(step) / static_cast<float>(descent.steps);
    const float rate = descent.rate * left * std::sqrt(1 - forgotten);
    for (int64_t i = 0; i < size; ++i) {
      const float slope = slopes[i] + penalties[i] * weights[i];
      means[i] = flushed(kMomentum * means[i] + (1 - kMomentum) * slope);
      squares[i] = kMemory * squares[i] + (1 - kMemory) * (slope * slope + kSteadying);
      weights[i] = flushed(weights[i] - rate * means[i] / std::sqrt(squares[i]));
    }
  });
  return weights;
}

}  // namespace lxc
