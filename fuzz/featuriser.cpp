// Any code points give UTF-8 terms, a vocabulary that loads, and rows no longer than one.
#include <algorithm>
#include <string>

#include "checks.hpp"
#include "text_batch.hpp"
#include "texts.hpp"

namespace {

std::string spelled(std::span<const lxc::Term> terms, const lxc::Tokeniser& tokeniser) {
  std::string all;
  for (const lxc::Term& term : terms) {
    const std::string_view spelling = tokeniser.spelling(term);
    require(!spelling.empty() && spelling.find('\n') == spelling.npos, "a term fills one line");
    require(term.weight > 0 && (term.weight <= 1 || term.in_title), "only a title adds weight");
    all.append(spelling).push_back('\n');
  }
  return all;
}

template <class Char>
std::string terms_of(const std::vector<uint32_t>& points, lxc::Tokeniser& tokeniser) {
  const std::vector<Char> chars(points.begin(), points.end());
  return spelled(tokeniser.split({chars.data(), std::ssize(chars), sizeof(Char)}), tokeniser);
}

void check_ranges(lxc::Tokeniser& tokeniser) {
  const auto words = tokeniser.words();
  const std::string before = spelled(words, tokeniser);
  const size_t first = words.size() / 3, last = words.size() - words.size() / 4;
  for (const lxc::Layout layout : {lxc::Layout::lines, lxc::Layout::one_line}) {
    const auto terms = tokeniser.select(first, last, layout);
    require(spelled(terms, tokeniser)
                .starts_with(spelled(words.subspan(first, last - first), tokeniser)),
            "a range's terms start with its words");
    require(terms.empty() || terms[0].weight >= 1, "a range's places start again");
  }
  require(spelled(tokeniser.words(), tokeniser) == before, "selecting changes no word");
}

}  // namespace

// The first byte switches the rules, and a zero byte ends the first of two texts.
extern "C" int LLVMFuzzerTestOneInput(const uint8_t* bytes, size_t size) {
  if (size < 2) return 0;
  const lxc::TextRules rules = rules_of(bytes[0]);
  const std::vector<uint32_t> points = decode(bytes + 1, size - 1);

  const int64_t cut = std::find(points.begin(), points.end(), 0u) - points.begin();
  const lxc::Text texts[] = {{points.data(), cut, 4},
                             {points.data() + cut, std::ssize(points) - cut, 4}};
  const lxc::Vocabulary vocabulary = lxc::count_terms({texts, 1}, rules, 1, {});
  const std::vector<float> idf(vocabulary.counts.size(), 1.5f);
  const lxc::Featuriser featuriser(vocabulary.terms, idf, 4.0f, rules);

  lxc::Tokeniser tokeniser(rules, featuriser);
  const std::string terms = terms_of<uint32_t>(points, tokeniser);
  for (uint32_t point : decode(reinterpret_cast<const uint8_t*>(terms.data()), terms.size())) {
    require(point < 0xD800 || point > 0xDFFF, "terms are UTF-8");
  }
  const uint32_t top = *std::max_element(points.begin(), points.end());
  require(top > 0xFFFF || terms == terms_of<uint16_t>(points, tokeniser), "2 bytes wide is alike");
  require(top > 0xFF || terms == terms_of<uint8_t>(points, tokeniser), "1 byte wide is alike");
  check_ranges(tokeniser);

  const lxc::Featurised result =
      lxc::read_texts(featuriser, texts, {.for_training = true}, {}).texts.featurised;

  require_canonical(result.rows);
  // Which line is idle depends on the weights, which are made up here.
  require(rules.skip_idle_lines || result.rows.indptr[1] == std::ssize(idf),
          "a text holds its whole vocabulary");
  require(result.unknown_words <= result.words, "unknown words are words");
  for (int row = 0; row < 2; ++row) {
    double square = 0;
    for (int64_t at = result.rows.indptr[row]; at < result.rows.indptr[row + 1]; ++at) {
      square += result.rows.data[at] * result.rows.data[at];
    }
    require(square < 1.001, "a row is no longer than one");
  }
  return 0;
}
