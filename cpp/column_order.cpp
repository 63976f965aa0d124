#include "column_order.hpp"

#include <array>
#include <cmath>
#include <numeric>

namespace lxc {
namespace {

// Longer rows say little about which columns belong together, and would take most of the time.
constexpr int kLongestRow = 64;
// Rounds of swaps between two halves. More take as long again for a hundredth of the size.
constexpr int kRounds = 6;
constexpr int64_t kFewestColumns = 8;  // that are still halved
constexpr int32_t kBit = 256;          // gains are whole numbers of these parts of a bit

// Sorts stretches of the order into two halves that share few rows.
class Halver {
 public:
  explicit Halver(const CsrView& by_column) : by_column_(by_column), counts_(by_column.cols) {
    for (int n = 1; n <= kLongestRow + 1; ++n) {
      savings_[n] = static_cast<int32_t>(kBit * (n * std::log2(n + 1) - (n - 1) * std::log2(n)));
    }
  }

  void halve(std::span<int32_t> columns) {
    const size_t half = columns.size() / 2;
    for (size_t i = 0; i < columns.size(); ++i) {
      for (const int32_t row : rows_of(columns[i])) ++counts_[row][i >= half];
    }
    moves_.resize(columns.size());
    for (int round = 0; round < kRounds && swap_some(columns, half, round); ++round) continue;
    for (const int32_t column : columns) {
      for (const int32_t row : rows_of(column)) counts_[row] = {};
    }
  }

 private:
  std::span<const int32_t> rows_of(int32_t column) const {
    return {by_column_.indices + by_column_.begin(column),
            by_column_.indices + by_column_.end(column)};
  }

  // Pairs off the columns that gain most by changing sides. Later rounds ask more, or they would
  // swap the same ones back and forth.
  bool swap_some(std::span<int32_t> columns, size_t half, int round) {
    for (size_t i = 0; i < columns.size(); ++i) {
      const bool side = i >= half;
      int64_t loss = 0;
      for (const int32_t row : rows_of(columns[i])) {
        loss += savings_[counts_[row][side]] - savings_[counts_[row][!side] + 1];
      }
      moves_[i] = {loss, columns[i]};
    }
    std::sort(moves_.begin(), moves_.begin() + half);
    std::sort(moves_.begin() + half, moves_.end());
    size_t swaps = 0;
    for (; swaps < half; ++swaps) {
      auto &left = moves_[swaps], &right = moves_[half + swaps];
      if (left.first + right.first >= -kBit * round) break;
      for (const int32_t row : rows_of(left.second)) --counts_[row][0], ++counts_[row][1];
      for (const int32_t row : rows_of(right.second)) ++counts_[row][0], --counts_[row][1];
      std::swap(left, right);
    }
    for (size_t i = 0; i < columns.size(); ++i) columns[i] = moves_[i].second;
    return swaps > 0;
  }

  const CsrView by_column_;
  std::vector<std::array<uint8_t, 2>> counts_;      // of each row's columns in either half
  std::array<int32_t, kLongestRow + 2> savings_{};  // by a row's nth column in one half
  std::vector<std::pair<int64_t, int32_t>> moves_;
};

Csr short_rows_by_column(const CsrView& matrix, const Runner& runner) {
  Csr kept;
  kept.cols = matrix.cols;
  for (int64_t row = 0; row < matrix.rows; ++row) {
    if (matrix.length(row) < 2 || matrix.length(row) > kLongestRow) continue;
    kept.indices.insert(kept.indices.end(), matrix.indices + matrix.begin(row),
                        matrix.indices + matrix.end(row));
    kept.end_row();
  }
  kept.data.resize(kept.indices.size());
  return transpose(kept.view(), runner);
}

}  // namespace

std::vector<int32_t> close_order(const CsrView& matrix, const Runner& runner) {
  // Full columns start together, which is all that long rows ask for.
  std::vector<int64_t> entries(matrix.cols);
  for (int64_t at = 0; at < matrix.nnz(); ++at) ++entries[matrix.indices[at]];
  std::vector<int32_t> order(matrix.cols);
  std::iota(order.begin(), order.end(), 0);
  std::ranges::stable_sort(order, std::greater(), [&](int32_t column) { return entries[column]; });
  const auto used = static_cast<int64_t>(matrix.cols - std::ranges::count(entries, 0));
  std::sort(order.begin() + used, order.end());

  const Csr by_column = short_rows_by_column(matrix, runner);
  if (by_column.indices.empty()) return order;
  std::vector<Halver> halvers(runner.threads, Halver(by_column.view()));
  std::vector<std::span<int32_t>> stretches{std::span(order).first(used)}, halves;
  for (; std::ssize(stretches[0]) >= kFewestColumns; stretches.swap(halves)) {
    const int64_t count = std::ssize(stretches);
    parallel_for(runner, count, 1 + count / 256, [&](int64_t begin, int64_t end, int thread) {
      for (int64_t i = begin; i < end; ++i) halvers[thread].halve(stretches[i]);
    });
    halves.clear();
    for (const auto own : stretches) {
      halves.push_back(own.first(own.size() / 2));
      halves.push_back(own.subspan(own.size() / 2));
    }
  }
  return order;
}

}  // namespace lxc
