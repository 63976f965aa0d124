// The vector types of the instruction set that a kernel source is being compiled for.
#pragma once

#include <xsimd/xsimd.hpp>

#include "kernels/kernels.hpp"

namespace lxc::LXC_NAME {

using Batch = xsimd::batch<float, LXC_ARCH>;
using Integers = xsimd::batch<int32_t, LXC_ARCH>;
constexpr int kLanes = Batch::size;
constexpr int kBatches = kBlock / kLanes;

}  // namespace lxc::LXC_NAME
