#include "ranking.hpp"

#include "kernels/kernels.hpp"

namespace lxc {
namespace {

// Bounds that pass through a logarithm are lowered by far more than its rounding error.
constexpr float kRoundingRoom = 0.01f;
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

float Ranking::lowest_reaching(float key) const {
  // A log probability is below its log-odds.
  return boosted() ? link->score(key - boosts.most) - kRoundingRoom : key;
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
    keys_.resize(kMostCounted);
    betters_.resize(kMostCounted);
    sorted_.resize(count);
    for (int64_t i = 0; i < count; ++i) keys_[i] = entries[i].key;
    kernels().count_greater(keys_.data(), count, betters_.data());
    int64_t total = 0;
    for (int64_t i = 0; i < count; ++i) {
      const auto place = static_cast<int64_t>(betters_[i]);
      sorted_[place] = entries[i];
      total += place;
    }
    counted = 2 * total == count * (count - 1);  // or else some keys tie
  }
  if (counted) {
    entries.swap(sorted_);
  } else {
    std::sort(entries.begin(), entries.end());
  }
  entries.resize(std::min(count, k));
}

}  // namespace lxc
