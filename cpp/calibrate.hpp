// The small logistic regression behind calibration.
#pragma once

#include <span>

#include "sparse.hpp"

namespace lxc {

// Minimises the log loss plus sum(stiffness * (w - prior)^2) / 2 by damped Newton steps.
// `features` is row-major, with one row for each target and one column for each prior.
std::vector<double> fit_logistic(const double* features, std::span<const bool> targets,
                                 std::span<const double> prior, std::span<const double> stiffness,
                                 const Runner& runner);

}  // namespace lxc
