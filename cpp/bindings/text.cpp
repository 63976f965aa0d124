#include "bindings/common.hpp"
#include "text_batch.hpp"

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

// (rows, lengths, findings, words, unknown words)
py::tuple fields_of(TextRows&& rows) {
  py::list found;
  for (Findings& each : rows.found) found.append(to_tuple(std::move(each)));
  return py::make_tuple(to_tuple(std::move(rows.featurised.rows)),
                        to_array(std::move(rows.lengths)), found, rows.featurised.words,
                        rows.featurised.unknown_words);
}

// Returns the texts' fields, and None or (owners, offsets, the passages' fields).
py::tuple read_batch(const Featuriser& featuriser, const py::tuple& strings,
                     const std::vector<const NameMatcher*>& matchers, bool for_training,
                     std::pair<float, float> passages, int threads) {
  const auto texts = texts_of(strings);
  const auto [longest, passage] = passages;
  require(longest == 0 || passage >= 1, "a passage needs a word");
  require(std::count(matchers.begin(), matchers.end(), nullptr) == 0, "a matcher is missing");
  const TextRequest request{matchers, for_training, longest, passage};
  TextBatch batch =
      without_gil([&] { return read_texts(featuriser, texts, request, runner(threads)); });
  py::object cut = py::none();
  if (!batch.owners.empty()) {
    cut = py::make_tuple(to_array(std::move(batch.owners)), to_array(std::move(batch.offsets)),
                         fields_of(std::move(batch.passages)));
  }
  return py::make_tuple(fields_of(std::move(batch.texts)), cut);
}

}  // namespace

void bind_text(py::module_ module) {
  module.def("count_terms", [](const py::tuple& strings, const py::object& given, int64_t min_count,
                               int threads) {
    const TextRules rules = rules_of(given);
    const auto texts = texts_of(strings);
    Vocabulary found =
        without_gil([&] { return count_terms(texts, rules, min_count, runner(threads)); });
    return py::make_tuple(py::bytes(found.terms), to_array(std::move(found.counts)));
  });

  py::class_<Featuriser>(module, "Featuriser")
      .def(py::init([](std::string_view terms, const Array<float>& idf, float unknown_idf,
                       const py::object& given) {
        const TextRules rules = rules_of(given);
        return without_gil([&] { return Featuriser(terms, span_of(idf), unknown_idf, rules); });
      }))
      .def("read", &read_batch);

  py::class_<NameMatcher>(module, "NameMatcher")
      .def(py::init([](const py::tuple& strings, const Array<int32_t>& labels,
                       const Array<uint8_t>& kinds, int64_t n_labels, int threads) {
        const auto names = texts_of(strings);
        const auto ids = span_of(labels);
        require(ids.size() == names.size() && kinds.size() == labels.size() &&
                    std::all_of(ids.begin(), ids.end(),
                                [&](int32_t label) { return label >= 0 && label < n_labels; }),
                "each name needs a label and a kind");
        return without_gil([&] {
          return std::make_unique<NameMatcher>(names, ids, span_of(kinds), n_labels,
                                               runner(threads));
        });
      }));

  module.def("words",
             [](const py::tuple& strings, const py::object& rules, size_t first, size_t last) {
               require(strings.size() == 1, "give one text");
               Tokeniser tokeniser(rules_of(rules));
               const auto words =
                   without_gil([&, text = texts_of(strings)[0]] { return tokeniser.read(text); });
               if (first >= last || last > words.size()) return py::bytes();
               const char* start = tokeniser.spelling(words[first]).data();
               const char* stop = start;
               for (const Term& word : words.subspan(first, last - first)) {
                 stop = std::max(stop, tokeniser.spelling(word).data() + word.size);
               }
               return py::bytes(start, stop - start);
             });
}

}  // namespace lxc::bindings
