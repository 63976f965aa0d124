// Picks entries out of an array without sorting it.
#pragma once

#include <algorithm>
#include <bit>
#include <cstdint>
#include <span>

namespace lxc {

// Calls take(i) for each i in [0, count) that passes. Tests go 64 at a time into a mask, which
// spares the processor both unpredictable branches and stores that hold up later loads.
template <class Passes, class Take>
void for_each_passing(int64_t count, const Passes& passes, const Take& take) {
  for (int64_t base = 0; base < count; base += 64) {
    uint64_t mask = 0;
#ifdef __GNUC__
#pragma GCC unroll 4
#endif
    for (int64_t i = std::min(base + 64, count) - 1; i >= base; --i) mask = 2 * mask + passes(i);
    for (; mask != 0; mask &= mask - 1) take(base + std::countr_zero(mask));
  }
}

// Calls take(i) for about `wanted` of the largest values above `floor` (>= 0), and for no fewer.
// It bisects on the floats' bits, since counting is far cheaper than partial sorting.
template <class Take>
void for_each_largest(std::span<const float> values, int64_t wanted, float floor,
                      const Take& take) {
  const auto bits = [&](size_t i) { return std::bit_cast<int32_t>(values[i]); };
  const auto count_above = [&](int32_t cut) {
    int32_t count = 0;
    for (size_t i = 0; i < values.size(); ++i) count += bits(i) > cut;
    return count;
  };
  int32_t low = std::bit_cast<int32_t>(floor), high = low;
  int64_t count = count_above(low);
  const int64_t most = wanted + wanted / 16;
  for (size_t i = 0; count > most && i < values.size(); ++i) high = std::max(high, bits(i));
  while (count > most && high - low > 1) {
    const int32_t middle = std::max(low + (high - low) / 2, high - (1 << 24));
    if (const int64_t above = count_above(middle); above >= wanted) {
      low = middle;
      count = above;
    } else {
      high = middle;
    }
  }
  int64_t ties = count > most ? wanted - count_above(high) : count;
  for_each_passing(
      std::ssize(values), [&](int64_t i) { return bits(i) > low; },
      [&](int64_t i) {
        if (bits(i) > high || ties-- > 0) take(i);
      });
}

}  // namespace lxc
