#include "budget_search.hpp"

#include "gathered.hpp"
#include "prefetch.hpp"

namespace lxc {
namespace {

// Postings read for a row, and labels that then get an exact score.
constexpr int64_t kBudget = 8192, kPool = 160;
// Rows with fewer postings are read in full, which costs them little more.
constexpr int64_t kFewestPostings = 16384;
// A list is read a cache line at a time.
constexpr int64_t kPiece = kLineBytes / sizeof(uint32_t);
// Each round reads on in the lists whose next posting adds this share of what the best one does.
constexpr float kDueShare = 0.75f;
// Marks fill a third of the first-level cache, and let few of a label's other features through.
constexpr uint32_t kMarks = 1 << 14;
// Labels whose weights are fetched ahead of their turn.
constexpr size_t kLabelsAhead = 4;

}  // namespace

// The budget goes to allowed and other labels alike, and to high scores and not high boosts.
bool BudgetSearch::suits(const Contest& contest) {
  return !contest.index.by_label.empty() && !contest.ranking.boosted() &&
         2 * contest.filter.counts.back() > contest.index.labels();
}

bool BudgetSearch::search(const Contest& contest, const CsrView& X, int64_t row,
                          std::span<const Run> runs, std::vector<Ranked>& best) {
  int64_t postings = 0;
  for (const Run& run : runs) postings += run.end - run.begin;
  // Exact scores add in the order of the ids, as a full reading must then do too.
  if (postings < kFewestPostings || !rises({X.indices + X.begin(row), X.indices + X.end(row)})) {
    return false;
  }
  if (sums_.empty()) allocate(sums_, contest.index.places());
  read_heaviest(contest.index, runs);
  choose_pool(contest);
  learn_row(X, row);
  score(contest.index, {pool_.places.data(), pool_.places.data() + pool_.count},
        pool_.scores.data());
  const Ranking unlimited{kFound};
  pool_.rank(Contest(contest.index, contest.filter, unlimited), kFound, sorter_, best);
  return true;
}

// Lists the places and gains of the postings that add most. A feature with a negative value gains
// most from the end of its list.
void BudgetSearch::read_heaviest(const WeightIndex& index, std::span<const Run> runs) {
  const float* palette = index.palette.data();
  const auto next_gain = [&](const Run& run) {
    if (run.begin == run.end) return 0.0f;
    return run.x * palette[(run.x > 0 ? run.begin[0] : run.end[-1]) & kPaletteMask];
  };
  unread_.assign(runs.begin(), runs.end());
  gains_.resize(runs.size());
  due_.resize(runs.size());
  std::transform(runs.begin(), runs.end(), gains_.begin(), next_gain);
  pool_.count = 0;
  pool_.make_room(kBudget + std::ssize(runs) * kPiece + kFound);
  int32_t* places = pool_.places.data();
  float* gains = pool_.scores.data();
  int64_t read = 0;
  while (read < kBudget) {
    float most = 0;
    for (const float gain : gains_) most = std::max(most, gain);
    if (!(most > 0)) break;
    size_t n_due = 0;
    for_each_gathered(
        std::ssize(runs), [&](int64_t i) { return size_t{gains_[i] >= kDueShare * most}; },
        [&](int64_t i, size_t due) { due_[n_due] = static_cast<int32_t>(i), n_due += due; });
    for (const int32_t i : std::span(due_).first(n_due)) {
      Run& run = unread_[i];
      const int64_t count = std::min<int64_t>(kPiece, run.end - run.begin);
      const uint32_t* piece =
          run.x > 0 ? std::exchange(run.begin, run.begin + count) : run.end -= count;
      prefetch(run.begin + kPiece), prefetch(run.begin + 3 * kPiece);
      for (int64_t at = 0; at < count; ++at, ++read) {
        places[read] = static_cast<int32_t>(piece[at] >> kPaletteBits);
        prefetch(&sums_[places[read]]);
        gains[read] = run.x * palette[piece[at] & kPaletteMask];
      }
      gains_[i] = next_gain(run);
    }
  }
  pool_.count = read;
}

// Adds up each label's gains, and keeps the allowed labels that lead.
void BudgetSearch::choose_pool(const Contest& contest) {
  int32_t* places = pool_.places.data();
  float *scores = pool_.scores.data(), *sums = sums_.data();
  const float* tops = contest.filter.tops.data();
  const float* bounds = contest.filter.bounds.data();
  int32_t leading[kFound];  // which lead a row whose features say little, and so always join
  const auto& counts = contest.filter.counts;
  for (int32_t place = 0, found = 0; found < kFound; ++place) {
    if (place % kBlock == 0) {  // labels with no training row come first, and can be very many
      const auto block = std::ranges::upper_bound(counts, found) - counts.begin() - 1;
      place = static_cast<int32_t>(block * kBlock);
    }
    if (bounds[place] > -kInfinity) leading[found++] = place, sums[place] = -kInfinity;
  }
  const auto place_of = [&](int64_t i) { return static_cast<uint32_t>(places[i]); };
  for_each_gathered(pool_.count, place_of,
                    [&](int64_t i, uint32_t place) { sums[place] += scores[i]; });
  // A block's top is near enough to its intercepts, and the tops stay in cache.
  float* keys = pool_.keys.data();
  for_each_gathered(pool_.count, place_of, [&](int64_t i, uint32_t place) {
    keys[i] = std::exchange(sums[place], 0.0f);
    scores[i] = keys[i] + tops[place / kBlock];
  });
  pool_.drop_below(std::numeric_limits<float>::min(), keys);  // which leaves each label once
  std::copy_n(scores, pool_.count, keys);
  pool_.drop_below(pool_.reached_by(kPool), scores);
  for (int64_t i = 0; i < pool_.count; ++i) pool_.keys[i] = bounds[places[i]];
  pool_.drop_below(kLowest, pool_.keys.data());
  for (const int32_t place : leading) places[pool_.count++] = place, sums[place] = 0;
}

void BudgetSearch::learn_row(const CsrView& X, int64_t row) {
  values_ = X.data + X.begin(row);
  marks_.assign(kMarks, 0);
  offsets_.reset(X.length(row));
  for (int32_t i = 0; i < X.length(row); ++i) {
    const int32_t feature = X.indices[X.begin(row) + i];
    marks_[feature % kMarks] = 1;
    offsets_.insert(feature) = i;
  }
}

void BudgetSearch::score(const WeightIndex& index, std::span<const int32_t> places, float* scores) {
  const auto weights_of = [&](int32_t place) {
    const uint32_t* all = index.by_label.data();
    return std::span(all + index.label_starts[place], all + index.label_starts[place + 1]);
  };
  for (const int32_t place : places) {
    prefetch(&index.label_starts[place]), prefetch(&index.steps[place]);
    prefetch(&index.intercepts[place]), prefetch(&index.label_at[place]);
  }
  for (size_t i = 0; i < places.size(); ++i) {
    const auto ahead = weights_of(places[std::min(i + kLabelsAhead, places.size() - 1)]);
    for (size_t at = 0; at < ahead.size(); at += kPiece) prefetch(&ahead[at]);
    const auto weights = weights_of(places[i]);
    if (matches_.size() < weights.size()) matches_.resize(weights.size());
    uint32_t* matches = matches_.data();
    const uint8_t* marks = marks_.data();
    size_t count = 0;
    for_each_gathered(
        std::ssize(weights),
        [&](int64_t at) { return size_t{marks[(weights[at] >> kCodeBits) % kMarks]}; },
        [&](int64_t at, size_t marked) { matches[count] = weights[at], count += marked; });
    const float step = index.steps[places[i]];
    float sum = 0;
    for (const uint32_t entry : std::span(matches, count)) {
      const int32_t offset = offsets_.find(static_cast<int32_t>(entry >> kCodeBits));
      if (offset >= 0) sum += values_[offset] * (step * static_cast<int8_t>(entry));
    }
    scores[i] = sum + index.intercepts[places[i]];
  }
}

}  // namespace lxc
