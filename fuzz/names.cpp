// Any names and any text give matches that lie within the text, with finite numbers.
#include <algorithm>
#include <set>

#include "checks.hpp"
#include "text_batch.hpp"
#include "texts.hpp"

namespace {

constexpr int32_t kLabels = 5;  // fewer than the names, so that some are synonyms

void check(const lxc::Findings& found, std::span<const int32_t> labels, int64_t n_words) {
  const lxc::Csr& rows = found.labels;
  require(found.numbers.size() == rows.data.size() * lxc::kMatchNumbers &&
              found.notes.size() == rows.data.size() * 3,
          "each match has its numbers and notes");
  for (float number : found.numbers) {
    require(std::isfinite(number) && number >= 0, "numbers are finite and not negative");
  }
  for (int64_t row = 0; row < rows.rows(); ++row) {
    std::set<int32_t> seen;
    for (int64_t at = rows.indptr[row]; at < rows.indptr[row + 1]; ++at) {
      const int32_t* note = &found.notes[3 * at];
      require(seen.insert(rows.indices[at]).second, "a row has a label once");
      require(labels[note[0]] == rows.indices[at], "the best name is the label's");
      require(0 <= note[1] && note[1] <= note[2] && note[2] < n_words, "a match is in the text");
      require(std::isfinite(rows.data[at]), "strengths are finite");
      require(found.numbers[at * lxc::kMatchNumbers + lxc::kFit] <= 1, "no fit beats the exact");
    }
  }
}

}  // namespace

// The first byte switches the rules. Names, parted by '|', end at a zero byte; the text follows.
extern "C" int LLVMFuzzerTestOneInput(const uint8_t* bytes, size_t size) {
  if (size < 2) return 0;
  const lxc::TextRules rules = rules_of(bytes[0]);
  const std::vector<uint32_t> points = decode(bytes + 1, size - 1);
  const auto end = std::find(points.begin(), points.end(), 0u);
  std::vector<lxc::Text> names;
  std::vector<int32_t> labels;
  std::vector<uint8_t> kinds;
  for (auto at = points.begin(); at != end;) {
    const auto bar = std::find(at, end, uint32_t{'|'});
    labels.push_back(names.size() % kLabels);
    kinds.push_back(names.size() % 8);
    names.push_back({&*at, bar - at, 4});
    at = bar + (bar != end);
  }
  const lxc::NameMatcher matcher(names, labels, kinds, kLabels, {});
  const lxc::Featuriser featuriser("", {}, 4.0f, rules);
  const lxc::Text text[] = {{points.data() + (end - points.begin()), points.end() - end, 4}};

  const lxc::TextBatch full = lxc::read_texts(featuriser, text, {{&matcher}, false, 6, 3}, {});
  lxc::Tokeniser tokeniser(rules, featuriser);
  tokeniser.split(text[0]);
  check(full.texts.found[0], labels, std::ssize(tokeniser.words()));
  check(full.passages.found[0], labels, std::ssize(tokeniser.words()));

  const lxc::TextBatch brief = lxc::read_texts(featuriser, text, {{&matcher}, true}, {});
  const lxc::Csr &served = full.texts.found[0].labels, &trained = brief.texts.found[0].labels;
  require(served.indices == trained.indices && served.data == trained.data,
          "training and tagging find the same");
  return 0;
}
