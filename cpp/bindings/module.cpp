#include "bindings/common.hpp"
#include "column_order.hpp"
#include "packing.hpp"

PYBIND11_MODULE(_core, module) {
  using namespace lxc::bindings;
  py::register_local_exception_translator([](std::exception_ptr thrown) {
    try {
      if (thrown) std::rethrow_exception(thrown);
    } catch (const lxc::DataError& error) {
      py::set_error(py::module_::import("landmarkxc.errors").attr("DataError"), error.what());
    }
  });
  module.def("openmp_thread_limit", &lxc::openmp_thread_limit);
  module.def("check_structure",
             [](const py::object& matrix) { const CsrArg checked(matrix, false); });
  module.def("transpose", [](const py::object& matrix, int threads) {
    const CsrArg arg(matrix);
    return to_tuple(without_gil([&] { return lxc::transpose(arg.view, runner(threads)); }));
  });
  module.def("row_keys", [](const py::object& matrix, bool by_values) {
    const CsrArg arg(matrix, by_values);
    return to_array(without_gil([&] { return lxc::row_keys(arg.view, runner(1)); }));
  });
  module.def("hits", [](const py::object& matrix, const Array<int32_t>& asked) {
    const CsrArg arg(matrix, false);
    require(asked.ndim() == 2 && asked.shape(0) == arg.view.rows, "each row needs its own ids");
    const int64_t k = asked.shape(1);
    Array<bool> hits({arg.view.rows, k});
    std::vector<int64_t> offsets(arg.view.rows + 1);
    for (int64_t row = 0; row <= arg.view.rows; ++row) offsets[row] = row * k;
    const lxc::CsrView ids{arg.view.rows, arg.view.cols, offsets.data(), asked.data()};
    without_gil([&, out = hits.mutable_data()] { lxc::mark_hits(arg.view, ids, out, runner(1)); });
    return hits;
  });
  module.def("entry_hits", [](const py::object& matrix, const py::object& asked, int threads) {
    const CsrArg arg(matrix, false), ids(asked, false);
    require(ids.view.rows == arg.view.rows, "each row needs its own ids");
    Array<bool> hits(ids.view.nnz());
    without_gil([&, out = hits.mutable_data()] {
      lxc::mark_hits(arg.view, ids.view, out, runner(threads));
    });
    return hits;
  });
  module.def("close_order", [](const py::object& matrix, int threads) {
    const CsrArg arg(matrix, false);
    return to_array(without_gil([&] { return lxc::close_order(arg.view, runner(threads)); }));
  });
  module.def("pack", [](const py::object& matrix, const Array<int32_t>& order, int threads) {
    const CsrArg arg(matrix);
    require(order.size() == arg.view.cols, "each column needs a place");
    auto packed = without_gil([&] { return lxc::pack(arg.view, span_of(order), runner(threads)); });
    return py::make_tuple(to_array(std::move(packed.bytes)), to_array(std::move(packed.sizes)));
  });
  module.def("unpack", [](const Array<uint8_t>& bytes, const Array<int64_t>& sizes,
                          const Array<int64_t>& indptr, const Array<int32_t>& order, int threads) {
    require(indptr.size() > 0, "has no offsets");
    lxc::check_offsets(indptr.data(), indptr.size() - 1, INT64_MAX);
    return to_tuple(without_gil([&] {
      return lxc::unpack(span_of(bytes), span_of(sizes), span_of(indptr), span_of(order),
                         runner(threads));
    }));
  });
  bind_landmarks(module.def_submodule("landmarks"));
  bind_parse(module.def_submodule("parse"));
  bind_rerank(module.def_submodule("rerank"));
  bind_serve(module.def_submodule("serve"));
  bind_text(module.def_submodule("text"));
  bind_train(module.def_submodule("train"));
}
