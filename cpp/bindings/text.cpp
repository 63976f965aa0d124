#include "bindings/common.hpp"
#include "featurise.hpp"

namespace lxc::bindings {
namespace {

// Views of the strings' own storage. A tuple cannot change, so it keeps them alive.
std::vector<Text> texts_of(const py::tuple& strings) {
  std::vector<Text> texts;
  texts.reserve(strings.size());
  for (const py::handle string : strings) {
    PyObject* object = string.ptr();
    if (!PyUnicode_Check(object)) {
      throw DataError("text " + std::to_string(texts.size()) + " is a " + Py_TYPE(object)->tp_name +
                      ", and this model takes strings");
    }
    texts.push_back({PyUnicode_DATA(object), PyUnicode_GET_LENGTH(object),
                     static_cast<int>(PyUnicode_KIND(object))});
  }
  return texts;
}

}  // namespace

void bind_text(py::module_ module) {
  module.def(
      "count_terms", [](const py::tuple& strings, bool bigrams, int64_t min_count, int threads) {
        const auto texts = texts_of(strings);
        Vocabulary found =
            without_gil([&] { return count_terms(texts, bigrams, min_count, runner(threads)); });
        return py::make_tuple(py::bytes(found.terms), to_array(std::move(found.counts)));
      });

  py::class_<Featuriser>(module, "Featuriser")
      .def(py::init([](std::string_view terms, const Array<float>& idf, bool bigrams,
                       float title_weight, float unknown_idf) {
        const TextSettings settings{bigrams, title_weight, unknown_idf};
        return without_gil([&] { return Featuriser(terms, span_of(idf), settings); });
      }))
      .def("transform", [](const Featuriser& featuriser, const py::tuple& strings, bool sorted,
                           int threads) {
        const auto texts = texts_of(strings);
        Featurised result =
            without_gil([&] { return featuriser.transform(texts, sorted, runner(threads)); });
        return py::make_tuple(to_tuple(std::move(result.rows)), result.words, result.unknown_words);
      });
}

}  // namespace lxc::bindings
