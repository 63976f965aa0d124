// A pair that never co-occurs has a statistic that depends on the marginals alone. So each score
// is a baseline for the label's count, plus a correction for each non-zero of Y'X.
#include "label_scores.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <utility>

#include "row_sums.hpp"

namespace lxc {
namespace {

// The features' numbers of positive rows, and how many features share each number.
struct Presence {
  explicit Presence(const CsrView& features) : rows(features.rows), counts(features.cols) {
    for (int64_t at = 0, nnz = features.nnz(); at < nnz; ++at) {
      counts[features.indices[at]] += features.data[at] > 0;
    }
    std::vector<int64_t> histogram(rows + 1);
    for (const int32_t count : counts) {
      if (count > rows) throw DataError("a row of the features repeats an index");
      ++histogram[count];
    }
    for (int64_t count = 1; count < rows; ++count) {
      if (histogram[count]) groups.emplace_back(count, static_cast<double>(histogram[count]));
    }
  }
  int64_t rows;
  std::vector<int32_t> counts;
  std::vector<std::pair<int64_t, double>> groups;
};

class G2 {
 public:
  using Sum = int32_t;

  explicit G2(const CsrView& features) : presence_(features), table_(features.rows + 1) {
    for (size_t i = 1; i < table_.size(); ++i) {
      table_[i] = 2 * static_cast<double>(i) * std::log(static_cast<double>(i));
    }
  }
  double baseline(int64_t n) const {
    const int64_t rows = presence_.rows;
    double total = 0;
    for (const auto& [a, features] : presence_.groups) {
      total += features * (term(rows - a - n) - term(rows - a) - term(rows - n) + term(rows));
    }
    return total;
  }
  auto correction(int64_t n) const {
    return [this, n](int32_t feature, int64_t both) {
      const int64_t a = presence_.counts[feature], neither = presence_.rows - a - n;
      if (a == presence_.rows) return 0.0;
      return term(both) + term(a - both) + term(n - both) + term(neither + both) - term(a) -
             term(n) - term(neither);
    };
  }

 private:
  // 2 x ln x. A negative cell means that the pair must co-occur: its correction cancels this 0.
  double term(int64_t x) const { return table_[std::clamp<int64_t>(x, 0, presence_.rows)]; }

  Presence presence_;
  std::vector<double> table_;
};

// χ² = N (N both - a n)² / (a (N - a) n (N - n)), for a feature in a rows and a label in n.
class Chi2 {
 public:
  using Sum = int32_t;

  explicit Chi2(const CsrView& features)
      : presence_(features), rows_(static_cast<double>(features.rows)) {
    for (const auto& [count, features_with_count] : presence_.groups) {
      const auto a = static_cast<double>(count);
      odds_ += features_with_count * a / (rows_ - a);
    }
  }
  double baseline(int64_t count) const {
    const auto n = static_cast<double>(count);
    return rows_ * odds_ * n / (rows_ - n);
  }
  auto correction(int64_t count) const {
    const auto n = static_cast<double>(count);
    return [this, n, scale = rows_ * rows_ / (n * (rows_ - n))](int32_t feature, double both) {
      const double a = presence_.counts[feature];
      return a == rows_ ? 0.0 : scale * both * (rows_ * both - 2 * a * n) / (a * (rows_ - a));
    };
  }

 private:
  Presence presence_;
  double rows_, odds_ = 0;
};

// Each is a function of the correlation r, with the odd powers' coefficients of its series.
struct FisherZ {
  static constexpr double kLostRows = 3;
  static constexpr std::array kSeries{1.0, 1.0 / 3, 1.0 / 5, 1.0 / 7};
  static double exact(double r) { return 0.5 * std::log((1 + r) / (1 - r)); }
};
struct StudentT {
  static constexpr double kLostRows = 2;
  static constexpr std::array kSeries{1.0, 1.0 / 2, 3.0 / 8, 5.0 / 16};
  static double exact(double r) { return r / std::sqrt(1 - r * r); }
};

// Without co-occurrence |r| = u v, where u = |mean| / deviation and v = sqrt(n / (N - n)). For
// small r the series turns the sum over features into sums of powers of u, shared by all labels.
template <class Shape>
class Correlation {
 public:
  using Sum = double;

  explicit Correlation(const CsrView& features)
      : rows_(static_cast<double>(features.rows)),
        factor_(std::sqrt(std::max(rows_ - Shape::kLostRows, 0.0))),
        columns_(features.cols) {
    std::vector<std::array<double, 2>> moments(features.cols);
    for (int64_t at = 0, nnz = features.nnz(); at < nnz; ++at) {
      const double value = features.data[at];
      moments[features.indices[at]][0] += value;
      moments[features.indices[at]][1] += value * value;
    }
    for (int64_t feature = 0; feature < features.cols; ++feature) {
      const double mean = moments[feature][0] / rows_, square = moments[feature][1] / rows_;
      const double variance = square - mean * mean;
      if (!(variance > 1e-10 * square)) continue;  // constant, but for rounding
      const double inverse = 1 / std::sqrt(variance);
      columns_[feature] = {mean * inverse, inverse};
      ratios_.push_back(std::abs(mean) * inverse);
    }
    std::sort(ratios_.begin(), ratios_.end());
    powers_.resize(ratios_.size() + 1);
    for (size_t at = 0; at < ratios_.size(); ++at) {
      double power = ratios_[at];
      for (size_t j = 0; j < kPowers; ++j, power *= ratios_[at] * ratios_[at]) {
        powers_[at + 1][j] = powers_[at][j] + power;
      }
    }
  }
  double baseline(int64_t count) const {
    const auto n = static_cast<double>(count);
    const double v = std::sqrt(n / (rows_ - n));
    const auto large = std::lower_bound(ratios_.begin(), ratios_.end(), kSmall / v);
    double total = 0, power = v;
    for (size_t j = 0; j < kPowers; ++j, power *= v * v) {
      total += Shape::kSeries[j] * power * powers_[large - ratios_.begin()][j];
    }
    for (auto u = large; u != ratios_.end(); ++u) total += magnitude(*u * v);
    return factor_ * total;
  }
  auto correction(int64_t count) const {
    const auto n = static_cast<double>(count);
    return [this, n, scale = 1 / std::sqrt(n * (rows_ - n))](int32_t feature, double sum) {
      const Column column = columns_[feature];
      const double expected = n * column.mean_over_deviation;
      return factor_ * (magnitude(scale * std::abs(sum * column.inverse_deviation - expected)) -
                        magnitude(scale * std::abs(expected)));
    };
  }

 private:
  static constexpr size_t kPowers = Shape::kSeries.size();
  static constexpr double kSmall = 0.125;    // the series is good to 8 digits below this
  static constexpr double kLargest = 0.999;  // both statistics are infinite at r = 1

  struct Column {
    double mean_over_deviation = 0, inverse_deviation = 0;
  };

  static double magnitude(double r) {
    if (r >= kSmall) return Shape::exact(std::min(r, kLargest));
    double total = 0;
    for (size_t j = kPowers; j-- > 0;) total = total * (r * r) + Shape::kSeries[j];
    return total * r;
  }

  double rows_, factor_;
  std::vector<Column> columns_;
  std::vector<double> ratios_;                       // u, rising
  std::vector<std::array<double, kPowers>> powers_;  // running sums of u, u³, u⁵, u⁷
};

template <class Test>
std::vector<double> sum_over_features(const CsrView& features, const CsrView& by_label,
                                      const Runner& runner) {
  const Test test(features);
  const auto varies = [&](int64_t count) { return count > 0 && count < features.rows; };
  std::vector<double> baselines(features.rows + 1, NAN);
  for (int64_t label = 0; label < by_label.rows; ++label) {
    const int64_t count = by_label.length(label);
    if (varies(count) && std::isnan(baselines[count])) baselines[count] = test.baseline(count);
  }
  std::vector<double> scores(by_label.rows);
  for_each_label<typename Test::Sum>(runner, by_label.rows, 2, [&](int64_t label, auto& sums) {
    const int64_t count = by_label.length(label);
    if (!varies(count)) return;
    const auto correction = test.correction(count);
    double total = baselines[count];
    sums.each(features, by_label, label,
              [&](int32_t feature, auto sum) { total += correction(feature, sum); });
    scores[label] = std::max(total, 0.0);
  });
  return scores;
}

}  // namespace

std::vector<double> label_scores(const CsrView& features, const CsrView& by_label,
                                 Statistic statistic, const Runner& runner) {
  switch (statistic) {
    case Statistic::g2:
      return sum_over_features<G2>(features, by_label, runner);
    case Statistic::chi2:
      return sum_over_features<Chi2>(features, by_label, runner);
    case Statistic::fisher_z:
      return sum_over_features<Correlation<FisherZ>>(features, by_label, runner);
    default:
      return sum_over_features<Correlation<StudentT>>(features, by_label, runner);
  }
}

}  // namespace lxc
