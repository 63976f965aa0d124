#include "parse.hpp"

#include "bindings/common.hpp"

namespace lxc::bindings {

void bind_parse(py::module_ module) {
  module.def("rows", [](const py::bytes& text, int32_t feature_bound, int32_t label_bound,
                        bool read_labels, bool empty_line_is_row, int threads) {
    const std::string_view view = text;
    const ParseSettings settings{feature_bound, label_bound, read_labels, empty_line_is_row};
    ParsedRows parsed = without_gil([&] { return parse_rows(view, settings, runner(threads)); });
    py::list bad_rows;
    for (const BadRow& bad : parsed.bad_rows) {
      bad_rows.append(py::make_tuple(bad.row, bad.line, bad.cause));
    }
    return py::make_tuple(to_tuple(std::move(parsed.features)), to_tuple(std::move(parsed.labels)),
                          bad_rows);
  });
}

}  // namespace lxc::bindings
