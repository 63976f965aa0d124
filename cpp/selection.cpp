#include "selection.hpp"

#include "gathered.hpp"

namespace lxc {
namespace {

// A starting floor is looked for among this many leading labels, and a block more for each of k.
constexpr int64_t kLeadingLabels = 1024;
// It is the k-th largest of the maxima of this many groups for each of k, so that few of the best
// share a group.
constexpr int64_t kGroupsEach = 3;
// Up to this many survivors more than k, sorting them all costs less than finding a closer floor.
constexpr int64_t kSpare = 16;
// Going back to a posting costs as much as scanning this many labels.
constexpr int64_t kRevisitCost = 40;
// Blocks sifted at a time, so that the list needs room only for those and for its survivors.
constexpr int64_t kSiftedBlocks = 256;

// The first block from which on a label needs a sum above zero to be among the best k. As
// intercepts fall, that is so below the floor, and after k labels whose sums are not negative.
int64_t reach_of_intercepts(const float* sums, const Contest& contest, float floor, int64_t k) {
  const WeightIndex& index = contest.index;
  if (contest.ranking.boosted() || index.head == index.blocks) return index.blocks;
  const float* bounds = contest.filter.bounds.data();
  int64_t block = 0;
  for (; block < index.blocks && k > 0 && index.intercepts[block * kBlock] >= floor; ++block) {
    if (contest.filter.tops[block] == -kInfinity) continue;
    int32_t standing = 0;
    for (int64_t at = block * kBlock, lane = 0; lane < kBlock; ++lane) {
      standing += (sums[at + lane] >= 0) & (bounds[at + lane] > -kInfinity);
    }
    k -= standing;
  }
  return block;
}

}  // namespace

Filter::Filter(const WeightIndex& index, std::span<const bool> allowed)
    : bounds(index.places(), -kInfinity), tops(index.blocks, -kInfinity), counts(index.blocks + 1) {
  for (int64_t place = 0, count = 0; place < index.labels(); ++place) {
    const int64_t block = place / kBlock;
    if (allowed[index.label_at[place]]) bounds[place] = index.intercepts[place], ++count;
    tops[block] = std::max(tops[block], bounds[place]);
    counts[block + 1] = count;
  }
}

Contest::Contest(const WeightIndex& weights, const Filter& among, const Ranking& how)
    : index(weights), filter(among), ranking(how) {
  hopeful = {filter.bounds.data(), filter.tops.data(), nullptr, 0, 1, ranking.lowest_passing()};
  if (ranking.boosted()) {
    boosts_.resize(index.places());
    for (int64_t place = 0; place < index.labels(); ++place) {
      boosts_[place] = ranking.boosts.by_label[index.label_at[place]];
    }
    hopeful.boosts = boosts_.data();
    hopeful.knot = ranking.link->knot;
    hopeful.steepness = ranking.link->steepness;
  }
  sure = hopeful;
  sure.least = ranking.surely_passing();
}

float Contest::floor_under(float reached) const {
  if (!ranking.boosted()) return std::max(reached, hopeful.least);
  return std::max(ranking.true_key_under(reached), kLowest);
}

void Survivors::make_room(int64_t more) {
  const auto needed = static_cast<size_t>(count + more + kBlock);
  if (places.size() >= needed) return;
  places.resize(2 * needed);
  scores.resize(2 * needed);
  keys.resize(2 * needed);
}

void Survivors::sift(float* sums, const Contest& contest, int64_t block, int64_t end, float floor,
                     float least_sum) {
  for (; block < end; block += kSiftedBlocks, sums += kSiftedBlocks * kBlock) {
    const int64_t stop = std::min(end, block + kSiftedBlocks);
    make_room((stop - block) * kBlock);
    count += kernels().sift(sums, contest.hopeful, block, stop, floor, least_sum, &places[count],
                            &scores[count]);
  }
}

float Survivors::reached_by(int64_t k) {
  std::fill_n(&keys[count], kBlock, -kInfinity);
  return kernels().floor_for(keys.data(), count, k);
}

void Survivors::drop_below(float floor, const Contest& contest) {
  if (!contest.ranking.boosted()) return drop_below(floor, scores.data());
  for (int64_t i = 0; i < count; ++i) keys[i] = contest.hopeful_key(places[i], scores[i]);
  drop_below(floor, keys.data());
}

void Survivors::drop_below(float floor, const float* by) {
  count = kernels().keep(by, count, floor, places.data(), scores.data());
}

void Survivors::rank(const Contest& contest, int64_t k, Sorter& sorter, std::vector<Ranked>& best) {
  const Ranking& ranking = contest.ranking;
  if (count - kSpare > k) {
    if (ranking.boosted()) {
      for (int64_t i = 0; i < count; ++i) keys[i] = contest.sure_key(places[i], scores[i]);
    } else {
      std::copy_n(scores.begin(), count, keys.begin());
    }
    drop_below(contest.floor_under(reached_by(k)), contest);
  }
  const int32_t* label_at = contest.index.label_at.data();
  ranking.enter(count, [&](int64_t i) { return std::pair(label_at[places[i]], scores[i]); }, best);
  sorter.keep_best(best, k);
  count = 0;
}

// A key that k labels are known to reach, so that few others need be looked at. The likeliest
// to be best are the leading labels, and the one that each feature weighs most.
float Selector::starting_floor(const float* sums, std::span<const Run> runs, const Contest& contest,
                               int64_t k) {
  const WeightIndex& index = contest.index;
  const auto& counts = contest.filter.counts;
  if (k >= counts.back()) return -kInfinity;
  const auto groups =
      static_cast<int64_t>(std::bit_ceil<uint64_t>(std::max(kGroupsEach * k, kBlock)));
  const int64_t enough =
      std::lower_bound(counts.begin(), counts.end() - 1, kLeadingLabels + k * kBlock) -
      counts.begin();
  const int64_t leading = std::max(index.head, enough) * kBlock;
  maxima_.assign(groups, -kInfinity);
  const int shift = index.place_shift();
  const auto heaviest = [&](int64_t i) { return static_cast<int32_t>(*runs[i].begin >> shift); };
  for_each_gathered(
      leading < index.labels() ? std::ssize(runs) : 0, heaviest, [&](int64_t, int32_t place) {
        float& most = maxima_[place & (groups - 1)];
        most = std::max(most, contest.sure_key(place, sums[place] + contest.sure.bounds[place]));
      });
  kernels().fold(sums, contest.sure, leading, maxima_.data(), groups);
  return kernels().floor_for(maxima_.data(), groups, k);
}

// Takes the sums that are left from where the postings put them. No bound there exceeds `top`.
void Selector::revisit(float* sums, std::span<const Run> runs, const Contest& contest, float top,
                       float floor) {
  const int shift = contest.index.place_shift(), words = contest.index.posting_words();
  int32_t* places = survivors_.places.data();
  float* scores = survivors_.scores.data();
  const int64_t first = survivors_.count;
  int64_t count = first;
  for (const Run& run : runs) {
    for (const uint32_t* posting = run.begin; posting != run.end; posting += words) {
      places[count++] = static_cast<int32_t>(*posting >> shift);
    }
  }
  for_each_gathered(
      count - first, [&](int64_t i) { return places[first + i]; },
      [&](int64_t i, int32_t place) { scores[first + i] = std::exchange(sums[place], 0.0f); });
  float* keys = survivors_.keys.data();
  std::fill_n(keys, first, kInfinity);
  for (int64_t i = first; i < count; ++i) {
    const float most = scores[i] + top;
    keys[i] = scores[i] > 0 ? most : -kInfinity;
  }
  survivors_.count = count;
  survivors_.drop_below(floor, keys);
  for (int64_t i = first; i < survivors_.count; ++i) scores[i] += contest.filter.bounds[places[i]];
  survivors_.drop_below(floor, scores);
}

void Selector::select(float* sums, std::span<const Run> runs, const Contest& contest, int64_t k,
                      std::vector<Ranked>& best) {
  const WeightIndex& index = contest.index;
  const float floor = contest.floor_under(starting_floor(sums, runs, contest, k));
  const int64_t reach = std::max(index.head, reach_of_intercepts(sums, contest, floor, k));
  survivors_.sift(sums, contest, 0, reach, floor);
  if (reach < index.blocks) {
    int64_t touched = 0;
    for (const Run& run : runs) touched += run.end - run.begin;
    if (kRevisitCost * touched < index.labels() * index.posting_words()) {
      survivors_.make_room(touched);
      revisit(sums, runs, contest, index.intercepts[reach * kBlock], floor);
    } else {
      survivors_.sift(sums + reach * kBlock, contest, reach, index.blocks, floor,
                      std::numeric_limits<float>::denorm_min());
    }
  }
  survivors_.rank(contest, k, sorter_, best);
}

}  // namespace lxc
