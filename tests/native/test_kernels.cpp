// Checks every set of kernels that this CPU runs against plain loops.
// Usage: test_kernels [NAME]; it fails unless the set called NAME is the one that scoring uses.
#include <algorithm>
#include <cmath>
#include <cstdio>
#include <random>
#include <string_view>
#include <utility>
#include <vector>

#include "kernels/kernels.hpp"

namespace {

using lxc::kBlock;
using lxc::kRowGroup;

std::mt19937 rng(0);

std::vector<float> noise(int64_t count) {
  std::vector<float> values(count);
  for (float& value : values) value = std::uniform_real_distribution<float>(-1, 1)(rng);
  return values;
}

bool multiplies_a_row(const lxc::Kernels& kernels, int64_t count) {
  const int64_t features = 50, stride = kBlock + 5;
  const auto weights = noise(features * stride), x = noise(count);
  std::vector<int32_t> ids(count);
  for (int32_t& id : ids) id = static_cast<int32_t>(rng() % features);
  auto out = noise(kBlock);
  kernels.multiply_row(weights.data(), stride, ids.data(), x.data(), count, out.data());
  for (int64_t column = 0; column < kBlock; ++column) {
    double sum = 0;
    for (int64_t i = 0; i < count; ++i) sum += double{x[i]} * weights[ids[i] * stride + column];
    if (!(std::abs(sum - out[column]) < 1e-4)) return false;
  }
  return true;
}

bool multiplies_rows_as_single_ones(const lxc::Kernels& kernels, int64_t count) {
  const int64_t stride = kBlock + 3;
  const auto weights = noise(count * kBlock), x = noise(count * kRowGroup);
  auto out = noise(kRowGroup * stride), expected = out;
  kernels.multiply_rows(weights.data(), x.data(), count, out.data(), stride);
  for (int64_t row = 0; row < kRowGroup; ++row) {
    std::vector<int32_t> ids;
    std::vector<float> values;
    for (int32_t i = 0; i < count; ++i) {
      ids.push_back(i);
      values.push_back(x[i * kRowGroup + row]);
    }
    kernels.multiply_row(weights.data(), kBlock, ids.data(), values.data(), count,
                         &expected[row * stride]);
  }
  return out == expected;
}

bool scans(const lxc::Kernels& kernels, int64_t blocks) {
  auto sums = noise(blocks * kBlock), expected = sums;
  const auto bounds = noise(blocks * kBlock);
  std::vector<float> tops(blocks);
  for (int64_t b = 0; b < blocks; ++b) {
    tops[b] = *std::max_element(&bounds[b * kBlock], &bounds[b * kBlock] + kBlock);
  }
  const float floor = 1.6f + 0.5f * noise(1)[0];  // from many hits in a block to none in any
  const int64_t start = blocks / 4;

  int64_t first = start;
  uint32_t bits = 0;
  std::vector<float> copy(kBlock), expected_copy(kBlock);
  for (; first < blocks; ++first) {
    for (int64_t i = 0; i < kBlock; ++i) {
      bits |= uint32_t{sums[first * kBlock + i] + bounds[first * kBlock + i] >= floor} << i;
      expected_copy[i] = std::exchange(expected[first * kBlock + i], 0.0f);
    }
    if (bits != 0) break;
  }
  uint32_t mask = 0;
  const int64_t found = kernels.scan(sums.data(), bounds.data(), tops.data(), start, blocks, floor,
                                     &mask, copy.data());
  return found == first && mask == bits && sums == expected && (!bits || copy == expected_copy);
}

bool finds_a_floor(const lxc::Kernels& kernels, int64_t size) {
  const int64_t groups = kBlock * (1 + size % 3), k = 1 + size % 29;
  const auto sums = noise(size * kBlock), bounds = noise(size * kBlock);
  auto maxima = noise(groups), expected = maxima;
  const float floor =
      kernels.floor_for(sums.data(), bounds.data(), size * kBlock, maxima.data(), groups, k);
  for (size_t i = 0; i < sums.size(); ++i) {
    expected[i % groups] = std::max(expected[i % groups], sums[i] + bounds[i]);
  }
  if (maxima != expected) return false;
  std::sort(expected.rbegin(), expected.rend());
  return floor <= expected[k - 1] && floor > expected[k - 1] - 0.02f;
}

}  // namespace

int main(int argc, char** argv) {
  int failures = 0;
  for (int index = 0; const lxc::Kernels* kernels = lxc::supported_kernels(index); ++index) {
    int wrong = 0, cases = 0;
    for (auto check : {multiplies_a_row, multiplies_rows_as_single_ones, scans, finds_a_floor}) {
      for (int64_t size = 0; size < 200; ++size, ++cases) wrong += !check(*kernels, size);
    }
    std::printf("%s: %d of %d cases wrong\n", kernels->name, wrong, cases);
    failures += wrong;
  }
  std::printf("scoring uses %s\n", lxc::kernels().name);
  return failures > 0 || (argc > 1 && std::string_view(argv[1]) != lxc::kernels().name);
}
