#include "rounded_search.hpp"

#include <cstring>

namespace lxc {
namespace {

// Rows must have one feature in this many, as the integer pass reads the weights of all.
constexpr int64_t kDenseShare = 4;
// An exact score costs as much as many estimates, so k must be under one label in this many.
constexpr int64_t kWantedShare = 24;
// Blocks estimated at a time. Their sums for all rows stay in the second-level cache.
constexpr int64_t kStretch = 16;
// Keeps a row's scale a normal number.
constexpr float kLeastScale = 1e-20f;
// Twice a float's relative rounding error, and more roundings than a sum has beside its terms.
constexpr float kEpsilon = std::numeric_limits<float>::epsilon();
constexpr int64_t kOtherRoundings = 16;

// Writes the row in whole multiples of its scale, from -most to most. By Cauchy and Schwarz, what
// that moves a sum by is at most the length of what was lost times that of the weights.
RoundedRow round_row(const CsrView& X, int64_t row, int most, int8_t* levels) {
  const std::span values(X.data + X.begin(row), X.data + X.end(row));
  const int32_t* ids = X.indices + X.begin(row);
  float largest = kLeastScale;
  for (const float x : values) largest = std::max(largest, std::abs(x));
  const float scale = largest / static_cast<float>(most), inverse = 1 / scale;
  double lost = 0, squares = 0;
  int32_t total = 0;
  for (size_t i = 0; i < values.size(); ++i) {
    const auto level = static_cast<int32_t>(values[i] * inverse + std::copysign(0.5f, values[i]));
    levels[ids[i]] = static_cast<int8_t>(level);
    total += level;
    const double x = values[i], rest = x - double{scale} * level;
    lost += rest * rest;
    squares += x * x;
  }
  const double rounding = kEpsilon * static_cast<double>(std::ssize(values) + kOtherRoundings);
  const double error = std::sqrt(lost) * (1 + rounding) + std::sqrt(squares) * rounding;
  return {levels, total * kZeroCode, scale, static_cast<float>(error)};
}

}  // namespace

bool RoundedSearch::suits(const WeightIndex& index, const CsrView& X, int64_t k) {
  if (index.quads == 0 || !estimator() || X.cols != index.features() ||
      k > index.labels() / kWantedShare || kDenseShare * X.nnz() < X.rows * X.cols) {
    return false;
  }
  int32_t wild = 0;
  for (const float x : std::span(X.data, X.data + X.nnz())) wild |= !(std::abs(x) < kInfinity);
  for (int64_t row = 0; row < X.rows && !wild; ++row) {
    wild = !rises({X.indices + X.begin(row), X.indices + X.end(row)});
  }
  return !wild;
}

void RoundedSearch::screen(const Contest& contest, const CsrView& X, int64_t begin, int64_t end,
                           int64_t block, int64_t stop) {
  const WeightIndex& index = contest.index;
  const Estimator& kernel = *estimator();
  // The odd block keeps the rows' sums from falling into the same cache sets.
  const int64_t rows = end - begin, width = index.quads * kQuad, stride = (kStretch + 1) * kBlock;
  begin_ = begin;
  if (std::ssize(rows_) < rows) rows_.resize(rows), sums_.resize(rows * stride);
  levels_.assign(rows * width, 0);
  rounded_.clear();
  for (int64_t row = 0; row < rows; ++row) {
    rounded_.push_back(round_row(X, begin + row, kernel.most_level, &levels_[row * width]));
    rows_[row].floor = contest.floor_under(-kInfinity);
    rows_[row].crowd = 2 * contest.ranking.k;
  }
  for (; block < stop; block += kStretch) {
    const int64_t last = std::min(stop, block + kStretch);
    for (int64_t at = block; at < last; ++at) {
      if (contest.filter.tops[at] == -kInfinity) continue;  // its sums stay zero
      const CodedPanel panel{index.coded_panel(at), &index.steps[at * kBlock],
                             &index.norms[at * kBlock], index.quads};
      kernel.estimate(panel, rounded_.data(), rows, &sums_[(at - block) * kBlock], stride);
    }
    for (int64_t row = 0; row < rows; ++row) {
      Row& own = rows_[row];
      own.survivors.sift(&sums_[row * stride], contest, block, last, own.floor);
      if (own.survivors.count > own.crowd || last == stop) raise_floor(contest, row);
    }
  }
}

void RoundedSearch::raise_floor(const Contest& contest, int64_t row) {
  auto& [survivors, floor, crowd] = rows_[row];
  const float *norms = contest.index.norms.data(), spread = 2 * rounded_[row].error;
  for (int64_t i = 0; i < survivors.count; ++i) {
    const int32_t place = survivors.places[i];
    const float most = survivors.scores[i];
    const float least = most - spread * norms[place] - 4 * kEpsilon * std::abs(most);
    survivors.keys[i] = contest.sure_key(place, least);
  }
  floor = std::max(floor, contest.floor_under(survivors.reached_by(contest.ranking.k)));
  survivors.drop_below(floor, contest);
  crowd = 2 * survivors.count + kBlock;
}

void RoundedSearch::finish(const Contest& contest, const CsrView& X, int64_t row,
                           std::vector<Ranked>& best) {
  Survivors& survivors = rows_[row - begin_].survivors;
  const std::span places(survivors.places.data(), survivors.places.data() + survivors.count);
  score(contest.index, X, row, places, survivors.scores.data());
  survivors.rank(contest, contest.ranking.k, sorter_, best);
}

// The labels' codes are copied into a panel of their own, for the kernel that makes all sums.
void RoundedSearch::score(const WeightIndex& index, const CsrView& X, int64_t row,
                          std::span<const int32_t> places, float* scores) {
  const int64_t bytes = index.quads * kQuadBytes;
  gathered_.resize(bytes);
  for (int64_t first = 0; first < std::ssize(places); first += kBlock) {
    const int64_t count = std::min<int64_t>(kBlock, std::ssize(places) - first);
    float steps[kBlock] = {}, sums[kBlock];
    for (int64_t lane = 0; lane < count; ++lane) {
      const int32_t place = places[first + lane];
      steps[lane] = index.steps[place];
      const uint8_t* from = index.coded_panel(place / kBlock) + place % kBlock * kQuad;
      uint8_t* to = &gathered_[lane * kQuad];
      for (int64_t at = 0; at < bytes; at += kQuadBytes) std::memcpy(to + at, from + at, kQuad);
    }
    kernels().multiply_codes(gathered_.data(), steps, X.indices + X.begin(row),
                             X.data + X.begin(row), X.length(row), sums);
    for (int64_t lane = 0; lane < count; ++lane) {
      scores[first + lane] = sums[lane] + index.intercepts[places[first + lane]];
    }
  }
}

}  // namespace lxc
