// The search for a label's hardest negative rows.
#pragma once

#include <algorithm>
#include <cmath>
#include <utility>
#include <vector>

#include "kernels/kernels.hpp"
#include "largest.hpp"
#include "screened_support.hpp"

namespace lxc {

class Search {
 public:
  explicit Search(const CsrView& columns)
      : columns_(columns),
        blocks_((columns.cols + kBlock - 1) / kBlock),
        margins_(blocks_ * kBlock),
        zeros_(margins_.size()) {}

  // Scores the rows not `taken` by the features' pulls, on the first `depth` entries of each
  // column. It keeps at least the `most` best of those above `floor`, for `best` to choose from.
  void run(std::span<const Feature> features, double depth, Rows taken, double most, float floor) {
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
    // Where the heads meet many of the rows, it is cheaper to read all margins than to list those.
    const bool listed = kListingCost * entries < columns_.cols;
    if (const auto room = static_cast<size_t>((listed ? entries : columns_.cols) + 2 * kBlock);
        met_.size() < room) {
      met_.resize(room), scores_.resize(room);
    }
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
    floor = std::nextafter(floor, 1.0f);
    if (listed) {
      // A row that comes again finds its margin cleared, and scores nothing.
      for (int64_t i = 0; i < entries; ++i) scores_[i] = std::exchange(margins[met_[i]], 0.0f);
      floor = likely_floor(scores_.data(), entries, most, floor);
      count_ = kernels().keep(scores_.data(), entries, floor, met_.data(), scores_.data());
    } else {
      floor = likely_floor(margins, columns_.cols, most, floor);
      const Keys plain{zeros_.data(), zeros_.data(), nullptr, 0, 0, 0};
      count_ =
          kernels().sift(margins, plain, 0, blocks_, floor, floor, met_.data(), scores_.data());
    }
  }

  // Returns about `wanted` of the best rows. They are valid until the next call.
  Rows best(double wanted) {
    best_.clear();
    for_each_largest({scores_.data(), scores_.data() + count_},
                     static_cast<int64_t>(std::ceil(wanted)), 0,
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
  static constexpr int64_t kListingCost = 10;  // margins read in order, for one read at random
  // A sample holds about kSampled of the wanted scores. The floor leaves twice as many above it, so
  // it is too high in well under one search of a hundred, and then by little.
  static constexpr int64_t kSampled = 12, kLeastStride = 3;

  // Raises the floor so that it leaves few more than `most` of the scores, judging by a sample.
  float likely_floor(const float* scores, int64_t count, double most, float floor) {
    const int64_t stride = static_cast<int64_t>(most / kSampled) | 1;
    if (stride < kLeastStride || count < 4 * most) return floor;
    sample_.clear();
    for (int64_t i = 0; i < count; i += stride) sample_.push_back(scores[i]);
    const auto sampled = std::ssize(sample_);
    sample_.resize(sampled + kBlock, -INFINITY);
    const auto wanted = static_cast<int64_t>(2 * most / static_cast<double>(stride));
    return std::max(floor, kernels().floor_for(sample_.data(), sampled, wanted));
  }

  const CsrView columns_;
  const int64_t blocks_;
  std::vector<float> margins_;  // one for each row, and zero between searches
  const std::vector<float> zeros_;
  std::vector<Head> heads_;
  std::vector<int32_t> met_, best_;
  std::vector<float> scores_, sample_;  // of the rows met
  int64_t count_ = 0;                   // of those that were kept
};

}  // namespace lxc
