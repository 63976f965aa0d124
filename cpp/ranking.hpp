// What decides which scored labels are a row's tags, and in which order.
#pragma once

#include <algorithm>
#include <bit>
#include <cmath>
#include <cstdint>
#include <limits>
#include <optional>
#include <span>
#include <vector>

namespace lxc {

// The score of a label that cannot be a tag. Finite, so that metrics accept it.
constexpr float kNever = -1e30f;
constexpr float kInfinity = std::numeric_limits<float>::infinity();
constexpr float kLowest = std::numeric_limits<float>::lowest();

inline float sigmoid(float score) { return 1.0f / (1.0f + std::exp(-score)); }

// A probability is the sigmoid of its score, which falls `steepness` (>= 1) times as fast below
// the knot.
struct Link {
  float knot, steepness;

  float logit(float score) const {
    return score < knot ? knot + steepness * (score - knot) : score;
  }
  float score(float logit) const {
    return logit < knot ? knot + (logit - knot) / steepness : logit;
  }
};

// With boosts, labels rank by log probability + boost.
struct Boosts {
  std::span<const float> by_label;
  float least = 0;
};

// Better labels sort first: by falling key, then by rising label.
struct Ranked {
  uint64_t order = 0;
  float key = 0, score = 0;

  Ranked() = default;
  Ranked(float by, int32_t label, float raw = 0) : key(by), score(raw) {
    const auto bits = std::bit_cast<int32_t>(by + 0.0f);  // adding zero turns -0 into 0
    const auto falling = static_cast<uint32_t>(bits < 0 ? bits : bits ^ INT32_MAX);
    order = uint64_t{falling} << 32 | static_cast<uint32_t>(label);
  }
  int32_t label() const { return static_cast<int32_t>(order); }
  bool operator<(const Ranked& other) const { return order < other.order; }
};

struct Ranking {
  int64_t k;
  std::optional<Link> link = {};  // to report probabilities in place of scores
  float threshold = kLowest;      // on what is reported
  Boosts boosts = {};             // they need a link

  bool boosted() const { return !boosts.by_label.empty(); }
  float reported(float score) const { return link ? sigmoid(link->logit(score)) : score; }
  bool passes(float score) const {
    return (link && threshold <= 0) || reported(score) >= threshold;
  }
  Ranked ranked(int32_t label, float score) const {
    return {boosted() ? log_chance(score) + boosts.by_label[label] : score, label, score};
  }
  float log_chance(float score) const {
    const float logit = link->logit(score);
    return std::min(logit, 0.0f) - std::log(1 + std::exp(-std::abs(logit)));
  }

  // A score below which no label passes the threshold.
  float lowest_passing() const;
  // A score from which every label passes it.
  float surely_passing() const;
  // A value below the key of each label whose min(logit, 0) + boost reaches `capped`.
  float true_key_under(float capped) const;
  // Fills `entries` with those that pass, of `count` pairs of label and score that `at` gives.
  template <class At>
  void enter(int64_t count, const At& at, std::vector<Ranked>& entries) const {
    entries.resize(count);
    Ranked* to = entries.data();
    const float least = lowest_passing(), sure = surely_passing();
    for (int64_t i = 0; i < count; ++i) {
      const auto [label, score] = at(i);
      if (score >= sure || (score >= least && passes(score))) *to++ = ranked(label, score);
    }
    entries.resize(to - entries.data());
  }
  // Writes k labels and what they report. Places left over hold -1 and 0.
  void write(std::span<const Ranked> best, int32_t* ids, float* scores) const;
};

// Sorts short lists. It counts each key's betters, which has no branch to mispredict.
class Sorter {
 public:
  // Leaves the best `k` entries, in order.
  void keep_best(std::vector<Ranked>& entries, int64_t k);

 private:
  std::vector<int64_t> orders_, betters_;
  std::vector<Ranked> sorted_;
};

}  // namespace lxc
