// Greedy selection of landmarks on the label graph.
#pragma once

#include <span>
#include <vector>

#include "sparse.hpp"

namespace lxc {

// The weight between two labels is scales[i] scales[j] max(0, both - n_i n_j / rows). Edges are
// computed when needed and never stored.
struct LabelGraph {
  CsrView labels;    // rows x labels, of ones
  CsrView by_label;  // its transpose
  std::span<const double> scales;
};

// The sum of each label's edges.
std::vector<double> degrees(const LabelGraph& graph, const Runner& runner);

// Takes the label of largest gain `count` times, the lower id on a tie. Taking one lowers each
// other's gain by `penalty` (not negative) times their edge. Needs count <= gains.size().
std::vector<int32_t> lazy_greedy(const LabelGraph& graph, std::vector<double> gains, double penalty,
                                 int64_t count, const Runner& runner);

}  // namespace lxc
