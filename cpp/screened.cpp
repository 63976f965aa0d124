// With the intercept held below -1, a negative row costs nothing unless it resembles the
// positives. So each label searches the heads of its features' columns for such rows, and solves
// the small problem that they make. The work for a label grows far slower than the data does.
// Labels so frequent that searching would not pay read every row, sixteen labels at a time.
#include "screened.hpp"

#include <algorithm>
#include <cmath>
#include <functional>
#include <memory>
#include <numeric>
#include <tuple>
#include <utility>

#include "screened_lanes.hpp"
#include "screened_problem.hpp"
#include "screened_search.hpp"
#include "screened_support.hpp"

namespace lxc {
namespace {

// A negative row is inside the margin once its features add up to more than kReach.
constexpr float kIntercept = -1.25f, kReach = -1 - kIntercept;

// A search that finds under this share of what it wants is the last.
constexpr double kNearlyFull = 0.9;
constexpr int kMostSearches = 7;
// The first search has only a guess at the weights, so it does this share of the work of the
// others.
constexpr double kFirstSearch = 0.4;
// With so few positives the guess is good, and one whole search is enough.
constexpr int64_t kSearchOnce = 2;
// More positives need less depth for each: it falls as this power of their number.
// From kDeepEnough it also falls as their root.
constexpr double kDepthDecay = 0.2, kDeepEnough = 256;
// Likewise the negatives for each positive fall, from kManyPositives on.
constexpr double kNegativesDecay = 0.15, kManyPositives = 64;

// Beyond this many entries of X, many more rows resemble a label's own than a search would reach.
// The depth's power then rises with the logarithm of the excess, and the negatives as a power of
// it.
constexpr double kVast = 1e7, kDepthGrowth = 0.15, kNegativesGrowth = 0.3;

// Fewer positives cannot show that a feature is missing from them.
constexpr int64_t kFewestToContrast = 12;
// They are compared with this many of the hardest negatives, times the root of their number.
constexpr double kContrastRows = 8;
// Standard errors by which a feature must be commoner in those negatives to count against the
// label.
constexpr float kContrastErrors = 2;

// A label on one row in this many is common. Such labels are few, so they get every row, an
// intercept, and more features of either sign.
constexpr int64_t kCommon = 16;
constexpr double kCommonSupport = 3;
// Where one cell of X in kCrowded is filled, rows resemble each other and searches run long. There,
// every row is cheaper even for a label on one row in kFrequent.
constexpr int64_t kCrowded = 200, kFrequent = 160;
// Passes over every row, for each of the epochs in the settings.
constexpr double kCommonEpochs = 3, kFrequentEpochs = 1.5;

// Rows of more entries than this spread their evidence thinly. The support and the search's depth
// then grow with their length, up to a limit, and the features' values as a power of that.
constexpr double kLongRow = 600, kMostBreadth = 8, kLongGain = 0.3;

// The squared worth that a weight needs grows as this power of the label's rows. It falls where
// those are longer than ordinary, as each of their many features then adds little.
constexpr double kWorthDecay = 0.2, kOrdinaryRow = 100;
// Every row with a feature reads all its weights, so on one row in kToll that need is doubled.
// Small data gives quick models anyway, so shares are taken as if it had kFewRows more.
constexpr double kToll = 100, kFewRows = 10000;

bool is_common(int64_t n, int64_t rows) { return kCommon * n >= rows; }

bool is_frequent(int64_t n, const CsrView& X) {
  const bool crowded = kCrowded * X.nnz() >= X.rows * X.cols;
  return n > 0 &&
         (is_common(n, X.rows) || (crowded && n >= kFewestToContrast && kFrequent * n >= X.rows));
}

// One thread's solver. It appends each label's weights to a matrix as a row, and its outputs aim at
// 0 and 1 where the problems' aim at -1 and 1.
class LabelSolver {
 public:
  LabelSolver(const Examples& examples, const Columns& columns, const ScreenedSettings& settings)
      : examples_(examples),
        X_(examples.X),
        columns_(columns.entries.view()),
        settings_(settings),
        vastness_(std::max(1.0, static_cast<double>(X_.nnz()) / kVast)),
        support_(examples, columns),
        search_(columns_),
        lanes_(examples),
        place_of_(X_.rows) {}

  // Fits a label on the rows that searches find, and returns its intercept.
  float fit_rare(Rows positives, Csr& out) {
    if (!positives.empty()) {
      screen(positives);
      fit_on_hard_rows(positives);
      for (size_t slot = 0; slot < support_.features.size(); ++slot) {
        push(support_.features[slot], problem_.weight(slot), out);
      }
    }
    out.end_row();
    return (kIntercept + 1) / 2;
  }

  // Screens a label for the next call of `fit_frequent`.
  void queue_frequent(Rows positives) {
    screen(positives);
    const bool common = is_common(std::ssize(positives), X_.rows);
    float intercept = kIntercept;
    if (common) {
      // The fitted part is shrunk, so it starts from a guess that runs up to 1 for a constant
      // label.
      const double own = examples_.weight_of(positives);
      const double share = own / (own + examples_.weight_of(others_));
      intercept += static_cast<float>((1 - kIntercept) * share * share);
    }
    const auto epochs =
        static_cast<int>(std::ceil(settings_.epochs * (common ? kCommonEpochs : kFrequentEpochs)));
    queued_.push_back({positives, support_.features, static_cast<float>(positive_cost(positives)),
                       intercept, common, epochs});
  }

  // Fits the queued labels on every row. store(i) gives the matrix and the intercept of the ith.
  template <class Store>
  void fit_frequent(const Store& store) {
    lanes_.solve(queued_, settings_.cost, settings_.l1, settings_.seed);
    for (int lane = 0; lane < std::ssize(queued_); ++lane) {
      auto [out, intercept] = store(lane);
      for (const Feature& feature : queued_[lane].features)
        push(feature, lanes_.weight(lane, feature.id), out);
      out.end_row();
      intercept = (queued_[lane].intercept + lanes_.intercept_change(lane) + 1) / 2;
    }
    queued_.clear();
  }

 private:
  using Entry = SmallProblem::Entry;

  static void push(const Feature& feature, float weight, Csr& out) {
    if (weight > 0) out.push(feature.id, feature.scale * weight / 2);
  }

  double positive_cost(Rows positives) const {
    return settings_.cost * (1 + 2 / std::sqrt(positives.size()));
  }

  // Chooses the label's features. That takes the first search, unless the label is common.
  void screen(Rows positives) {
    double entries = kTiny, squares = 0;
    for (const int32_t row : positives) {
      const auto length = static_cast<double>(X_.length(row));
      entries += length;
      squares += length * length;
    }
    // The mean is weighted by length, so that a label's name among its documents hardly counts.
    row_length_ = squares / entries;
    breadth_ = std::clamp(row_length_ / kLongRow, 1.0, kMostBreadth);
    const auto gain = static_cast<float>(std::pow(breadth_, kLongGain));
    const auto n = std::ssize(positives);
    const double quota = settings_.support * (0.5 + std::sqrt(n)) * breadth_;
    if (is_common(n, X_.rows)) {
      others_.resize(X_.rows);
      std::iota(others_.begin(), others_.end(), 0);
      for (const int32_t row : positives) others_[row] = -1;
      std::erase(others_, -1);
      support_.screen(positives, kCommonSupport * quota, gain);
      support_.contrast(others_, kCommonSupport * quota, 0);
      return;
    }
    support_.screen(positives, quota, gain);
    const double sample = std::min<double>(n, kContrastRows * std::sqrt(n));
    const double most = std::max(sample, first_effort(n) * negatives(n));
    search_.run(support_.features, first_effort(n) * depth(n), positives, most, 0);
    support_.contrast(n >= kFewestToContrast ? search_.best(sample) : Rows(), quota / 2,
                      kContrastErrors);
  }

  static double first_effort(int64_t n) { return n <= kSearchOnce ? 1 : kFirstSearch; }

  double negatives(int64_t n) const {
    return 1 + settings_.negatives * (5 + n * std::pow(vastness_, kNegativesGrowth)) *
                   std::pow(1 + n / kManyPositives, -kNegativesDecay);
  }

  double depth(int64_t n) const {
    const double power = kDepthGrowth * std::log(vastness_) - kDepthDecay;
    const double decay = std::sqrt(1 + n / (kDeepEnough * vastness_ * vastness_));
    return 1 + settings_.depth * (6 + n) * std::pow(1 + n / 8.0, power) / decay * breadth_;
  }

  // Searches again for as long as a search comes back nearly full.
  void fit_on_hard_rows(Rows positives) {
    const auto n = std::ssize(positives);
    const double wanted = negatives(n);
    const auto seed = static_cast<uint32_t>(settings_.seed * 2654435761u + positives[0] + 1);
    problem_.start(std::ssize(support_.features), settings_.l1, seed);
    add_rows(positives, 1, positive_cost(positives));
    taken_.assign(positives.begin(), positives.end());
    Rows found = search_.best(first_effort(n) * wanted);
    for (int search = 1;; ++search) {
      add_rows(found, -1, settings_.cost);
      const bool found_few = search > 1 && found.size() < kNearlyFull * wanted;
      if (n <= kSearchOnce || found_few || search == kMostSearches) break;
      // Rough weights are enough to steer the next search.
      problem_.solve((settings_.epochs + 1) / 2);
      for (size_t slot = 0; slot < support_.features.size(); ++slot) {
        support_.features[slot].pull = problem_.weight(slot);
      }
      taken_.insert(taken_.end(), found.begin(), found.end());
      search_.run(support_.features, depth(n), taken_, wanted, kReach);
      found = search_.best(wanted);
    }
    problem_.solve(settings_.epochs);
    drop_slight_weights(positives);
    problem_.solve(settings_.epochs);  // in which the other weights make up for those
  }

  // A weight is worth its size times the root of its feature's sum over the positives.
  void drop_slight_weights(Rows positives) {
    const auto least = static_cast<float>(settings_.cutoff * settings_.cutoff *
                                          std::pow(examples_.weight_of(positives), kWorthDecay) *
                                          std::min(1.0, kOrdinaryRow / row_length_));
    const auto toll = static_cast<float>(kToll / (X_.rows + kFewRows));
    for (size_t slot = 0; slot < support_.features.size(); ++slot) {
      const Feature& feature = support_.features[slot];
      const float weight = problem_.weight(slot) * feature.scale;
      const auto rows = static_cast<float>(columns_.length(feature.id));
      if (weight * weight * feature.mass < least * (1 + toll * rows)) problem_.drop(slot);
    }
  }

  // Copies the rows' entries on the support into the small problem, by the shorter way.
  void add_rows(Rows rows, float sign, double cost) {
    const auto close = [&](int32_t row, int64_t count) {
      problem_.close_row(count, 1 - sign * kIntercept, cost * examples_.weight(row));
    };
    if (columns_are_shorter(rows)) {
      collect_from_columns(rows, sign);
      for (size_t i = 0; i < rows.size(); ++i) {
        std::ranges::copy(collected_[i], problem_.open_row(std::ssize(collected_[i])));
        close(rows[i], std::ssize(collected_[i]));
        collected_[i].clear();
      }
      return;
    }
    examples_.for_each_row(rows,
                           [&](int32_t row, std::span<const int32_t> ids, const float* values) {
                             Entry *first = problem_.open_row(std::ssize(ids)), *last = first;
                             support_.for_each_entry(ids, values, [&](int32_t slot, float value) {
                               *last++ = {slot, sign * support_.features[slot].scale * value};
                             });
                             close(row, last - first);
                           });
  }

  bool columns_are_shorter(Rows rows) const {
    if (breadth_ == 1) return false;
    int64_t across = 0, down = 0;
    for (const int32_t row : rows) across += X_.length(row);
    for (const Feature& feature : support_.features) down += columns_.length(feature.id);
    return 3 * down < 2 * across;
  }

  void collect_from_columns(Rows rows, float sign) {
    if (collected_.size() < rows.size()) collected_.resize(rows.size());
    for (size_t i = 0; i < rows.size(); ++i) place_of_[rows[i]] = static_cast<int32_t>(i + 1);
    for (int32_t slot = 0; slot < std::ssize(support_.features); ++slot) {
      const Feature& feature = support_.features[slot];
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

  const Examples& examples_;
  const CsrView X_, columns_;
  const ScreenedSettings& settings_;
  const double vastness_;  // above 1 for vast data

  Support support_;
  double row_length_ = 0;
  double breadth_ = 1;  // above 1 where the label's rows are long
  Search search_;
  SmallProblem problem_;
  LaneProblem lanes_;
  std::vector<LaneProblem::Label> queued_;

  std::vector<int32_t> others_, taken_;
  std::vector<int32_t> place_of_;  // a row's place, from 1, among those being added; else 0
  std::vector<std::vector<Entry>> collected_;
};

// The labels in runs, each of which fills one matrix. A frequent label is a run by itself.
struct Plan {
  std::vector<int64_t> starts{0};
  std::vector<int64_t> frequent, rare;  // runs, largest first

  Plan(const CsrView& X, const CsrView& positives) {
    const auto alone = [&](int64_t label) { return is_frequent(positives.length(label), X); };
    // Runs have about equal work, so that threads finish together and Ctrl-C is seen.
    const int64_t run_size = std::clamp<int64_t>(positives.nnz() / 64, 1, 500);
    for (int64_t end = 1; end <= positives.rows; ++end) {
      const bool full = positives.indptr[end] - positives.indptr[starts.back()] >= run_size;
      if (full || end == positives.rows || alone(end - 1) || alone(end)) {
        (alone(end - 1) ? frequent : rare).push_back(std::ssize(starts) - 1);
        starts.push_back(end);
      }
    }
    const auto size = [&](int64_t run) {
      return positives.indptr[starts[run + 1]] - positives.indptr[starts[run]];
    };
    std::ranges::sort(frequent, std::greater(), size);
    std::ranges::sort(rare, std::greater(), size);
  }
};

}  // namespace

ScreenedFit fit_screened(const CsrView& X, const CsrView& positives,
                         std::span<const float> row_weights, const ScreenedSettings& settings,
                         const Runner& runner) {
  const Examples examples{X, row_weights};
  const Columns columns(X, row_weights, settings.depth, runner);
  const Plan plan(X, positives);
  std::vector<Csr> runs(plan.starts.size() - 1);
  std::vector<float> intercepts(positives.rows);
  std::vector<std::unique_ptr<LabelSolver>> solvers(runner.threads);
  const auto rows_of = [&](int64_t label) {
    return Rows(positives.indices + positives.begin(label), positives.length(label));
  };
  constexpr int64_t kLanes = LaneProblem::kLanes;
  const int64_t n_frequent = std::ssize(plan.frequent),
                n_groups = (n_frequent + kLanes - 1) / kLanes;
  parallel_for(runner, n_groups + std::ssize(plan.rare), 1, [&](int64_t task, int64_t, int thread) {
    auto& solver = solvers[thread];
    if (!solver) solver = std::make_unique<LabelSolver>(examples, columns, settings);
    if (task < n_groups) {
      const auto group = std::span(plan.frequent)
                             .subspan(task * kLanes, std::min(kLanes, n_frequent - task * kLanes));
      for (const int64_t run : group) solver->queue_frequent(rows_of(plan.starts[run]));
      solver->fit_frequent([&](int lane) {
        return std::tie(runs[group[lane]], intercepts[plan.starts[group[lane]]]);
      });
      return;
    }
    const int64_t run = plan.rare[task - n_groups];
    for (int64_t label = plan.starts[run]; label < plan.starts[run + 1]; ++label) {
      intercepts[label] = solver->fit_rare(rows_of(label), runs[run]);
    }
  });
  return {stack(runs, X.cols), std::move(intercepts)};
}

}  // namespace lxc
