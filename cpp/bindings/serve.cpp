#include <deque>
#include <optional>

#include "bindings/common.hpp"
#include "kernels/kernels.hpp"
#include "product.hpp"
#include "scale.hpp"
#include "scorer.hpp"

namespace lxc::bindings {
namespace {

using Dense = std::optional<Array<float>>;

ScorerInput input_of(const Scorer& scorer, const CsrArg& X, const Dense& dense) {
  require(!dense || (dense->ndim() == 2 && dense->shape(0) == X.view.rows),
          "the landmark scores need one row for each row of X");
  const ScorerInput input{X.view, dense ? dense->data() : nullptr, dense ? dense->shape(1) : 0};
  require(X.view.cols + input.width == scorer.index().features(),
          "X has the wrong number of features");
  return input;
}

template <class Value>
py::tuple scale(const Array<Value>& data, const std::optional<Array<int32_t>>& indices,
                const std::optional<Array<int64_t>>& indptr, int64_t rows, int64_t cols,
                const Scaling& scaling, int threads) {
  RawRows<Value> raw{rows, cols, nullptr, nullptr, data.data()};
  if (indices && indptr) {
    require(indptr->size() == rows + 1,
            "malformed sparse matrix: indptr needs one entry more than there are rows");
    check_offsets(indptr->data(), rows, std::min(data.size(), indices->size()));
    raw.indptr = indptr->data();
    raw.indices = indices->data();
  } else {
    require(data.size() == rows * cols, "X does not have its stated shape");
  }
  return to_tuple(without_gil([&] { return scale_rows(raw, scaling, runner(threads)); }));
}

// No Python code runs while one of these lives, so nothing else can see the collector off.
struct CollectorPause {
  const bool was_on = PyGC_Disable() != 0;
  ~CollectorPause() {
    if (was_on) PyGC_Enable();
  }
};

// Lists of (label, score). The garbage collector's passes over millions of new objects would cost
// more than the scoring, so it waits until the end, and skips the tuples, which are in no cycle.
py::list pairs(const py::tuple& labels, const Array<int32_t>& ids, const Array<float>& scores) {
  require(ids.ndim() == 2 && scores.size() == ids.size(), "each label needs a score");
  const CollectorPause pause;
  py::list rows(ids.shape(0));
  for (int64_t row = 0, k = ids.shape(1); row < ids.shape(0); ++row) {
    const int32_t* own = ids.data() + row * k;
    py::list tags(std::find(own, own + k, -1) - own);
    for (size_t place = 0; place < tags.size(); ++place) {
      const auto pair = py::make_tuple(labels[own[place]], scores.data()[row * k + place]);
      PyObject_GC_UnTrack(pair.ptr());
      tags[place] = pair;
    }
    rows[row] = tags;
  }
  return rows;
}

void check_filter(const Scorer& scorer, const Filter& filter) {
  require(std::ssize(filter.bounds) == scorer.index().places(),
          "the filter belongs to another scorer");
}

// A band is a matrix and its labels' steps: with steps its values are 8-bit codes.
std::unique_ptr<Scorer> make_scorer(const std::vector<std::pair<py::object, Dense>>& given,
                                    const Array<float>& intercepts, bool exhaustive, int threads) {
  std::deque<CsrArg> matrices;
  std::deque<Array<int8_t>> codes;
  std::vector<Band> bands;
  for (const auto& [matrix, steps] : given) {
    Band& band = bands.emplace_back();
    band.matrix = matrices.emplace_back(matrix, !steps).view;
    require(band.matrix.cols == intercepts.size(), "each label needs an intercept");
    if (!steps) continue;
    require(steps->size() == intercepts.size() &&
                py::isinstance<py::array_t<int8_t>>(matrix.attr("data")),
            "steps need 8-bit codes, and each label a step");
    band.codes = codes.emplace_back(matrix.attr("data")).data();
    band.steps = steps->data();
  }
  return without_gil([&] {
    return std::make_unique<Scorer>(bands, span_of(intercepts), exhaustive, runner(threads));
  });
}

void bind_scorer(py::module_& module) {
  const py::class_<Filter> opaque(module, "Filter");
  py::class_<Scorer>(module, "Scorer")
      .def(py::init(&make_scorer))
      .def("filter",
           [](const Scorer& scorer, const Array<bool>& allowed) {
             require(allowed.size() >= scorer.index().labels(),
                     "each label must be allowed or not");
             return Filter(scorer.index(), span_of(allowed));
           })
      .def("top",
           [](const Scorer& scorer, const py::object& X, const Dense& dense, const Filter& filter,
              const py::tuple& how, int threads) {
             check_filter(scorer, filter);
             const RankingArg ranking(how, scorer.index().labels());
             const CsrArg x(X);
             const ScorerInput input = input_of(scorer, x, dense);
             Array<int32_t> ids({x.view.rows, ranking.value.k});
             Array<float> scores({x.view.rows, ranking.value.k});
             without_gil([&, id = ids.mutable_data(), score = scores.mutable_data()] {
               scorer.top(input, filter, ranking.value, id, score, runner(threads));
             });
             return py::make_tuple(ids, scores);
           })
      .def("shortlist",
           [](const Scorer& scorer, const py::object& X, const Dense& dense, const Filter& filter,
              int64_t k, const std::vector<py::object>& proposals, float absent, int threads) {
             check_filter(scorer, filter);
             require(k > 0 && k <= scorer.index().labels(),
                     "k must be from 1 to the number of labels");
             const CsrArg x(X);
             const ScorerInput input = input_of(scorer, x, dense);
             std::deque<CsrArg> held;
             std::vector<CsrView> views;
             for (const py::object& proposed : proposals) {
               views.push_back(held.emplace_back(proposed, false).view);
               require(views.back().rows == x.view.rows, "each row needs its own proposals");
             }
             return to_tuple(without_gil([&] {
               return scorer.shortlist(input, filter, k, views, absent, runner(threads));
             }));
           })
      .def("all", [](const Scorer& scorer, const py::object& X, const Dense& dense, int threads) {
        const CsrArg x(X);
        const ScorerInput input = input_of(scorer, x, dense);
        Array<float> scores({x.view.rows, scorer.index().labels()});
        without_gil([&, out = scores.mutable_data()] { scorer.all(input, out, runner(threads)); });
        return scores;
      });
}

}  // namespace

void bind_serve(py::module_ module) {
  bind_scorer(module);
  module.attr("NEVER") = kNever;
  module.def("pairs", &pairs);

  module.def("to_probabilities", [](Array<float> scores, float knot, float steepness, int threads) {
    const std::span values(scores.mutable_data(), scores.size());
    without_gil([&] { to_probabilities(values, {knot, steepness}, runner(threads)); });
    return scores;
  });

  module.def("product", [](const py::object& left, const Array<float>& right, int threads) {
    const CsrArg a(left);
    require(right.ndim() == 2 && right.shape(0) == a.view.cols, "the shapes do not multiply");
    const int64_t width = right.shape(1);
    Array<float> result({a.view.rows, width});
    without_gil([&, out = result.mutable_data()] {
      product(a.view, right.data(), width, out, runner(threads));
    });
    return result;
  });

  module.def("scale", [](const py::array& data, const std::optional<Array<int32_t>>& indices,
                         const std::optional<Array<int64_t>>& indptr, int64_t rows, int64_t cols,
                         const Array<double>& centres, const Array<double>& factors, double power,
                         bool unit_rows, int threads) {
    require(rows >= 0 && cols >= 0 && cols <= INT32_MAX, "X has too many columns");
    for (const auto size : {centres.size(), factors.size()}) {
      require(size == 0 || size == cols, "X has the wrong number of features");
    }
    const Scaling scaling{span_of(centres), span_of(factors), power, unit_rows};
    return py::isinstance<py::array_t<float>>(data)
               ? scale<float>(data, indices, indptr, rows, cols, scaling, threads)
               : scale<double>(data, indices, indptr, rows, cols, scaling, threads);
  });

  module.def("instruction_sets", [] {
    std::vector<std::string> names;
    for (int i = 0; supported_kernels(i); ++i) names.emplace_back(supported_kernels(i)->name);
    return names;
  });
  module.def("use_instruction_set", [](const std::string& name) {
    for (int i = 0; supported_kernels(i); ++i) {
      if (name == supported_kernels(i)->name) return use_kernels(*supported_kernels(i));
    }
    throw DataError("this CPU does not run " + name);
  });
}

}  // namespace lxc::bindings
