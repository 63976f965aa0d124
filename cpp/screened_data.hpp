// The training data as the screened regressor reads it: by row, and by column.
#pragma once

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>
#include <numeric>
#include <span>
#include <utility>
#include <vector>

#include "prefetch.hpp"
#include "sparse.hpp"

namespace lxc {

using Rows = std::span<const int32_t>;

// Keeps a sum of squares above zero.
constexpr float kTiny = 1e-30f;

// The rows of features, with a weight for each or for none.
struct Examples {
  CsrView X;
  std::span<const float> weights;

  float weight(int32_t row) const { return weights.empty() ? 1 : weights[row]; }

  double weight_of(Rows rows) const {
    double total = 0;
    for (const int32_t row : rows) total += weight(row);
    return total;
  }

  // Calls visit(row, features, values) for each of the rows, having asked for its memory early.
  template <class Visit>
  void for_each_row(Rows rows, const Visit& visit) const {
    const auto n = std::ssize(rows);
    const int64_t ahead = X.nnz() < 32 * X.rows ? 10 : 3;  // short rows pass sooner
    for (int64_t i = -3 * ahead; i < n; ++i) {
      if (i + 3 * ahead < n) prefetch(X.indptr + rows[i + 3 * ahead]);
      if (i + ahead >= 0 && i + ahead < n) {
        const int64_t begin = X.begin(rows[i + ahead]);
        const int64_t end = std::min(X.end(rows[i + ahead]), begin + 192);
        for (int64_t at = begin; at < end; at += 16)
          prefetch(X.indices + at), prefetch(X.data + at);
        prefetch(X.indices + end), prefetch(X.data + end);
      }
      if (i < 0) continue;
      const int64_t begin = X.begin(rows[i]);
      visit(rows[i], std::span(X.indices + begin, X.length(rows[i])), X.data + begin);
    }
  }
};

// A feature's sums over one label's rows, in one cache line with what they are compared with.
struct Tally {
  float sum, squares;
  float mean;      // over all rows
  float discount;  // lower for a feature that many rows have
};

// Shared by all labels. A column of over `depth` entries starts with its largest.
struct Columns {
  Csr entries;
  std::vector<Tally> summaries;

  Columns(const CsrView& X, std::span<const float> weights, double depth, const Runner& runner)
      : entries(transpose(X, runner)), summaries(X.cols) {
    const double total =
        weights.empty() ? X.rows : std::accumulate(weights.begin(), weights.end(), 0.0);
    parallel_for(runner, X.cols, 1 + X.cols / 256, [&](int64_t begin, int64_t end, int) {
      Copy copy;
      for (int64_t feature = begin; feature < end; ++feature) {
        int32_t* rows = entries.indices.data() + entries.indptr[feature];
        float* values = entries.data.data() + entries.indptr[feature];
        const int64_t count = entries.indptr[feature + 1] - entries.indptr[feature];
        double sum = 0, mass = 0;
        for (int64_t i = 0; i < count; ++i) {
          const float weight = weights.empty() ? 1 : weights[rows[i]], value = values[i] * weight;
          if (weight == 0) values[i] = 0;  // so that no search finds the row
          sum += value;
          mass += std::abs(value);
        }
        summaries[feature] = {0, 0, static_cast<float>(sum / total),
                              static_cast<float>(1 / std::sqrt(std::sqrt(1 + mass)))};
        if (count > depth) order_by_magnitude(rows, values, count, copy);
      }
    });
  }

 private:
  using Copy = std::vector<std::pair<int32_t, float>>;

  // Orders a column by falling magnitude, to within 4%. Near-equal entries are interleaved, as real
  // files are sorted and a column's head should not come from one end of the file.
  static void order_by_magnitude(int32_t* rows, float* values, int64_t count, Copy& copy) {
    constexpr int kLevels = 160;
    const auto level = [](float value) {
      const int below_one = 127 * 16 - (std::bit_cast<int32_t>(std::abs(value)) >> 19);
      return std::clamp(below_one, 0, kLevels - 1);
    };
    std::array<int64_t, kLevels + 1> next{};
    copy.resize(count);
    for (int64_t i = 0; i < count; ++i) {
      copy[i] = {rows[i], values[i]};
      ++next[level(values[i]) + 1];
    }
    std::partial_sum(next.begin(), next.end(), next.begin());
    const int64_t stride = 1 + count / 64;
    for (int64_t start = 0; start < stride; ++start) {
      for (int64_t i = start; i < count; i += stride) {
        const auto [row, value] = copy[i];
        const int64_t to = next[level(value)]++;
        rows[to] = row;
        values[to] = value;
      }
    }
  }
};

}  // namespace lxc
