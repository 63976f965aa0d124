// Orders a matrix's columns so that those which share rows lie close, and ids compress well.
#pragma once

#include "sparse.hpp"

namespace lxc {

// Recursive graph bisection (Dhulipala et al., 2016). The result does not depend on the threads.
std::vector<int32_t> close_order(const CsrView& matrix, const Runner& runner);

}  // namespace lxc
