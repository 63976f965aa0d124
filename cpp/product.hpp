// A sparse matrix times a dense one.
#pragma once

#include "sparse.hpp"

namespace lxc {

// out (rows x width) = left x right, for a dense row-major `right` (left.cols x width).
void product(const CsrView& left, const float* right, int64_t width, float* out,
             const Runner& runner);

}  // namespace lxc
