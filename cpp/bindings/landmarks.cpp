#include <cmath>

#include "bindings/common.hpp"
#include "label_scores.hpp"
#include "propagate.hpp"
#include "select.hpp"

namespace lxc::bindings {
namespace {

Statistic statistic_named(const std::string& name) {
  if (name == "g2") return Statistic::g2;
  if (name == "chi2") return Statistic::chi2;
  if (name == "fisher_z") return Statistic::fisher_z;
  require(name == "t", "unknown statistic");
  return Statistic::t;
}

// A label matrix with its transpose.
struct LabelsArg {
  LabelsArg(const py::handle& matrix, int threads)
      : by_row(matrix),
        by_label(without_gil([&] { return transpose(by_row.view, runner(threads)); })) {}

  LabelGraph graph(const Array<double>& scales) const {
    require(scales.size() == by_label.rows(), "there must be one scale for each label");
    return {by_row.view, by_label.view(), span_of(scales)};
  }

  CsrArg by_row;
  Csr by_label;
};

py::array scores(const py::handle& X, const py::handle& Y, const std::string& name, int threads) {
  const CsrArg features(X);
  const LabelsArg labels(Y, threads);
  require(features.view.rows == labels.by_row.view.rows, "X and Y must have the same rows");
  const Statistic statistic = statistic_named(name);
  return to_array(without_gil([&] {
    return label_scores(features.view, labels.by_label.view(), statistic, runner(threads));
  }));
}

py::array graph_degrees(const py::handle& Y, const Array<double>& scales, int threads) {
  const LabelsArg labels(Y, threads);
  const LabelGraph graph = labels.graph(scales);
  return to_array(without_gil([&] { return degrees(graph, runner(threads)); }));
}

py::array greedy(const py::handle& Y, const Array<double>& scales, const Array<double>& gains,
                 double penalty, int64_t count, int threads) {
  const LabelsArg labels(Y, threads);
  const LabelGraph graph = labels.graph(scales);
  std::vector<double> first(gains.data(), gains.data() + gains.size());
  require(gains.size() == scales.size() &&
              std::none_of(first.begin(), first.end(), [](double g) { return std::isnan(g); }),
          "there must be one gain for each label");
  require(count >= 0 && count <= gains.size(), "cannot select more labels than there are");
  return to_array(without_gil(
      [&] { return lazy_greedy(graph, std::move(first), penalty, count, runner(threads)); }));
}

py::tuple admm(const py::handle& Y, const Array<int32_t>& landmarks, double alpha, double tolerance,
               int64_t max_iterations, int64_t closest, int threads, const py::object& progress) {
  const LabelsArg labels(Y, threads);
  const auto chosen = span_of(landmarks);
  std::vector<bool> seen(labels.by_label.rows());
  for (const int32_t label : chosen) {
    require(label >= 0 && label < labels.by_label.rows() && !seen[label],
            "the landmarks must be distinct columns of Y");
    seen[label] = true;
  }
  Propagation result = without_gil([&] {
    return propagate(labels.by_row.view, labels.by_label.view(), chosen,
                     {alpha, tolerance, max_iterations, closest}, runner(threads, progress));
  });
  return py::make_tuple(to_tuple(std::move(result.by_label)), to_array(std::move(result.outliers)),
                        result.unconverged);
}

}  // namespace

void bind_landmarks(py::module_ module) {
  module.def("scores", &scores);
  module.def("degrees", &graph_degrees);
  module.def("lazy_greedy", &greedy);
  module.def("admm", &admm);
}

}  // namespace lxc::bindings
