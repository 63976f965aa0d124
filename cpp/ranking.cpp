#include "ranking.hpp"

#include "gathered.hpp"
#include "kernels/kernels.hpp"

namespace lxc {
namespace {

// Bounds that pass through a logarithm are lowered by far more than its rounding error.
constexpr float kRoundingRoom = 0.01f;
// The same for keys, as a share of their size. It is small, as many labels lie close to a floor.
constexpr float kKeyRoom = 1e-4f;
// Nearer to 1, a float cannot tell one chance's log-odds from the next.
constexpr float kSurest = 0.999f;
// Counting takes time in the square of the entries, so longer lists are sorted by comparison.
constexpr int64_t kMostCounted = 256;

}  // namespace

float Ranking::lowest_passing() const {
  if (!link) return std::max(threshold, kLowest);
  if (threshold <= 0) return kLowest;
  const float chance = std::min(threshold, kSurest);
  return link->score(std::log(chance / (1 - chance))) - kRoundingRoom;
}

float Ranking::surely_passing() const {
  if (!link || threshold <= 0) return lowest_passing();
  return threshold < kSurest ? lowest_passing() + 2 * kRoundingRoom : kInfinity;
}

float Ranking::true_key_under(float capped) const {
  // The key is log sigmoid(logit) + boost. For a given logit + boost it rises with the boost.
  const float gap = std::abs(capped - boosts.least);
  return std::min(capped, boosts.least) - std::log(1 + std::exp(-gap)) -
         kKeyRoom * (1 + std::abs(capped));
}

void Ranking::write(std::span<const Ranked> best, int32_t* ids, float* scores) const {
  for (size_t place = 0; place < best.size(); ++place) {
    ids[place] = best[place].label();
    scores[place] = reported(best[place].score);
  }
  std::fill(ids + best.size(), ids + k, -1);
  std::fill(scores + best.size(), scores + k, 0.0f);
}

void Sorter::keep_best(std::vector<Ranked>& entries, int64_t k) {
  const int64_t count = std::ssize(entries);
  bool counted = false;
  if (count <= kMostCounted) {
    orders_.resize(kMostCounted);
    betters_.resize(kMostCounted);
    sorted_.resize(count);
    for (int64_t i = 0; i < count; ++i) {
      orders_[i] = static_cast<int64_t>(entries[i].order) ^ INT64_MIN;  // signed, in the same order
    }
    kernels().count_lower(orders_.data(), count, betters_.data());
    int64_t total = 0;
    const Ranked* from = entries.data();
    Ranked* to = sorted_.data();
    const int64_t* betters = betters_.data();
    for_each_gathered(
        count, [&](int64_t i) { return betters[i]; },
        [&](int64_t i, int64_t place) { to[place] = from[i], total += place; });
    counted = 2 * total == count * (count - 1);  // or else a label is there twice
  }
  if (counted) {
    entries.swap(sorted_);
  } else {
    const auto last = entries.begin() + std::min(count, k);
    std::nth_element(entries.begin(), last, entries.end());
    std::sort(entries.begin(), last);
  }
  entries.resize(std::min(count, k));
}

}  // namespace lxc
