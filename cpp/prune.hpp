// The passes over the weights that POP's two steps need.
#pragma once

#include <span>

#include "sparse.hpp"

namespace lxc {

struct Peaks {
  std::vector<float> largest, nth;
};

// For each column, its largest and its n-th largest magnitude, or 0 where it has fewer entries.
Peaks column_peaks(const CsrView& weights, int n, const Runner& runner);

// Drops entries smaller in magnitude than their column's cut, and rounds the rest to whole
// multiples of their column's step. Returns the multiples, which lie in [-127, 127] and are not 0.
Csr prune(const CsrView& weights, std::span<const float> cuts, std::span<const float> steps,
          const Runner& runner);

}  // namespace lxc
