// The search for a label's hardest negative rows.
#pragma once

#include <algorithm>
#include <cmath>
#include <numeric>
#include <utility>
#include <vector>

#include "largest.hpp"
#include "screened_support.hpp"

namespace lxc {

class Search {
 public:
  explicit Search(const CsrView& columns) : columns_(columns), margins_(columns.cols) {}

  // Scores the rows not `taken` by the features' pulls, on the first `depth` entries of each
  // column.
  void run(std::span<const Feature> features, double depth, Rows taken) {
    // Weak features lift few rows, and with many rows their long columns would be most of the work.
    // So one whose force is well under the typical is read less deeply, in proportion.
    const auto force = [](const Feature& f) -> double { return f.pull * std::abs(f.scale); };
    double sum = kTiny, squares = kTiny;
    for (const Feature& feature : features) {
      sum += force(feature);
      squares += force(feature) * force(feature);
    }
    const double per_force = 1.2 * sum / squares;
    heads_.clear();
    int64_t entries = 0;
    for (const Feature& feature : features) {
      if (feature.pull == 0) continue;
      const auto reach =
          1 + static_cast<int64_t>(depth * std::min(1.0, force(feature) * per_force));
      const int64_t begin = columns_.begin(feature.id);
      const int64_t count = std::min(columns_.length(feature.id), reach);
      heads_.push_back({begin, begin + count, feature.scale * feature.pull});
      entries += count;
    }
    // Where the heads hold more entries than there are rows, it is cheaper not to list the rows.
    const bool listed = entries < columns_.cols;
    met_.resize(listed ? entries : columns_.cols);
    if (!listed) std::iota(met_.begin(), met_.end(), 0);
    float* margins = margins_.data();
    int32_t* next = met_.data();
    for (int64_t i = -kHeadsAhead; i < std::ssize(heads_); ++i) {
      if (i + kHeadsAhead < std::ssize(heads_)) {
        const Head& head = heads_[i + kHeadsAhead];
        for (int64_t at = head.begin, end = std::min(head.end + 15, at + 96); at < end; at += 16) {
          prefetch(columns_.indices + std::min(at, head.end - 1));
          prefetch(columns_.data + std::min(at, head.end - 1));
        }
      }
      if (i < 0) continue;
      const auto [begin, end, pull] = heads_[i];
      if (listed) next = std::copy(columns_.indices + begin, columns_.indices + end, next);
      for (int64_t at = begin; at < end; ++at) {
        margins[columns_.indices[at]] += pull * columns_.data[at];
      }
    }
    for (const int32_t row : taken) margins[row] = 0;
    // A row that comes again finds its margin cleared, and scores nothing.
    scores_.resize(met_.size());
    for (size_t i = 0; i < met_.size(); ++i) scores_[i] = std::exchange(margins[met_[i]], 0.0f);
  }

  // Returns about `wanted` of the best rows above `floor`. They are valid until the next call.
  Rows best(double wanted, float floor) {
    best_.clear();
    for_each_largest(scores_, static_cast<int64_t>(std::ceil(wanted)), floor,
                     [&](int64_t i) { best_.push_back(met_[i]); });
    return best_;
  }

 private:
  // The stretch of a column that a search reads.
  struct Head {
    int64_t begin, end;
    float pull;
  };
  static constexpr int64_t kHeadsAhead = 6;

  const CsrView columns_;
  std::vector<float> margins_;  // one for each row, and zero between searches
  std::vector<Head> heads_;
  std::vector<int32_t> met_, best_;
  std::vector<float> scores_;  // of the rows met
};

}  // namespace lxc
