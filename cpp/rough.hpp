// Logarithms and powers to within 1%, in a few instructions that the compiler can vectorise.
// They make evidence, which needs no more. Saved models depend on them, so they must not change.
#pragma once

#include <bit>
#include <cstdint>

namespace lxc {

// The base-2 logarithm of a normal, positive number. It is exact at powers of two.
inline float rough_log2(float value) {
  const auto bits = std::bit_cast<int32_t>(value);
  const float fraction = static_cast<float>(bits & 0x7FFFFF) * 0x1p-23f;
  return static_cast<float>((bits >> 23) - 127) + fraction * (1.3466f - 0.3466f * fraction);
}

// 1 / (1 + e^-score), for a score from -80 to 80.
inline float rough_sigmoid(float score) {
  const auto fixed = static_cast<int32_t>((127 - 1.442695f * score) * 0x1p23f);
  const float fraction = static_cast<float>(fixed & 0x7FFFFF) * 0x1p-23f;
  const float whole = std::bit_cast<float>(fixed & 0x7F800000);
  return 1 / (1 + whole * (1 + fraction * (0.6565f + 0.3435f * fraction)));
}

}  // namespace lxc
