// Conversions that every binding shares. A binding checks, takes a view, releases the GIL, calls.
#pragma once

#include <pybind11/numpy.h>
#include <pybind11/pybind11.h>
#include <pybind11/stl.h>

#include <algorithm>
#include <memory>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include "evidence.hpp"
#include "ranking.hpp"
#include "sparse.hpp"

namespace py = pybind11;

namespace lxc::bindings {

template <class T>
using Array = py::array_t<T, py::array::c_style | py::array::forcecast>;

inline void require(bool condition, const char* message) {
  if (!condition) throw DataError(message);
}

template <class T>
std::span<const T> span_of(const Array<T>& array) {
  return {array.data(), static_cast<size_t>(array.size())};
}

// Hands a vector to NumPy without a copy.
template <class T>
py::array_t<T> to_array(std::vector<T>&& values) {
  auto owned = std::make_unique<std::vector<T>>(std::move(values));
  const py::capsule base(owned.get(), [](void* p) { delete static_cast<std::vector<T>*>(p); });
  const auto* kept = owned.release();
  return py::array_t<T>(static_cast<py::ssize_t>(kept->size()), kept->data(), base);
}

// (data, indices, indptr, shape): the fields of landmarkxc.sparse.Csr.
inline py::tuple to_tuple(Csr&& matrix) {
  const auto shape = py::make_tuple(matrix.rows(), matrix.cols);
  return py::make_tuple(to_array(std::move(matrix.data)), to_array(std::move(matrix.indices)),
                        to_array(std::move(matrix.indptr)), shape);
}

// A checked view of anything with data, indices, indptr and shape, which it keeps alive.
// Construct and destroy it with the GIL held.
class CsrArg {
 public:
  // Without `with_values` the view has no data, and values of any type are left unconverted.
  explicit CsrArg(const py::handle& matrix, bool with_values = true)
      : data_(with_values ? Array<float>(matrix.attr("data")) : Array<float>()),
        indices_(matrix.attr("indices")),
        indptr_(matrix.attr("indptr")) {
    const auto [rows, cols] = matrix.attr("shape").cast<std::pair<int64_t, int64_t>>();
    require(rows >= 0 && cols >= 0 && indptr_.size() == rows + 1,
            "malformed sparse matrix: indptr needs one entry more than there are rows");
    view = {rows, cols, indptr_.data(), indices_.data(), with_values ? data_.data() : nullptr};
    const auto stored = with_values ? data_.size() : py::array(matrix.attr("data")).size();
    check_structure(view, std::min(stored, indices_.size()));
  }
  CsrView view;

 private:
  Array<float> data_;
  Array<int32_t> indices_;
  Array<int64_t> indptr_;
};

// (labels, numbers, notes): the fields of landmarkxc.features.intake.Findings, the last two flat.
inline py::tuple to_tuple(Findings&& found) {
  return py::make_tuple(to_tuple(std::move(found.labels)), to_array(std::move(found.numbers)),
                        to_array(std::move(found.notes)));
}

// (k, bend or None, threshold, boosts, their least), for `labels` labels or more.
class RankingArg {
 public:
  RankingArg(const py::tuple& fields, int64_t labels)
      : value{fields[0].cast<int64_t>(), {}, fields[2].cast<float>()}, boosts_(fields[3]) {
    require(value.k > 0, "k must be positive");
    if (!fields[1].is_none()) {
      const auto [knot, steepness] = fields[1].cast<std::pair<float, float>>();
      value.link = Link{knot, steepness};
    }
    require(boosts_.size() == 0 || (value.link && boosts_.size() >= labels),
            "each label needs a boost, and boosts need a link");
    value.boosts = {span_of(boosts_), fields[4].cast<float>()};
  }
  Ranking value;

 private:
  Array<float> boosts_;
};

// A runner that lets Ctrl-C through and reports to `progress`, which the caller keeps alive.
inline Runner runner(int threads, py::handle progress = {}) {
  return {std::max(threads, 1), [progress](double share) {
            const py::gil_scoped_acquire gil;
            if (PyErr_CheckSignals() != 0) throw py::error_already_set();
            if (progress && !progress.is_none()) progress(share);
          }};
}

template <class Call>
auto without_gil(Call&& call) {
  const py::gil_scoped_release release;
  return call();
}

void bind_landmarks(py::module_ module);
void bind_parse(py::module_ module);
void bind_rerank(py::module_ module);
void bind_serve(py::module_ module);
void bind_text(py::module_ module);
void bind_train(py::module_ module);

}  // namespace lxc::bindings
