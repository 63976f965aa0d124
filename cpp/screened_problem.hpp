// The small problem that the screened regressor solves for each label.
#pragma once

#include <algorithm>
#include <array>
#include <cmath>
#include <cstdint>
#include <numeric>
#include <random>
#include <utility>
#include <vector>

#include "prefetch.hpp"

namespace lxc {

// Knuth's generator. It needs no division, and its upper half is good enough to order rows.
using Random =
    std::linear_congruential_engine<uint64_t, 6364136223846793005, 1442695040888963407, 0>;

// Unlike std::shuffle, it gives the same order with every standard library.
template <class Item>
void shuffle(std::vector<Item>& items, Random& random) {
  for (size_t i = items.size(); i > 1; --i)
    std::swap(items[i - 1], items[((random() >> 32) * i) >> 32]);
}

// Minimises |w|^2 / 2 + l1 * sum(w) + sum over rows of cost * max(0, margin - row . w)^2, with
// w >= 0. A weight's place in w is its slot. Rows can be added between calls of `solve`.
class SmallProblem {
 public:
  struct Entry {
    int32_t slot;
    float value;
  };

  void start(int64_t slots, double l1, uint32_t seed) {
    slots_ = static_cast<int32_t>(slots);
    shifted_.assign(slots + kLanes, static_cast<float>(-l1));
    random_.seed(seed);
    rows_.clear();
    used_ = 0;
  }

  float weight(size_t slot) const { return std::max(shifted_[slot], 0.0f); }

  // Holds a weight at zero from now on.
  void drop(size_t slot) { shifted_[slot] = -1e30f; }

  // Returns where to write up to `most` entries of the next row.
  Entry* open_row(int64_t most) {
    const int64_t room = used_ + most + kLanes;
    if (std::ssize(entries_) < room) entries_.resize(2 * room);
    return entries_.data() + used_;
  }

  // Ends the row after `count` entries.
  void close_row(int64_t count, float margin, double cost) {
    Entry* padding = entries_.data() + used_ + count;
    for (int32_t lane = 0; lane < kLanes; ++lane) padding[lane] = {slots_ + lane, 0};
    count = (count + kLanes - 1) / kLanes * kLanes;
    std::array<float, kLanes> sums{};
    for (const Entry* entry = entries_.data() + used_; entry < padding; entry += kLanes) {
      for (int lane = 0; lane < kLanes; ++lane) sums[lane] += entry[lane].value * entry[lane].value;
    }
    const float squares = (sums[0] + sums[2]) + (sums[1] + sums[3]);
    const auto softness = static_cast<float>(0.5 / cost);
    rows_.push_back(
        {used_, static_cast<int32_t>(count), margin, softness, 1 / (squares + softness), 0});
    used_ += count;
  }

  // Dual coordinate ascent.
  void solve(int epochs) {
    active_.resize(rows_.size());
    std::iota(active_.begin(), active_.end(), 0);
    float* shifted = shifted_.data();
    for (int epoch = 0; epoch < epochs; ++epoch) {
      shuffle(active_, random_);
      const size_t count = active_.size();
      for (size_t turn = 0; turn < count; ++turn) {
        if (turn + 2 * kRowsAhead < count) {
          prefetch(&rows_[active_[turn + 2 * kRowsAhead]]);
          const Entry* ahead = entries_.data() + rows_[active_[turn + kRowsAhead]].begin;
          prefetch(ahead), prefetch(ahead + 2 * kLanes - 1);
        }
        Row& row = rows_[active_[turn]];
        const Entry *first = entries_.data() + row.begin, *last = first + row.count;
        std::array<float, kLanes> products{};
        for (const Entry* entry = first; entry != last; entry += kLanes) {
          for (int lane = 0; lane < kLanes; ++lane) {
            const float sum = shifted[entry[lane].slot];
            products[lane] += entry[lane].value * (sum + std::abs(sum));
          }
        }
        const float product = (products[0] + products[2]) + (products[1] + products[3]);
        const float slack = row.margin - product / 2 - row.alpha * row.softness;
        const float change = std::max(slack * row.step, -row.alpha);
        if (change != 0) {
          row.alpha += change;
          for (const Entry* entry = first; entry != last; entry += kLanes) {
            for (int lane = 0; lane < kLanes; ++lane) {
              shifted[entry[lane].slot] += change * entry[lane].value;
            }
          }
        }
      }
      if (epoch == 0 || epoch + 1 == epochs) continue;
      // A row outside the margin once the weights have formed sits out the later epochs.
      size_t kept = 0;
      for (const int32_t index : active_) active_[kept] = index, kept += rows_[index].alpha > 0;
      active_.resize(kept);
    }
  }

 private:
  // Rows are padded to a multiple of this, so that loops over them branch less.
  static constexpr int kLanes = 4;
  static constexpr size_t kRowsAhead = 6;  // whose memory is asked for before their turn

  struct Row {
    int64_t begin;
    int32_t count;
    float margin, softness, step;
    float alpha;  // its dual variable
  };

  int32_t slots_ = 0;
  Random random_;
  std::vector<Row> rows_;
  std::vector<int32_t> active_;
  std::vector<Entry> entries_;
  int64_t used_ = 0;
  // The dual's sum of rows less the L1 penalty, whose positive part is the weights. The padding's
  // slots come last.
  std::vector<float> shifted_;
};

}  // namespace lxc
