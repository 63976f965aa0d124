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

TextRules rules_of(const py::handle rules) {
  return {.bigrams = rules.attr("bigrams").cast<bool>(),
          .title_weight = rules.attr("title_weight").cast<float>(),
          .strip_markup = rules.attr("strip_markup").cast<bool>(),
          .skip_idle_lines = rules.attr("skip_idle_lines").cast<bool>(),
          .title_from_sentence = rules.attr("title_from_sentence").cast<bool>(),
          .fade_after = rules.attr("fade_after").cast<int32_t>(),
          .least_count = rules.attr("least_count").cast<float>()};
}

}  // namespace

void bind_text(py::module_ module) {
  module.def(
      "count_terms", [](const py::tuple& strings, const py::object& given, int64_t min_count, int threads) {
const TextRules rules = rules_of(given);
        const auto texts = texts_of(strings);
        Vocabulary found =
            without_gil([&] { return count_terms(texts, rules, min_count, runner(threads)); });
        return py::make_tuple(py::bytes(found.terms), to_array(std::move(found.counts)));
      });

  py::class_<Featuriser>(module, "Featuriser")
      .def(py::init([](std::string_view terms, const Array<float>& idf, float unknown_idf, const py::object& given) {
const TextRules rules = rules_of(given);
return without_gil([&] { return Featuriser(terms, span_of(idf), unknown_idf, rules); });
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
