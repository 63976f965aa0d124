#include "bindings/common.hpp"
#include "calibrate.hpp"
#include "prune.hpp"
#include "screened.hpp"

namespace lxc::bindings {

void bind_train(py::module_ module) {
  module.def("screened", [](const py::object& X, const py::object& positives,
                            const Array<float>& row_weights, double support, double cost, double l1,
                            double cutoff, double negatives, double depth, int epochs,
                            uint64_t seed, int threads, const py::object& progress) {
    const CsrArg x(X), y(positives);
    require(y.view.cols == x.view.rows, "X and Y differ in their number of rows");
    require(row_weights.size() == 0 || row_weights.size() == x.view.rows,
            "sample_weight needs one entry for each row");
    const ScreenedSettings settings{support, cost, l1, cutoff, negatives, depth, epochs, seed};
    ScreenedFit fit = without_gil([&] {
      return fit_screened(x.view, y.view, span_of(row_weights), settings,
                          runner(threads, progress));
    });
    return py::make_tuple(to_tuple(std::move(fit.weights)), to_array(std::move(fit.intercepts)));
  });

  module.def("logistic", [](const Array<double>& features, const Array<bool>& targets,
                            const Array<double>& prior, const Array<double>& stiffness,
                            int threads) {
    require(features.size() == targets.size() * prior.size() && prior.size() == stiffness.size(),
            "the features must be targets x priors");
    return to_array(without_gil([&] {
      return fit_logistic(features.data(), span_of(targets), span_of(prior), span_of(stiffness),
                          runner(threads));
    }));
  });

  module.def("column_peaks", [](const py::object& weights, int n) {
    const CsrArg w(weights);
    require(n > 0, "n must be positive");
    Peaks peaks = without_gil([&] { return column_peaks(w.view, n, runner(1)); });
    return py::make_tuple(to_array(std::move(peaks.largest)), to_array(std::move(peaks.nth)));
  });

  module.def("prune", [](const py::object& weights, const Array<float>& cuts,
                         const Array<float>& steps, int threads) {
    const CsrArg w(weights);
    require(cuts.size() == w.view.cols && steps.size() == w.view.cols,
            "each column needs a cut and a step");
    return to_tuple(
        without_gil([&] { return prune(w.view, span_of(cuts), span_of(steps), runner(threads)); }));
  });
}

}  // namespace lxc::bindings
