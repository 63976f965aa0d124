// Picks a row's best labels from its sums.
#pragma once

#include <utility>

#include "ranking.hpp"
#include "weight_index.hpp"

namespace lxc {

// The labels that may be ranked, in the form that the kernels read. It changes no score.
struct Filter {
  Filter(const WeightIndex& index, std::span<const bool> allowed);

  Aligned<float> bounds;        // by place: the intercept, or minus infinity
  std::vector<float> tops;      // by block: the largest bound
  std::vector<int64_t> counts;  // by block: the allowed labels before it; then all of them
};

// What all rows of a call are ranked by. Labels are first screened by a key that needs no
// logarithm (see Keys), and only the few that survive get their true one.
class Contest {
 public:
  Contest(const WeightIndex& weights, const Filter& among, const Ranking& how);

  // The key of a label with at least this score, or minus infinity unless it is sure to pass.
  float sure_key(int32_t place, float score) const { return key(sure, place, score); }
  // The key of a label with at most this score, or minus infinity if it is sure to fail.
  float hopeful_key(int32_t place, float score) const { return key(hopeful, place, score); }
  // Given a sure key that k labels reach, a hopeful key that each of the best k reaches.
  float floor_under(float reached) const;

  const WeightIndex& index;
  const Filter& filter;
  const Ranking& ranking;
  Keys sure, hopeful;

 private:
  float key(const Keys& keys, int32_t place, float score) const {
    if (!keys.boosts) return score;
    return score < keys.least ? -kInfinity
                              : std::min(ranking.link->logit(score), 0.0f) + keys.boosts[place];
  }

  Aligned<float> boosts_;
};

// The labels of one row that may still be among its best.
class Survivors {
 public:
  // Makes room for `more` beyond `count`, and for what the kernels write past the end.
  void make_room(int64_t more);
  // Adds the labels of the blocks [block, end) that reach the floor and whose sums, which start at
  // `sums`, reach `least_sum`. It resets those sums to zero.
  void sift(float* sums, const Contest& contest, int64_t block, int64_t end, float floor,
            float least_sum = -kInfinity);
  // A value that k of the `keys` reach, and few more; or minus infinity.
  float reached_by(int64_t k);
  // Drops those whose hopeful key is below the floor.
  void drop_below(float floor, const Contest& contest);
  // Drops those whose entry in `by` is below the floor.
  void drop_below(float floor, const float* by);
  // Empties the list into `best`: its best k that pass the threshold, in order.
  void rank(const Contest& contest, int64_t k, Sorter& sorter, std::vector<Ranked>& best);

  int64_t count = 0;
  Aligned<int32_t> places;
  Aligned<float> scores, keys;  // the keys are scratch
};

class Selector {
 public:
  // Fills `best` with the best k, in order, and resets the sums to zero. `runs` were added to them.
  void select(float* sums, std::span<const Run> runs, const Contest& contest, int64_t k,
              std::vector<Ranked>& best);

 private:
  float starting_floor(const float* sums, std::span<const Run> runs, const Contest& contest,
                       int64_t k);
  void revisit(float* sums, std::span<const Run> runs, const Contest& contest, float top,
               float floor);

  Aligned<float> maxima_;
  Survivors survivors_;
  Sorter sorter_;
};

}  // namespace lxc
