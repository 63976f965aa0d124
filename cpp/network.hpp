// The second stage's rescorer: one layer of kBlock rectified units, beside a linear path.
//
// Its weights are one array: (inputs + 1) x kBlock into the units, kBlock out of them, then
// inputs + 1 for the linear path. The extra input is always 1.
#pragma once

#include <span>
#include <vector>

#include "kernels/kernels.hpp"
#include "parallel.hpp"

namespace lxc {

constexpr int64_t network_size(int64_t inputs) { return (inputs + 1) * (kBlock + 1) + kBlock; }

// planes: inputs x count. Fills `count` outputs.
void run_network(const float* weights, int64_t inputs, const float* planes, int64_t count,
                 float* out, const Runner& runner);

struct Descent {
  int64_t steps, batch;
  float rate;
  float linear_penalty, unit_penalty;  // on half the squared weights, against the summed loss
  uint64_t seed;
};

// Minimises the weighted log loss of start + output by Adam, from weights that give no output.
// `samples` is count x (inputs + kSampleExtras), in random order. It runs on one thread.
std::vector<float> fit_network(const float* samples, int64_t count, int64_t inputs,
                               const Descent& descent, const Runner& runner);

}  // namespace lxc
