// The screened regressor: for each label, a squared-hinge fit on a few features and a few rows.
#pragma once

#include <span>

#include "sparse.hpp"

namespace lxc {

// For a label with n positive rows.
struct ScreenedSettings {
  double support;    // features kept: support * (1/2 + sqrt(n)), or more
  double cost;       // weight of the loss against the L2 penalty
  double l1;         // L1 penalty
  double cutoff;     // the least that a weight must be worth to stay
  double negatives;  // hard negatives taken in each round: negatives * (5 + n)
  double depth;      // entries of a column read in search of them: about depth * (6 + n)
  int epochs;
  uint64_t seed;
};

struct ScreenedFit {
  Csr weights;  // labels x features
  std::vector<float> intercepts;
};

// X: rows x features, of about unit length. positives: labels x rows. row_weights: one for each
// row, or empty; rows of weight 0 are left out, and must have no label. A label's result depends on
// no other label. Outputs aim at 0 and 1.
ScreenedFit fit_screened(const CsrView& X, const CsrView& positives,
                         std::span<const float> row_weights, const ScreenedSettings& settings,
                         const Runner& runner);

}  // namespace lxc
