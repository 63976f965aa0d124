// Explains each label y by the landmark columns A: min ||z||_1 + alpha ||y - A z||_2, by ADMM.
#pragma once

#include <span>
#include <vector>

#include "sparse.hpp"

namespace lxc {

struct AdmmSettings {
  double alpha;
  double tolerance;        // on the duality gap and the constraint's residual, both relative
  int64_t max_iterations;  // for one label
  // Unless 0, explain each label by so many of its closest landmarks, other than itself. Nothing is
  // then k x k.
  int64_t closest;
};

struct Propagation {
  Csr by_label;                   // Z transposed: labels x landmarks
  std::vector<uint8_t> outliers;  // 1 where the residual is not zero
  int64_t unconverged = 0;        // labels that reached max_iterations
};

// `labels` is rows x labels, of ones, and `by_label` its transpose. `landmarks` are distinct
// columns; without `closest`, each is explained by itself alone.
Propagation propagate(const CsrView& labels, const CsrView& by_label,
                      std::span<const int32_t> landmarks, const AdmmSettings& settings,
                      const Runner& runner);

}  // namespace lxc
