// Screening: the few features that a label may weigh.
#pragma once

#include <algorithm>
#include <array>
#include <cmath>
#include <vector>

#include "largest.hpp"
#include "screened_data.hpp"

namespace lxc {

struct Feature {
  int32_t id;
  float scale;            // on its values; the sign is the one that its weight must have
  float pull;             // its weight in the search for negatives
  float mass = INFINITY;  // its sum over the positives, unless it counts against the label
  int32_t before = -1;    // the slot of the feature before it in its bucket
};

// One label's features at a time. A feature's place among them is its slot.
class Support {
 public:
  std::vector<Feature> features;

  Support(const Examples& examples, const Columns& columns)
      : examples_(examples),
        columns_(columns),
        tallies_(columns.summaries),
        tallied_(examples.X.cols + 1) {}

  // Starts a label with the `quota` features that stand out most in its rows. `gain` multiplies
  // their values. `contrast` must follow.
  void screen(Rows positives, double quota, float gain) {
    for (const Feature& feature : features) filter_[feature.id & kBucketMask] = 0;
    features.clear();
    gain_ = gain;
    total_ = static_cast<float>(examples_.weight_of(positives));
    tally(positives, 1);
    scores_.resize(n_tallied_);
    for (int64_t i = 0; i < n_tallied_; ++i) {
      const Tally& tally = tallies_[tallied_[i]];
      const float excess = std::copysign(1.0f, tally.sum) * (tally.sum - total_ * tally.mean);
      scores_[i] = tally.sum == 0 ? 0 : excess * tally.discount;
    }
    // Features that are more particular to the label are stretched a little, which lightens their
    // penalty. The positives' mean keeps its length.
    double plain = kTiny, stretched = kTiny;
    for_each_largest(scores_, whole_quota(quota), 0, [&](int64_t i) {
      const Tally& tally = tallies_[tallied_[i]];
      const float excess = scores_[i] / tally.discount;
      const float stretch = std::sqrt(tally.discount * std::sqrt(std::sqrt(excess)));
      plain += excess * excess;
      stretched += excess * excess * stretch * stretch;
      keep({tallied_[i], std::copysign(stretch, tally.sum), scores_[i] * tally.discount,
            std::abs(tally.sum)});
    });
    const float factor = gain_ * static_cast<float>(std::sqrt(plain / stretched));
    for (Feature& feature : features) feature.scale *= factor;
  }

  // Also keeps up to `quota` features that count against the label: those stronger in `negatives`
  // than in the positives, by over `errors` standard errors. It clears the tallies.
  void contrast(Rows negatives, double quota, float errors) {
    if (!negatives.empty()) {
      tally(negatives, static_cast<float>(-total_ / examples_.weight_of(negatives)));
      for (const Feature& feature : features) tallies_[feature.id].sum = 0;
      scores_.resize(n_tallied_);
      for (int64_t i = 0; i < n_tallied_; ++i) {
        const Tally& tally = tallies_[tallied_[i]];
        const float against = std::copysign(1.0f, -tally.mean) * tally.sum;
        scores_[i] = against * std::abs(against) / tally.squares;
      }
      for_each_largest(scores_, whole_quota(quota), errors * errors, [&](int64_t i) {
        keep({tallied_[i], std::copysign(gain_, tallies_[tallied_[i]].sum), 0});
      });
    }
    for (int64_t i = 0; i < n_tallied_; ++i) {
      Tally& tally = tallies_[tallied_[i]];
      tally.sum = tally.squares = 0;
    }
    n_tallied_ = 0;
  }

  // Calls take(slot, value) for each of a row's entries that is on the support.
  template <class Take>
  void for_each_entry(std::span<const int32_t> ids, const float* values, const Take& take) const {
    for_each_passing(
        std::ssize(ids), [&](int64_t at) { return filter_[ids[at] & kBucketMask]; },
        [&](int64_t at) {
          int32_t slot = last_in_[ids[at] & kBucketMask];
          while (slot >= 0 && features[slot].id != ids[at]) slot = features[slot].before;
          if (slot >= 0) take(slot, values[at]);
        });
  }

 private:
  // Features are found through buckets that fit the first-level cache, as a table of all would not.
  static constexpr uint32_t kBucketMask = (1 << 14) - 1;

  // Both quotas together must fit a 16-bit slot.
  static int64_t whole_quota(double quota) {
    return static_cast<int64_t>(std::clamp(quota, 1.0, 3e4));
  }

  // Adds `factor` times the rows to the tallies, and lists each feature when it is first met.
  void tally(Rows rows, float factor) {
    Tally* tallies = tallies_.data();
    int32_t* next = tallied_.data() + n_tallied_;
    examples_.for_each_row(
        rows, [&](int32_t row, std::span<const int32_t> ids, const float* values) {
          const float weight = factor * examples_.weight(row);
          for (const int32_t id : ids) prefetch(tallies + id);
          for (size_t at = 0; at < ids.size(); ++at) {
            const int32_t id = ids[at];
            const float value = weight * values[at];
            Tally& tally = tallies[id];
            *next = id;
            next += tally.squares < kTiny;
            tally.sum += value;
            tally.squares += value * value + kTiny;  // marks it as met, even by a zero
          }
        });
    n_tallied_ = next - tallied_.data();
  }

  void keep(const Feature& feature) {
    const uint32_t bucket = feature.id & kBucketMask;
    features.push_back(feature);
    if (filter_[bucket]) features.back().before = last_in_[bucket];
    filter_[bucket] = 1;
    last_in_[bucket] = static_cast<uint16_t>(features.size() - 1);
    prefetch(columns_.entries.indptr.data() + feature.id);
  }

  const Examples& examples_;
  const Columns& columns_;
  float gain_ = 1, total_ = 0;

  std::vector<Tally> tallies_;  // their sums are zero between labels
  std::vector<int32_t> tallied_;
  int64_t n_tallied_ = 0;
  std::vector<float> scores_;
  std::array<uint8_t, kBucketMask + 1> filter_{};  // whether a bucket has a feature
  std::array<uint16_t, kBucketMask + 1> last_in_{};
};

}  // namespace lxc
