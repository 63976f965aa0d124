// With the intercept held below -1, a negative row costs nothing unless it resembles the
// positives. So each label searches the heads of its features' columns for such rows, and solves
// the small problem that they make. The work for a label does not grow with the number of rows.
#include "screened.hpp"

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>
#include <memory>
#include <numeric>
#include <random>
#include <utility>

#include "prefetch.hpp"

namespace lxc {
namespace {

#define K(i) static_cast<float>(settings_.knobs[i])

struct Entry {
  int32_t id;
  float value;
  // Larger values sort first.
  bool operator<(const Entry& other) const {
    return value > other.value || (value == other.value && id < other.id);
  }
};

void keep_largest(std::vector<Entry>& entries, int64_t count) {
  if (std::ssize(entries) <= count) return;
  std::nth_element(entries.begin(), entries.begin() + count, entries.end());
  entries.resize(count);
}

// Orders a column by falling magnitude, to within 4%. Near-equal entries are interleaved, as real
// files are sorted and a column's head should not come from one end of the file.
void order_by_magnitude(int32_t* rows, float* values, int64_t count, std::vector<Entry>& copy) {
  constexpr int kLevels = 160;
  const auto level = [](float value) {
    const int below_one = 127 * 16 - (std::bit_cast<int32_t>(std::abs(value)) >> 19);
    return std::clamp(below_one, 0, kLevels - 1);
  };
  std::array<int64_t, kLevels + 1> next{};
  copy.resize(count);
  for (int64_t i = 0; i < count; ++i) {
    copy[i] = {rows[i], values[i]};
    ++next[level(values[i]) + 1];
  }
  std::partial_sum(next.begin(), next.end(), next.begin());
  const int64_t stride = 1 + count / 64;
  for (int64_t start = 0; start < stride; ++start) {
    for (int64_t i = start; i < count; i += stride) {
      const int64_t to = next[level(copy[i].value)]++;
      rows[to] = copy[i].id;
      values[to] = copy[i].value;
    }
  }
}

// X by feature, shared by all labels.
struct Columns {
  struct Summary {
    float mean, discount;
  };
  Csr entries;
  std::vector<Summary> summaries;

  Columns(const CsrView& X, std::span<const float> weights, double depth, const Runner& runner)
      : entries(transpose(X, runner)), summaries(X.cols) {
    const double total =
        weights.empty() ? X.rows : std::accumulate(weights.begin(), weights.end(), 0.0);
    parallel_for(runner, X.cols, 1 + X.cols / 256, [&](int64_t begin, int64_t end, int) {
      std::vector<Entry> copy;
      for (int64_t feature = begin; feature < end; ++feature) {
        int32_t* rows = entries.indices.data() + entries.indptr[feature];
        float* values = entries.data.data() + entries.indptr[feature];
        const int64_t count = entries.indptr[feature + 1] - entries.indptr[feature];
        double sum = 0, mass = 0;
        for (int64_t i = 0; i < count; ++i) {
          const float value = values[i] * (weights.empty() ? 1 : weights[rows[i]]);
          sum += value;
          mass += std::abs(value);
        }
        summaries[feature] = {static_cast<float>(sum / total),
                              static_cast<float>(1 / std::sqrt(std::sqrt(1 + mass)))};
        if (count > depth) order_by_magnitude(rows, values, count, copy);
      }
    });
  }
};

// One thread's solver. Arrays over all rows or features are zero between labels.
class LabelSolver {
 public:
  LabelSolver(const CsrView& X, const Columns& columns, std::span<const float> row_weights,
              const ScreenedSettings& settings)
      : X_(X),
        columns_(columns),
        row_weights_(row_weights),
        settings_(settings),
        sums_(X.cols),
        slot_of_(X.cols),
        margins_(X.rows),
        taken_(X.rows) {}

  // Appends the label's weights to `out` as a row, and returns its intercept.
  float fit(std::span<const int32_t> positives, Csr& out) {
    const auto n = static_cast<double>(positives.size());
    float intercept = K(0);
    if (n > 0) {
      random_.seed(static_cast<uint32_t>(settings_.seed * 2654435761u + positives[0] + 1));
      // Only a common label needs its intercept fitted, and that takes every row.
      common_ = K(1) * n >= static_cast<double>(X_.rows);
      screen(positives);
      add_rows(positives, 1, settings_.cost * (1 + K(2) / std::sqrt(n)));
      if (common_) {
        chosen_.clear();
        for (int32_t row = 0; row < X_.rows; ++row) {
          if (!taken_[row]) chosen_.push_back(row);
        }
        add_rows(chosen_, -1, settings_.cost);
        solve(2 * settings_.epochs);
      } else {
        for (int round = 0; round < (n >= K(3) ? 2 : 1); ++round) {
          find_negatives(n, round == 0 ? 0 : K(4));
          add_rows(chosen_, -1, settings_.cost);
          solve(settings_.epochs);
          for (size_t slot = 0; slot < support_.size(); ++slot) support_[slot].pull = weight(slot);
        }
      }
      for (size_t slot = 0; slot < support_.size(); ++slot) {
        if (weight(slot) > 0) out.push(support_[slot].id, support_[slot].sign * weight(slot) / 2);
      }
      if (common_) intercept += weight(support_.size());
      reset();
    }
    out.end_row();
    return (intercept + 1) / 2;
  }

 private:
  static constexpr uint32_t kFilterMask = (1 << 14) - 1;

  struct Feature {
    int32_t id;
    float sign;  // that its weight must have
    float pull;  // its weight in the search for negatives
  };
  // A row of the small problem, with its dual variable.
  struct Row {
    int64_t begin;
    int32_t count, id;
    float sign, margin, softness, step, alpha;
  };

  float row_weight(int32_t row) const { return row_weights_.empty() ? 1 : row_weights_[row]; }
  float weight(size_t slot) const { return std::max(shifted_[slot], 0.0f); }

  // Keeps the features that stand out most in the positives.
  void screen(std::span<const int32_t> positives) {
    size_t seen = 0;
    float total = 0;
    for (const int32_t row : positives) {
      const float weight = row_weight(row);
      total += weight;
      if (ids_.size() < seen + X_.length(row) + 1) ids_.resize(2 * (seen + X_.length(row) + 1));
      for (int64_t at = X_.begin(row), end = X_.end(row); at < end; ++at) {
        float& sum = sums_[X_.indices[at]];
        ids_[seen] = X_.indices[at];
        seen += sum == 0;
        sum += weight * X_.data[at];
      }
    }
    ranked_.clear();
    for (const int32_t id : std::span(ids_.data(), seen)) {
      const float sum = std::exchange(sums_[id], 0.0f);
      const auto [mean, discount] = columns_.summaries[id];
      const float excess = sum > 0 ? sum - total * mean : total * mean - sum;
      // The complement of an id marks a feature that is negative in the positives.
      if (sum != 0 && excess > 0) ranked_.push_back({sum > 0 ? id : ~id, excess * discount});
    }
    const double size = settings_.support * (K(7) + std::sqrt(positives.size()));
    keep_largest(ranked_, static_cast<int64_t>(std::clamp(size, 1.0, 65000.0)));
    for (const Entry& entry : ranked_) {
      const int32_t id = entry.id < 0 ? ~entry.id : entry.id;
      support_.push_back({id, entry.id < 0 ? -1.0f : 1.0f,
                          entry.value * std::pow(columns_.summaries[id].discount, K(5))});
    }
    std::sort(support_.begin(), support_.end(), [](auto& a, auto& b) { return a.id < b.id; });
    for (size_t slot = 0; slot < support_.size(); ++slot) {
      slot_of_[support_[slot].id] = static_cast<uint16_t>(slot + 1);
      filter_[support_[slot].id & kFilterMask] = 1;
    }
    shifted_.assign(support_.size() + 1, static_cast<float>(-settings_.l1));
  }

  // Chooses the rows not yet taken that score highest, and above `floor`, on the columns' heads.
  void find_negatives(double n, float floor) {
    const CsrView columns = columns_.entries.view();
    const auto depth = static_cast<int64_t>(1 + settings_.depth * std::pow(n, K(8)));
    size_t seen = 0;
    for (const Feature& feature : support_) {
      prefetch(columns.indices + columns.begin(feature.id));
      prefetch(columns.data + columns.begin(feature.id));
    }
    for (const Feature& feature : support_) {
      if (feature.pull == 0) continue;
      const float pull = feature.sign * feature.pull;
      const int64_t begin = columns.begin(feature.id);
      const int64_t count = std::min(columns.length(feature.id), depth);
      if (ids_.size() < seen + count + 1) ids_.resize(2 * (seen + count + 1));
      int32_t* ids = ids_.data();
      float* margins = margins_.data();
      for (int64_t at = begin; at < begin + count; ++at) {
        const int32_t row = columns.indices[at];
        const float before = margins[row];
        ids[seen] = row;
        seen += before == 0;
        margins[row] = before + pull * columns.data[at];
      }
    }
    // A histogram over the floats' leading bits finds the cut in one pass.
    const auto level = [](float margin) { return std::bit_cast<uint32_t>(margin) >> 20; };
    for (const Row& row : rows_) margins_[row.id] = 0;
    if (scores_.size() < seen) scores_.resize(2 * seen);
    uint32_t top = 0;
    for (size_t i = 0; i < seen; ++i) {
      const float margin = std::exchange(margins_[ids_[i]], 0.0f);
      scores_[i] = static_cast<uint16_t>(margin > floor ? level(margin) : 0);
      top = std::max<uint32_t>(top, scores_[i]);
    }
    std::array<int32_t, 128> counts{};
    for (size_t i = 0; i < seen; ++i) ++counts[std::min<uint32_t>(top - scores_[i], 127)];
    const auto wanted = static_cast<int64_t>(settings_.negatives * (K(6) + n));
    uint32_t cut = 0;
    int64_t spare = wanted;
    while (cut < 126 && cut + 1 < top && counts[cut] < spare) spare -= counts[cut++];
    chosen_.clear();
    for (size_t i = 0; top > 0 && i < seen; ++i) {
      const uint32_t gap = top - scores_[i];
      if (gap <= cut && (gap < cut || spare-- > 0)) chosen_.push_back(ids_[i]);
    }
  }

  // Copies the rows' entries on the support into the small problem.
  void add_rows(std::span<const int32_t> ids, float sign, double cost) {
    for (size_t i = 0; i < ids.size(); ++i) {
      if (i + 8 < ids.size()) prefetch(X_.indptr + ids[i + 8]);
      if (i + 3 < ids.size()) {
        const int64_t begin = X_.begin(ids[i + 3]), end = std::min(X_.end(ids[i + 3]), begin + 192);
        for (int64_t at = begin; at < end; at += 16) {
          prefetch(X_.indices + at);
          prefetch(X_.data + at);
        }
      }
      const int32_t id = ids[i];
      const auto length = static_cast<int32_t>(X_.length(id));
      const int32_t* features = X_.indices + X_.begin(id);
      const float* values = X_.data + X_.begin(id);
      if (std::ssize(entries_) < used_ + length + 1) entries_.resize(2 * (used_ + length + 1));
      Entry* out = entries_.data() + used_;
      // The filter fits the first-level cache, which slot_of_ does not.
      int64_t hits = 0;
#pragma GCC unroll 4
      for (int32_t at = 0; at < length; ++at) {
        out[hits].id = at;
        hits += filter_[features[at] & kFilterMask];
      }
      int32_t count = 0;
      float squares = 0;
      for (int64_t hit = 0; hit < hits; ++hit) {
        const int32_t at = out[hit].id, slot = slot_of_[features[at]] - 1;
        if (slot < 0) continue;
        out[count++] = {slot, sign * support_[slot].sign * values[at]};
        squares += values[at] * values[at];
      }
      if (common_) {
        out[count++] = {static_cast<int32_t>(support_.size()), sign};
        squares += 1;
      }
      const auto softness = static_cast<float>(0.5 / (cost * row_weight(id)));
      rows_.push_back(
          {used_, count, id, sign, 1 - sign * K(0), softness, 1 / (squares + softness), 0});
      used_ += count;
      taken_[id] = 1;
    }
  }

  // Dual coordinate ascent. shifted_ is the dual's sum of rows less the L1 penalty, and its
  // positive part is the weights.
  void solve(int epochs) {
    active_.resize(rows_.size());
    std::iota(active_.begin(), active_.end(), 0);
    float* shifted = shifted_.data();
    for (int epoch = 0; epoch < epochs; ++epoch) {
      for (size_t i = active_.size(); i > 1; --i) {
        std::swap(active_[i - 1], active_[(uint64_t{random_()} * i) >> 31]);
      }
      size_t kept = 0;
      for (const int32_t index : active_) {
        Row& row = rows_[index];
        const std::span entries(entries_.data() + row.begin, row.count);
        float product = 0;
        for (const Entry& entry : entries) {
          const float sum = shifted[entry.id];
          product += entry.value * (sum + std::abs(sum));
        }
        const float slack = row.margin - product / 2 - row.alpha * row.softness;
        const float change = std::max(slack * row.step, -row.alpha);
        if (change != 0) {
          row.alpha += change;
          for (const Entry& entry : entries) shifted[entry.id] += change * entry.value;
        }
        // A row that is well clear of the margin once the weights have formed stays clear.
        active_[kept] = index;
        kept += epoch == 0 || row.alpha > 0 || slack > K(9);
      }
      active_.resize(kept);
    }
  }

  void reset() {
    for (const Feature& feature : support_) {
      slot_of_[feature.id] = 0;
      filter_[feature.id & kFilterMask] = 0;
    }
    for (const Row& row : rows_) taken_[row.id] = 0;
    support_.clear();
    rows_.clear();
    used_ = 0;
  }

  const CsrView X_;
  const Columns& columns_;
  const std::span<const float> row_weights_;
  const ScreenedSettings& settings_;
  std::minstd_rand random_;
  bool common_ = false;

  std::vector<float> sums_;
  std::vector<uint16_t> slot_of_;
  std::array<uint8_t, kFilterMask + 1> filter_{};
  std::vector<float> margins_;
  std::vector<uint8_t> taken_;

  std::vector<int32_t> ids_, chosen_, active_;
  std::vector<uint16_t> scores_;
  std::vector<Entry> ranked_;
  std::vector<Feature> support_;
  std::vector<Row> rows_;
  std::vector<Entry> entries_;  // slot and signed value
  int64_t used_ = 0;
  std::vector<float> shifted_;  // one for each slot, then the intercept's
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
  parallel_for(runner, std::ssize(parts), 1, [&](int64_t part, int64_t, int thread) {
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
