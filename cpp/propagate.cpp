// With y and the columns of A scaled to unit length, one label's problem and its dual are
//
//   min sum(c_j |z_j|) + alpha ||e||    subject to  A x + e = y,  x = z
//   max theta'y                         subject to  ||theta|| <= alpha,  |A_j'theta| <= c_j
//
// where c_j is one over landmark j's length. Every vector of N rows that ADMM forms lies in the
// span of A and y, so it is held as k + 1 coefficients. ADMM runs on a working set of landmarks,
// which grows until no other landmark breaks its dual constraint.
#include "propagate.hpp"

#include <Eigen/Cholesky>
#include <algorithm>
#include <atomic>
#include <cmath>
#include <numeric>

#include "row_sums.hpp"

namespace lxc {
namespace {

using Eigen::Index;
using Eigen::MatrixXd;
using Eigen::VectorXd;

constexpr double kCoupling = 0.6;    // the penalty on x = z, over rho, the one on A x + e = y
constexpr double kRelaxation = 1.6;  // over-relaxation
constexpr Index kFirstSet = 8;       // the working set then doubles at most
constexpr int kCheckEvery = 4;

// A p + q y, with its inner products A'(A p + q y) over the working set.
struct RowVector {
  VectorXd p, products;
  double q = 0;
};

class ColumnSolver {
 public:
  // `cosines` is A'A and `target` is A'y.
  ColumnSolver(const MatrixXd& cosines, const VectorXd& costs, const VectorXd& target,
               const AdmmSettings& settings)
      : cosines_(cosines), costs_(costs), target_(target), settings_(settings) {
    // The fixed point for z = 0, where e = y and theta = alpha y.
    rho_ = settings.alpha;
    t_.q = 2;
    kept_ = 0.5;
  }

  // Returns whether the stopping rule was met.
  bool solve() {
    while (grow()) {
      if (!iterate()) return false;
    }
    return true;
  }
  bool has_residual() const { return residual_ > settings_.tolerance; }

  // The non-zeros of z as (landmark, value), in order.
  std::vector<std::pair<Index, double>> solution() const {
    std::vector<std::pair<Index, double>> entries;
    for (Index at = 0; at < z_.size(); ++at) {
      if (z_[at] != 0) entries.emplace_back(set_[at], z_[at]);
    }
    std::sort(entries.begin(), entries.end());
    return entries;
  }

 private:
  // theta = dual_scale() t, and e = kept_ t.
  double dual_scale() const { return rho_ * (1 - kept_); }

  double length(const RowVector& v) const {
    return std::sqrt(std::max(v.p.dot(v.products) + v.q * (b_.dot(v.p) + v.q), 0.0));
  }

  // Adds the landmarks that most exceed their dual constraints. Returns false if none does.
  bool grow() {
    VectorXd products = t_.q * target_;
    for (Index at = 0; at < t_.p.size(); ++at) products += t_.p[at] * cosines_.col(set_[at]);
    VectorXd excess = dual_scale() * products.cwiseAbs() - (1 + settings_.tolerance) * costs_;
    excess(set_).setZero();
    std::vector<std::pair<double, Index>> worst;
    for (Index j = 0; j < excess.size(); ++j) {
      if (excess[j] > 0) worst.emplace_back(-excess[j], j);
    }
    if (worst.empty()) return false;
    std::sort(worst.begin(), worst.end());
    const Index before = std::ssize(set_);
    worst.resize(std::min<Index>(std::ssize(worst), std::max(kFirstSet, before)));
    for (const auto& entry : worst) set_.push_back(entry.second);

    const Index size = std::ssize(set_), added = size - before;
    gram_ = cosines_(set_, set_);
    b_ = target_(set_);
    c_ = costs_(set_);
    t_.products = products(set_);
    for (VectorXd* v : {&t_.p, &z_, &w_}) v->conservativeResizeLike(VectorXd::Zero(size));
    w_.tail(added) =
        c_.tail(added).cwiseProduct(t_.products.tail(added).cwiseSign()) / (rho_ * kCoupling);
    factor_.compute(gram_ + kCoupling * MatrixXd::Identity(size, size));
    return true;
  }

  // Scaled ADMM. The dual of x = z is w. The other constraint's is u = e - t, so t holds both.
  bool iterate() {
    VectorXd right(z_.size()), x(z_.size());
    while (iterations_ < settings_.max_iterations) {
      right = b_ + (1 - 2 * kept_) * t_.products + kCoupling * (z_ - w_);
      x = factor_.solve(right);

      // t += relaxation (y - A x - e), where A'A x = right - kCoupling x comes free.
      const double carried = 1 - kRelaxation * kept_;
      t_.p = carried * t_.p - kRelaxation * x;
      t_.q = carried * t_.q + kRelaxation;
      t_.products = carried * t_.products + kRelaxation * (b_ - right + kCoupling * x);
      const double reach = length(t_), radius = settings_.alpha / rho_;
      kept_ = reach > radius ? 1 - radius / reach : 0;
      residual_ = kept_ * reach;

      x = z_ + w_ + kRelaxation * (x - z_);
      const double threshold = 1 / (rho_ * kCoupling);
      w_ = x.cwiseMin(threshold * c_).cwiseMax(-threshold * c_);
      z_ = x - w_;

      if (++iterations_ % kCheckEvery != 0) continue;
      if (converged()) return true;
      // ||theta|| is alpha unless the fit is exact, when it can be orders of magnitude less.
      if (iterations_ == next_rescale_) {
        rescale(std::max(dual_scale() * reach, c_.minCoeff()));
        next_rescale_ *= 2;
      }
    }
    return false;
  }

  bool converged() const {
    const double primal = c_.dot(z_.cwiseAbs()) + settings_.alpha * residual_;
    const double excess = dual_scale() * t_.products.cwiseAbs().cwiseQuotient(c_).maxCoeff();
    const double dual = dual_scale() * (b_.dot(t_.p) + t_.q) / std::max(excess, 1.0);
    if (std::abs(primal - dual) > settings_.tolerance * primal) return false;
    RowVector slack{-z_ - kept_ * t_.p, {}, 1 - kept_ * t_.q};  // y - A z - e
    slack.products = gram_ * slack.p + slack.q * b_;
    return length(slack) <= settings_.tolerance;
  }

  // Changes rho and keeps e and both unscaled duals. The factorisation does not depend on it.
  void rescale(double rho) {
    const double ratio = rho_ / rho, stretch = kept_ + (1 - kept_) * ratio;
    t_.p *= stretch;
    t_.products *= stretch;
    t_.q *= stretch;
    kept_ /= stretch;
    w_ *= ratio;
    rho_ = rho;
  }

  const MatrixXd& cosines_;
  const VectorXd &costs_, &target_;
  const AdmmSettings& settings_;

  std::vector<Index> set_;
  MatrixXd gram_;
  Eigen::LLT<MatrixXd> factor_;
  VectorXd b_, c_, z_, w_;
  RowVector t_;
  double rho_, kept_, residual_ = 1;
  int64_t iterations_ = 0, next_rescale_ = 4 * kCheckEvery;
};

// The landmark columns of `labels`. `places` gives each label's column there, or -1.
Csr landmark_columns(const CsrView& labels, const std::vector<int32_t>& places, int64_t count) {
  Csr columns;
  columns.cols = count;
  for (int64_t row = 0; row < labels.rows; ++row) {
    for (int64_t at = labels.begin(row); at < labels.end(row); ++at) {
      if (const int32_t place = places[labels.indices[at]]; place >= 0) columns.push(place, 1);
    }
    columns.end_row();
  }
  return columns;
}

// One label's problem: A'A, the costs and A'y, over some of the landmarks.
struct Problem {
  std::vector<int32_t> landmarks;
  MatrixXd cosines;
  VectorXd costs, target;
};

// The label matrix as the problems see it.
class Labels {
 public:
  Labels(const CsrView& labels, const CsrView& by_label, std::span<const int32_t> landmarks)
      : by_label_(by_label), landmarks_(landmarks), places_(labels.cols, -1), costs_(k()) {
    for (Index j = 0; j < k(); ++j) {
      places_[landmarks[j]] = static_cast<int32_t>(j);
      costs_[j] = 1 / length(landmarks[j]);
    }
    columns_ = landmark_columns(labels, places_, k());
  }

  Index k() const { return std::ssize(landmarks_); }
  int32_t place(int64_t label) const { return places_[label]; }
  double length(int64_t label) const {
    return std::sqrt(static_cast<double>(std::max<int64_t>(by_label_.length(label), 1)));
  }

  VectorXd cosines_with(int64_t label, RowSums<int32_t>& sums) const {
    VectorXd cosines = VectorXd::Zero(k());
    each_cosine(label, sums, [&](int32_t j, double cosine) { cosines[j] = cosine; });
    return cosines;
  }

  // Over every landmark, with no target yet.
  Problem whole(const Runner& runner) const {
    Problem problem{std::vector<int32_t>(k()), MatrixXd(k(), k()), costs_, {}};
    std::iota(problem.landmarks.begin(), problem.landmarks.end(), 0);
    for_each_label<int32_t>(runner, k(), 8, [&](int64_t j, auto& sums) {
      problem.cosines.col(j) = cosines_with(landmarks_[j], sums);
    });
    return problem;
  }

  // The cosines of the landmarks that share rows, with sorted ids.
  Csr sparse_cosines(const Runner& runner) const {
    std::vector<Csr> rows(k());
    for_each_label<int32_t>(runner, k(), 8, [&](int64_t j, auto& sums) {
      each_cosine(landmarks_[j], sums, [&](int32_t other, double cosine) {
        rows[j].push(other, static_cast<float>(cosine));
      });
      rows[j].end_row();
    });
    return transpose(stack(rows, k()).view(), runner);  // which is symmetric, and sorts
  }

  // Over the closest other landmarks that could lower the objective from z = 0.
  Problem closest(int64_t label, const AdmmSettings& settings, const CsrView& between,
                  RowSums<int32_t>& sums) const {
    std::vector<std::pair<double, int32_t>> near;
    each_cosine(label, sums, [&](int32_t j, double cosine) {
      if (j != place(label) && settings.alpha * cosine > costs_[j]) near.emplace_back(-cosine, j);
    });
    std::sort(near.begin(), near.end());
    const Index size = std::min<Index>(std::ssize(near), settings.closest);
    Problem problem{{}, MatrixXd::Identity(size, size), VectorXd(size), VectorXd(size)};
    for (Index a = 0; a < size; ++a) {
      const int32_t j = problem.landmarks.emplace_back(near[a].second);
      problem.costs[a] = costs_[j];
      problem.target[a] = -near[a].first;
      const int32_t *first = between.indices + between.begin(j), *last = first + between.length(j);
      for (Index b = 0; b < a; ++b) {
        const int32_t* found = std::lower_bound(first, last, near[b].second);
        if (found == last || *found != near[b].second) continue;
        problem.cosines(a, b) = problem.cosines(b, a) = between.data[found - between.indices];
      }
    }
    return problem;
  }

 private:
  template <class Visit>
  void each_cosine(int64_t label, RowSums<int32_t>& sums, const Visit& visit) const {
    const double scale = 1 / length(label);
    sums.each(columns_.view(), by_label_, label,
              [&](int32_t j, double both) { visit(j, both * costs_[j] * scale); });
  }

  CsrView by_label_;
  std::span<const int32_t> landmarks_;
  std::vector<int32_t> places_;
  VectorXd costs_;
  Csr columns_;
};

}  // namespace

Propagation propagate(const CsrView& labels, const CsrView& by_label,
                      std::span<const int32_t> landmarks, const AdmmSettings& settings,
                      const Runner& runner) {
  const Labels data(labels, by_label, landmarks);
  const bool by_others = settings.closest > 0;
  const Problem whole = by_others ? Problem() : data.whole(runner);
  const Csr between = by_others ? data.sparse_cosines(runner) : Csr();

  Propagation result;
  result.outliers.resize(labels.cols);
  std::vector<std::vector<std::pair<Index, double>>> solutions(labels.cols);
  std::atomic<int64_t> unconverged{0};
  const auto solve = [&](int64_t label, const Problem& problem, const VectorXd& target) {
    ColumnSolver solver(problem.cosines, problem.costs, target, settings);
    if (!solver.solve()) ++unconverged;
    result.outliers[label] = solver.has_residual();
    solutions[label] = solver.solution();
    for (auto& [j, value] : solutions[label]) {
      value *= problem.costs[j] * data.length(label);
      j = problem.landmarks[j];
    }
    std::sort(solutions[label].begin(), solutions[label].end());
  };
  const int64_t grain = whole.costs.size() > 256 ? 1 : 16;
  for_each_label<int32_t>(runner, labels.cols, grain, [&](int64_t label, auto& sums) {
    if (!by_others && data.place(label) >= 0) {
      solutions[label] = {{data.place(label), 1.0}};
    } else if (by_label.length(label) == 0) {
      return;
    } else if (by_others) {
      const Problem own = data.closest(label, settings, between.view(), sums);
      solve(label, own, own.target);
    } else {
      solve(label, whole, data.cosines_with(label, sums));
    }
  });
  result.unconverged = unconverged;
  result.by_label.cols = data.k();
  for (const auto& solution : solutions) {
    for (const auto& [j, value] : solution) {
      result.by_label.push(static_cast<int32_t>(j), static_cast<float>(value));
    }
    result.by_label.end_row();
  }
  return result;
}

}  // namespace lxc
