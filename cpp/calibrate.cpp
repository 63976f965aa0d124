#include "calibrate.hpp"

#include <Eigen/Cholesky>
#include <cmath>

namespace lxc {
namespace {

using Eigen::MatrixXd, Eigen::VectorXd;
using Rows = Eigen::Matrix<double, Eigen::Dynamic, Eigen::Dynamic, Eigen::RowMajor>;

struct Expansion {
  double loss;
  VectorXd gradient;
  MatrixXd hessian;  // lower triangle
};

}  // namespace

std::vector<double> fit_logistic(const double* features, std::span<const bool> targets,
                                 std::span<const double> prior, std::span<const double> stiffness,
                                 const Runner& runner) {
  constexpr int64_t kGrain = 1024;
  const int64_t rows = std::ssize(targets), width = std::ssize(prior);
  const Eigen::Map<const Rows> X(features, rows, width);
  const Eigen::Map<const VectorXd> start(prior.data(), width), spring(stiffness.data(), width);
  const auto expand = [&](const VectorXd& w) {
    std::vector<Expansion> chunks((rows + kGrain - 1) / kGrain);
    parallel_for(runner, rows, kGrain, [&](int64_t begin, int64_t end, int) {
      Expansion chunk{0, VectorXd::Zero(width), MatrixXd::Zero(width, width)};
      for (int64_t row = begin; row < end; ++row) {
        const double score = X.row(row).dot(w), odds = std::exp(-std::abs(score));
        const double chance = (score > 0 ? 1 : odds) / (1 + odds);
        chunk.loss += std::log(1 + odds) + std::max(targets[row] ? -score : score, 0.0);
        for (int64_t i = 0; i < width; ++i) {
          chunk.gradient[i] += (chance - targets[row]) * X(row, i);
          const double curved = chance * (1 - chance) * X(row, i);
          for (int64_t j = i; j < width; ++j) chunk.hessian(j, i) += curved * X(row, j);
        }
      }
      chunks[begin / kGrain] = std::move(chunk);
    });
    const VectorXd pull = spring.cwiseProduct(w - start);
    Expansion total{pull.dot(w - start) / 2, pull, spring.asDiagonal()};
    for (const Expansion& chunk : chunks) {
      total.loss += chunk.loss;
      total.gradient += chunk.gradient;
      total.hessian += chunk.hessian;
    }
    return total;
  };

  VectorXd w = start;
  Expansion here = expand(w);
  double length = 1;
  for (int trial = 0; trial < 60; ++trial) {
    const VectorXd step = here.hessian.llt().solve(here.gradient);
    if (!(step.dot(here.gradient) > 1e-3)) break;
    Expansion there = expand(w - length * step);
    if (there.loss < here.loss) {
      w -= length * step;
      here = std::move(there);
      length = 1;
    } else {
      length /= 4;
    }
  }
  return {w.begin(), w.end()};
}

}  // namespace lxc
