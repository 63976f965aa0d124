// With the intercept held below -1, a negative row costs nothing unless it resembles the
// positives. So each label searches the heads of its features' columns for such rows, and solves
// the small problem that they make. The work for a label does not grow with the number of rows.
#include "screened.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <memory>
#include <numeric>
#include <utility>

#include "largest.hpp"
#include "prefetch.hpp"
#include "screened_columns.hpp"
#include "screened_problem.hpp"

namespace lxc {
namespace {

// A negative row is inside the margin once its features add up to more than kReach.
constexpr float kIntercept = -1.25f, kReach = -1 - kIntercept;

// A search that finds under this share of what it wants is the last.
constexpr double kNearlyFull = 0.9;
constexpr int kMostSearches = 6;
// The first search has only a guess at the weights, so it does this share of the work of the
// others.
constexpr double kFirstSearch = 0.4;
// With so few positives the guess is good, and one whole search is enough.
constexpr int64_t kSearchOnce = 2;
// More positives need less depth for each: it falls as this power of their number.
constexpr double kDepthDecay = 0.2;

// Fewer positives cannot show that a feature is missing from them.
constexpr int64_t kFewestToContrast = 12;
// They are compared with this many of the hardest negatives, times the root of their number.
constexpr double kContrastRows = 8;
// Standard errors by which a feature must be commoner in those negatives to count against the
// label.
constexpr float kContrastErrors = 2;

// A label on one row in this many is common: reading every row costs about as much as searching.
constexpr int64_t kCommon = 16;
// Common labels are few, and gain from many weak features.
constexpr double kCommonSupport = 3;
constexpr int kCommonSolves = 3;
// The constant feature behind their intercept. At 1 it would dominate each step, and slow the
// solver.
constexpr float kInterceptFeature = 0.25f;

// Rows of more entries than this spread their evidence thinly. The support and the search's depth
// then grow with their length, up to a limit, and the features' values as a power of that.
constexpr double kLongRow = 600, kMostBreadth = 8, kLongGain = 0.3;

// The most features that either screening keeps. Together they must fit a 16-bit slot.
constexpr double kMostFeatures = 3e4;
constexpr float kTiny = 1e-30f;

int64_t whole_quota(double quota) {
  return static_cast<int64_t>(std::clamp(quota, 1.0, kMostFeatures));
}

// One thread's solver. Arrays over all rows or features are zero between labels.
class LabelSolver {
 public:
  LabelSolver(const CsrView& X, const Columns& columns, std::span<const float> row_weights,
              const ScreenedSettings& settings)
      : X_(X),
        columns_(columns.entries.view()),
        row_weights_(row_weights),
        settings_(settings),
        tallies_(columns.summaries),
        tallied_(X.cols + 1),
        margins_(X.rows),
        place_of_(X.rows) {}

  // Appends the label's weights to `out` as a row, and returns its intercept.
  float fit(std::span<const int32_t> positives, Csr& out) {
    intercept_ = kIntercept;
    if (!positives.empty()) {
      positives_ = positives;
      common_ = kCommon * std::ssize(positives) >= X_.rows;
      screen();
      common_ ? fit_on_all_rows() : fit_on_hard_rows();
      for (size_t slot = 0; slot < support_.size(); ++slot) {
        const Feature& feature = support_[slot];
        const float weight = problem_.weight(slot);
        if (weight > 0) out.push(feature.id, feature.scale * weight / 2);
        filter_[feature.id & kFilterMask] = 0;
      }
      support_.clear();
    }
    out.end_row();
    return (intercept_ + 1) / 2;
  }

 private:
  using Entry = SmallProblem::Entry;
  using Rows = std::span<const int32_t>;
  static constexpr uint32_t kFilterMask = (1 << 14) - 1;

  struct Feature {
    int32_t id;
    float scale;          // on its values; the sign is the one that its weight must have
    float pull;           // its weight in the search for negatives
    int32_t before = -1;  // the slot of the feature before it in its bucket
  };

  // The stretch of a column that a search reads.
  struct Head {
    int64_t begin, end;
    float pull;
  };
  static constexpr int64_t kHeadsAhead = 6;

  float row_weight(int32_t row) const { return row_weights_.empty() ? 1 : row_weights_[row]; }

  double weight_of(Rows rows) const {
    double total = 0;
    for (const int32_t row : rows) total += row_weight(row);
    return total;
  }

  void fit_on_all_rows() {
    chosen_.resize(X_.rows);
    std::iota(chosen_.begin(), chosen_.end(), 0);
    for (const int32_t row : positives_) chosen_[row] = -1;
    std::erase(chosen_, -1);
    // The fitted part is shrunk, so it starts from a guess that runs up to 1 for a constant label.
    const double share = weight_of(positives_) / (weight_of(positives_) + weight_of(chosen_));
    intercept_ += static_cast<float>((1 - kIntercept) * share * share);
    contrast(chosen_, quota_, 0);
    start();
    add_rows(chosen_, -1, settings_.cost);
    for (int round = 0; round < kCommonSolves; ++round) {
      problem_.solve(settings_.epochs);
    }
    const size_t up = support_.size(), down = up + 1;
    intercept_ += kInterceptFeature * (problem_.weight(up) - problem_.weight(down));
  }

  // Searches again for as long as a search comes back nearly full.
  void fit_on_hard_rows() {
    const auto n = std::ssize(positives_);
    const double wanted = 1 + settings_.negatives * (5 + n);
    const double depth =
        1 + settings_.depth * (6 + n) * std::pow(1 + n / 8.0, -kDepthDecay) * breadth_;
    const bool once = n <= kSearchOnce;
    taken_.assign(positives_.begin(), positives_.end());
    const double effort = once ? 1 : kFirstSearch;
    find_negatives(effort * depth, effort * wanted, 0);
    hardest_.clear();
    if (n >= kFewestToContrast) {
      const auto sample = std::min(n, static_cast<int64_t>(kContrastRows * std::sqrt(n)));
      for_each_largest(scores_, sample, 0, [&](int64_t i) { hardest_.push_back(met_[i]); });
    }
    contrast(hardest_, quota_ / 2, kContrastErrors);
    start();
    for (int search = 1;; ++search) {
      add_rows(chosen_, -1, settings_.cost);
      const bool found_few = search > 1 && chosen_.size() < kNearlyFull * wanted;
      if (once || found_few || search == kMostSearches) break;
      // Rough weights are enough to steer the next search.
      problem_.solve((settings_.epochs + 1) / 2);
      for (size_t slot = 0; slot < support_.size(); ++slot) {
        support_[slot].pull = problem_.weight(slot);
      }
      taken_.insert(taken_.end(), chosen_.begin(), chosen_.end());
      find_negatives(depth, wanted, kReach);
    }
    problem_.solve(settings_.epochs);
  }

  // Starts the small problem with the positives. Its last two slots raise and lower the intercept.
  void start() {
    const auto seed = static_cast<uint32_t>(settings_.seed * 2654435761u + positives_[0] + 1);
    problem_.start(std::ssize(support_) + 2, settings_.l1, seed);
    add_rows(positives_, 1, settings_.cost * (1 + 2 / std::sqrt(positives_.size())));
  }

  // Calls visit(row, features, values) for each of the rows, having asked for its memory early.
  template <class Visit>
  void for_each_row(Rows rows, const Visit& visit) const {
    const auto n = std::ssize(rows);
    for (int64_t i = -8; i < n; ++i) {
      if (i + 8 < n) prefetch(X_.indptr + rows[i + 8]);
      if (i + 3 >= 0 && i + 3 < n) {
        const int64_t begin = X_.begin(rows[i + 3]);
        for (int64_t at = begin, end = std::min(X_.end(rows[i + 3]), begin + 192); at < end;
             at += 16) {
          prefetch(X_.indices + at);
          prefetch(X_.data + at);
        }
      }
      if (i < 0) continue;
      const int64_t begin = X_.begin(rows[i]);
      visit(rows[i], std::span(X_.indices + begin, X_.length(rows[i])), X_.data + begin);
    }
  }

  // Adds `factor` times the rows to the tallies, and lists each feature when it is first met.
  void tally(Rows rows, float factor) {
    Tally* tallies = tallies_.data();
    int32_t* next = tallied_.data() + n_tallied_;
    for_each_row(rows, [&](int32_t row, std::span<const int32_t> features, const float* values) {
      const float weight = factor * row_weight(row);
      for (const int32_t id : features) prefetch(tallies + id);
      for (size_t at = 0; at < features.size(); ++at) {
        const int32_t id = features[at];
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
    const uint32_t bucket = feature.id & kFilterMask;
    support_.push_back(feature);
    if (filter_[bucket]) support_.back().before = last_in_[bucket];
    filter_[bucket] = 1;
    last_in_[bucket] = static_cast<uint16_t>(support_.size() - 1);
    prefetch(columns_.indptr + feature.id);
  }

  // Keeps the features that stand out most in the positives.
  void screen() {
    double entries = kTiny, squares = 0;
    for (const int32_t row : positives_) {
      const auto length = static_cast<double>(X_.length(row));
      entries += length;
      squares += length * length;
    }
    // The mean is weighted by length, so that a label's name among its documents hardly counts.
    breadth_ = std::clamp(squares / entries / kLongRow, 1.0, kMostBreadth);
    gain_ = static_cast<float>(std::pow(breadth_, kLongGain));
    quota_ = settings_.support * (0.5 + std::sqrt(positives_.size())) * breadth_ *
             (common_ ? kCommonSupport : 1);

    tally(positives_, 1);
    const auto total = static_cast<float>(weight_of(positives_));
    scores_.resize(n_tallied_);
    for (int64_t i = 0; i < n_tallied_; ++i) {
      const Tally& tally = tallies_[tallied_[i]];
      const float excess = std::copysign(1.0f, tally.sum) * (tally.sum - total * tally.mean);
      scores_[i] = tally.sum == 0 ? 0 : excess * tally.discount;
    }
    // Features that are more particular to the label are stretched a little, which lightens their
    // penalty. The positives' mean keeps its length.
    double plain = kTiny, stretched = kTiny;
    for_each_largest(scores_, whole_quota(quota_), 0, [&](int64_t i) {
      const Tally& tally = tallies_[tallied_[i]];
      const float excess = scores_[i] / tally.discount;
      const float stretch = std::sqrt(tally.discount * std::sqrt(std::sqrt(excess)));
      plain += excess * excess;
      stretched += excess * excess * stretch * stretch;
      keep({tallied_[i], std::copysign(stretch, tally.sum), scores_[i] * tally.discount});
    });
    const float factor = gain_ * static_cast<float>(std::sqrt(plain / stretched));
    for (Feature& feature : support_) feature.scale *= factor;
  }

  // Also keeps up to `quota` features that count against the label: those stronger in `negatives`
  // than in the positives, by over `errors` standard errors. It clears the tallies.
  void contrast(Rows negatives, double quota, float errors) {
    if (!negatives.empty()) {
      tally(negatives, static_cast<float>(-weight_of(positives_) / weight_of(negatives)));
      for (const Feature& feature : support_) tallies_[feature.id].sum = 0;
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

  // Chooses the rows not yet taken that score highest, and above `floor`, on the columns' heads.
  // Leaves every row that it met in met_, with its score in scores_.
  void find_negatives(double depth, double wanted, float floor) {
    // Weak features lift few rows, and with many rows their long columns would be most of the work.
    // So one whose force is well under the typical is read less deeply, in proportion.
    const auto force = [](const Feature& f) -> double { return f.pull * std::abs(f.scale); };
    double sum = kTiny, squares = kTiny;
    for (const Feature& feature : support_) {
      sum += force(feature);
      squares += force(feature) * force(feature);
    }
    const double per_force = 1.2 * sum / squares;
    heads_.clear();
    int64_t entries = 0;
    for (const Feature& feature : support_) {
      if (feature.pull == 0) continue;
      const auto reach =
          1 + static_cast<int64_t>(depth * std::min(1.0, force(feature) * per_force));
      const int64_t begin = columns_.begin(feature.id);
      const int64_t count = std::min(columns_.length(feature.id), reach);
      heads_.push_back({begin, begin + count, feature.scale * feature.pull});
      entries += count;
    }
    // Where the heads hold more entries than there are rows, it is cheaper not to list the rows.
    const bool listed = entries < X_.rows;
    met_.resize(listed ? entries : X_.rows);
    if (!listed) std::iota(met_.begin(), met_.end(), 0);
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
    for (const int32_t row : taken_) margins[row] = 0;
    // A row that comes again finds its margin cleared, and scores nothing.
    scores_.resize(met_.size());
    for (size_t i = 0; i < met_.size(); ++i) scores_[i] = std::exchange(margins[met_[i]], 0.0f);
    chosen_.clear();
    for_each_largest(scores_, static_cast<int64_t>(std::ceil(wanted)), floor,
                     [&](int64_t i) { chosen_.push_back(met_[i]); });
  }

  // Copies the rows' entries on the support into the small problem, by the shorter way.
  void add_rows(Rows rows, float sign, double cost) {
    const auto close = [&](int32_t row, Entry* first, Entry* last) {
      if (common_) {
        *last++ = {static_cast<int32_t>(support_.size()), sign * kInterceptFeature};
        *last++ = {static_cast<int32_t>(support_.size()) + 1, -sign * kInterceptFeature};
      }
      problem_.close_row(last - first, 1 - sign * intercept_, cost * row_weight(row));
    };
    if (columns_are_shorter(rows)) {
      collect_from_columns(rows, sign);
      for (size_t i = 0; i < rows.size(); ++i) {
        Entry* first = problem_.open_row(std::ssize(collected_[i]) + 2);
        close(rows[i], first, std::ranges::copy(collected_[i], first).out);
        collected_[i].clear();
      }
      return;
    }
    for_each_row(rows, [&](int32_t row, std::span<const int32_t> features, const float* values) {
      Entry *first = problem_.open_row(std::ssize(features) + 2), *last = first;
      for_each_passing(
          std::ssize(features), [&](int64_t at) { return filter_[features[at] & kFilterMask]; },
          [&](int64_t at) {
            int32_t slot = last_in_[features[at] & kFilterMask];
            while (slot >= 0 && support_[slot].id != features[at]) slot = support_[slot].before;
            if (slot >= 0) *last++ = {slot, sign * support_[slot].scale * values[at]};
          });
      close(row, first, last);
    });
  }

  bool columns_are_shorter(Rows rows) const {
    if (breadth_ == 1) return false;
    int64_t across = 0, down = 0;
    for (const int32_t row : rows) across += X_.length(row);
    for (const Feature& feature : support_) down += columns_.length(feature.id);
    return 3 * down < 2 * across;
  }

  void collect_from_columns(Rows rows, float sign) {
    if (collected_.size() < rows.size()) collected_.resize(rows.size());
    for (size_t i = 0; i < rows.size(); ++i) place_of_[rows[i]] = static_cast<int32_t>(i + 1);
    for (int32_t slot = 0; slot < std::ssize(support_); ++slot) {
      const Feature& feature = support_[slot];
      const int32_t* ids = columns_.indices + columns_.begin(feature.id);
      const float* values = columns_.data + columns_.begin(feature.id);
      for_each_passing(
          columns_.length(feature.id), [&](int64_t at) { return place_of_[ids[at]] != 0; },
          [&](int64_t at) {
            collected_[place_of_[ids[at]] - 1].push_back({slot, sign * feature.scale * values[at]});
          });
    }
    for (const int32_t row : rows) place_of_[row] = 0;
  }

  const CsrView X_, columns_;
  const std::span<const float> row_weights_;
  const ScreenedSettings& settings_;

  // The label in hand.
  Rows positives_;
  bool common_ = false;
  double quota_ = 0;    // of features
  double breadth_ = 1;  // above 1 for long rows, as is gain_
  float gain_ = 1, intercept_ = kIntercept;
  std::vector<Feature> support_;
  SmallProblem problem_;

  // By feature.
  std::vector<Tally> tallies_;
  std::vector<int32_t> tallied_;
  int64_t n_tallied_ = 0;
  std::array<uint8_t, kFilterMask + 1> filter_{};
  std::array<uint16_t, kFilterMask + 1> last_in_{};

  // By row.
  std::vector<float> margins_;
  std::vector<int32_t> place_of_;  // from 1, among the rows being added

  std::vector<int32_t> met_, chosen_, hardest_, taken_;
  std::vector<float> scores_;
  std::vector<Head> heads_;
  std::vector<std::vector<Entry>> collected_;
};

}  // namespace

ScreenedFit fit_screened(const CsrView& X, const CsrView& positives,
                         std::span<const float> row_weights, const ScreenedSettings& settings,
                         const Runner& runner) {
  const Columns columns(X, row_weights, settings.depth, runner);
  // Runs of labels with about equal work, so that threads finish together and Ctrl-C is seen.
  std::vector<int64_t> starts{0};
  const int64_t run_size = std::clamp<int64_t>(positives.nnz() / 64, 1, 500);
  for (int64_t label = 1; label <= positives.rows; ++label) {
    const int64_t size = positives.indptr[label] - positives.indptr[starts.back()];
    if (size >= run_size || label == positives.rows) starts.push_back(label);
  }
  std::vector<Csr> parts(starts.size() - 1);
  std::vector<float> intercepts(positives.rows);
  std::vector<std::unique_ptr<LabelSolver>> solvers(runner.threads);
  std::vector<int64_t> largest_first(parts.size());
  std::iota(largest_first.begin(), largest_first.end(), 0);
  const auto size = [&](int64_t part) {
    return positives.indptr[starts[part + 1]] - positives.indptr[starts[part]];
  };
  std::sort(largest_first.begin(), largest_first.end(),
            [&](int64_t a, int64_t b) { return size(a) > size(b); });
  parallel_for(runner, std::ssize(parts), 1, [&](int64_t turn, int64_t, int thread) {
    const int64_t part = largest_first[turn];
    auto& solver = solvers[thread];
    if (!solver) solver = std::make_unique<LabelSolver>(X, columns, row_weights, settings);
    for (int64_t label = starts[part]; label < starts[part + 1]; ++label) {
      const std::span rows(positives.indices + positives.begin(label), positives.length(label));
      intercepts[label] = solver->fit(rows, parts[part]);
    }
  });
  return {stack(parts, X.cols), std::move(intercepts)};
}

}  // namespace lxc
