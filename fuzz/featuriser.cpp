// Any code points give UTF-8 terms, a vocabulary that loads, and rows no longer than one.
#include <utf8proc.h>

#include <algorithm>
#include <string>

#include "checks.hpp"
#include "featurise.hpp"

namespace {

// Python strings may hold lone surrogates, so bytes that are not UTF-8 become those.
std::vector<uint32_t> decode(const uint8_t* bytes, size_t size) {
  std::vector<uint32_t> points;
  for (size_t at = 0; at < size;) {
    int32_t point;
    const auto length = utf8proc_iterate(bytes + at, size - at, &point);
    points.push_back(length > 0 ? point : 0xDC00 + bytes[at]);
    at += length > 0 ? length : 1;
  }
  return points;
}

template <class Char>
std::string terms_of(const std::vector<uint32_t>& points, lxc::Tokeniser& tokeniser) {
  const std::vector<Char> chars(points.begin(), points.end());
  std::string terms;
  for (const lxc::Term& term : tokeniser.split({chars.data(), std::ssize(chars), sizeof(Char)})) {
    const std::string_view spelling = tokeniser.spelling(term);
    require(!spelling.empty() && spelling.find('\n') == spelling.npos, "a term fills one line");
    terms.append(spelling).push_back('\n');
  }
  return terms;
}

}  // namespace

// The first byte switches bigrams, and a zero byte ends the first of two texts.
extern "C" int LLVMFuzzerTestOneInput(const uint8_t* bytes, size_t size) {
  if (size < 2) return 0;
  const bool bigrams = bytes[0] & 1;
  const std::vector<uint32_t> points = decode(bytes + 1, size - 1);

  lxc::Tokeniser tokeniser(bigrams);
  const std::string terms = terms_of<uint32_t>(points, tokeniser);
  for (uint32_t point : decode(reinterpret_cast<const uint8_t*>(terms.data()), terms.size())) {
    require(point < 0xD800 || point > 0xDFFF, "terms are UTF-8");
  }
  const uint32_t top = *std::max_element(points.begin(), points.end());
  require(top > 0xFFFF || terms == terms_of<uint16_t>(points, tokeniser), "2 bytes wide is alike");
  require(top > 0xFF || terms == terms_of<uint8_t>(points, tokeniser), "1 byte wide is alike");

  const int64_t cut = std::find(points.begin(), points.end(), 0u) - points.begin();
  const lxc::Text texts[] = {{points.data(), cut, 4},
                             {points.data() + cut, std::ssize(points) - cut, 4}};
  const lxc::Vocabulary vocabulary = lxc::count_terms({texts, 1}, bigrams, 1, {});
  const std::vector<float> idf(vocabulary.counts.size(), 1.5f);
  const lxc::Featuriser featuriser(vocabulary.terms, idf, {bigrams, 3.0f, 2.0f});
  const lxc::Featurised result = featuriser.transform(texts, true, {});

  require_canonical(result.rows);
  require(result.rows.indptr[1] == std::ssize(idf), "a text holds its whole vocabulary");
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
