#include "bindings/common.hpp"
#include "evidence.hpp"
#include "landmark_map.hpp"
#include "network.hpp"

namespace lxc::bindings {
namespace {

// Written in place, so it must not be converted.
template <class T>
using Out = py::array_t<T, py::array::c_style>;

float* planes_of(Out<float>& planes, int64_t numbers, const CsrArg& shortlist) {
  require(
      planes.ndim() == 2 && planes.shape(0) == numbers && planes.shape(1) == shortlist.view.nnz(),
      "the planes must be numbers x candidates");
  return planes.mutable_data();
}

LandmarkMap make_map(const py::handle& by_label, const Array<int32_t>& numbers,
                     const Array<int32_t>& counts) {
  const CsrArg Z(by_label);
  const auto is_place = [&](int32_t place) { return place >= -1 && place < Z.view.cols; };
  require(numbers.size() == counts.size() && std::ranges::all_of(span_of(numbers), is_place),
          "each label needs a count, and a place among the landmarks or -1");
  return {Z.view, span_of(numbers), span_of(counts)};
}

void describe_landmarks(const LandmarkMap& map, const py::object& listed, int64_t leading,
                        Out<float> planes, int threads) {
  const CsrArg shortlist(listed);
  require(shortlist.view.cols <= map.labels(), "each label needs a count");
  without_gil([&, out = planes_of(planes, LandmarkMap::kNumbers, shortlist)] {
    map.describe(shortlist.view, leading, out, runner(threads));
  });
}

// The training rows' labels, checked once.
struct Voters {
  explicit Voters(const py::handle& matrix) : labels(matrix, false) {}

  py::tuple count(const Array<int32_t>& nearest, const Array<float>& cosines, int threads) const {
    require(nearest.ndim() == 2 && cosines.size() == nearest.size(), "each row needs a cosine");
    for (py::ssize_t at = 0; at < nearest.size(); ++at) {
      const int32_t row = nearest.data()[at];
      require(!(cosines.data()[at] > 0) || (row >= 0 && row < labels.view.rows), "no such row");
    }
    return to_tuple(without_gil([&, rows = nearest.shape(0), k = nearest.shape(1)] {
      return vote(nearest.data(), cosines.data(), rows, k, labels.view, runner(threads));
    }));
  }

  CsrArg labels;
};

void require_bias(const Array<float>& bias, const CsrArg& found) {
  require(bias.size() == 0 || bias.size() >= found.view.cols, "each label needs a bias");
}

void bind_evidence(py::module_& module) {
  py::class_<LandmarkMap>(module, "Landmarks")
      .def(py::init(&make_map))
      .def("describe", &describe_landmarks, py::arg(), py::arg(), py::arg().noconvert(), py::arg());

  py::class_<Voters>(module, "Voters")
      .def(py::init<const py::handle&>())
      .def("vote", &Voters::count);

  module.def("strongest",
             [](const py::object& labels, const Array<float>& bias, int64_t most, int threads) {
               const CsrArg found(labels);
               require_bias(bias, found);
               require(most > 0, "most must be positive");
               return to_tuple(without_gil(
                   [&] { return strongest(found.view, span_of(bias), most, runner(threads)); }));
             });

  module.def(
      "describe_context",
      [](Out<float> planes, const py::object& listed, int64_t leading, const Array<float>& lengths,
         const Array<int32_t>& counts, int threads) {
        const CsrArg shortlist(listed);
        require(lengths.size() == shortlist.view.rows && counts.size() >= shortlist.view.cols,
                "each row needs a length, and each label a count");
        without_gil([&, out = planes_of(planes, kContextNumbers, shortlist)] {
          describe_context(shortlist.view, leading, span_of(lengths), span_of(counts), out,
                           runner(threads));
        });
      },
      py::arg().noconvert(), py::arg(), py::arg(), py::arg(), py::arg(), py::arg());

  module.def(
      "describe_findings",
      [](Out<float> planes, const py::object& listed, const py::object& labels,
         const Array<float>& numbers, const Array<float>& by_label, const Array<float>& bias,
         int threads) {
        const CsrArg shortlist(listed), found(labels);
        require_bias(bias, found);
        require(found.view.rows == shortlist.view.rows && numbers.ndim() == 2 &&
                    numbers.shape(0) == found.view.nnz() && by_label.ndim() == 2 &&
                    (by_label.shape(1) == 0 || by_label.shape(0) >= found.view.cols),
                "each finding needs its numbers, and each label its own");
        const FoundNumbers given{found.view,       numbers.data(),    by_label.data(),
                                 numbers.shape(1), by_label.shape(1), span_of(bias)};
        without_gil([&, out = planes_of(planes, given.width + given.label_width + 1, shortlist)] {
          describe_findings(shortlist.view, given, out, runner(threads));
        });
      },
      py::arg().noconvert(), py::arg(), py::arg(), py::arg(), py::arg(), py::arg(), py::arg());
}

void bind_network(py::module_& module) {
  module.attr("UNITS") = kBlock;
  module.def(
      "run_network", [](const Array<float>& weights, const Array<float>& planes, int threads) {
        require(planes.ndim() == 2 && weights.size() == network_size(planes.shape(0)),
                "the network has other inputs");
        Array<float> scores(planes.shape(1));
        without_gil(
            [&, inputs = planes.shape(0), count = planes.shape(1), out = scores.mutable_data()] {
              run_network(weights.data(), inputs, planes.data(), count, out, runner(threads));
            });
        return scores;
      });

  module.def(
      "fit_network", [](const Array<float>& samples, int64_t steps, int64_t batch, float rate,
                        float linear_penalty, float unit_penalty, uint64_t seed) {
        require(samples.ndim() == 2 && samples.shape(0) > 0 && samples.shape(1) >= kSampleExtras &&
                    batch > 0,
                "a network needs samples");
        const Descent descent{steps, batch, rate, linear_penalty, unit_penalty, seed};
        return to_array(without_gil([&, count = samples.shape(0), width = samples.shape(1)] {
          return fit_network(samples.data(), count, width - kSampleExtras, descent, runner(1));
        }));
      });
}

void bind_cut(py::module_& module) {
  module.def("cut", [](const py::object& listed, const Array<bool>& allowed, const py::tuple& how,
                       int threads) {
    const CsrArg shortlist(listed);
    const RankingArg ranking(how, shortlist.view.cols);
    require(allowed.size() >= shortlist.view.cols, "each label must be allowed or not");
    Array<int32_t> ids({shortlist.view.rows, ranking.value.k});
    Array<float> scores({shortlist.view.rows, ranking.value.k});
    without_gil([&, id = ids.mutable_data(), score = scores.mutable_data()] {
      cut(shortlist.view, span_of(allowed), ranking.value, id, score, runner(threads));
    });
    return py::make_tuple(ids, scores);
  });

  module.def(
      "extend",
      [](Out<int32_t> ids, Out<float> scores, const Array<int64_t>& rows, const py::object& listed,
         const py::tuple& how, int threads) {
        const CsrArg others(listed);
        const RankingArg ranking(how, 0);
        const auto chosen = span_of(rows);
        const auto rise = std::adjacent_find(chosen.begin(), chosen.end(), std::greater_equal());
        require(ids.ndim() == 2 && ids.shape(1) == ranking.value.k && scores.size() == ids.size() &&
                    rows.size() == others.view.rows && rise == chosen.end() &&
                    (chosen.empty() || (chosen.front() >= 0 && chosen.back() < ids.shape(0))),
                "the rows to extend must be rising rows of the cut");
        without_gil([&, id = ids.mutable_data(), score = scores.mutable_data()] {
          extend(others.view, chosen, ranking.value, id, score, runner(threads));
        });
      },
      py::arg().noconvert(), py::arg().noconvert(), py::arg(), py::arg(), py::arg(), py::arg());
}

}  // namespace

void bind_rerank(py::module_ module) {
  bind_evidence(module);
  bind_network(module);
  bind_cut(module);
}

}  // namespace lxc::bindings
