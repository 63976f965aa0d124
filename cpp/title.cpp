#include "title.hpp"

#include <algorithm>

namespace lxc {
namespace {

// All in words.
constexpr size_t kLongestTitle = 60;
constexpr size_t kUsualTitle = 24;       // a longer line is more likely a paragraph
constexpr size_t kOpening = 12;          // stands for the title where the first sentence runs on
constexpr size_t kShortestSentence = 3;  // a full stop before this ends "Dr." or "1."
constexpr size_t kShortLine = 5;         // a longer line is taken to say something
constexpr size_t kEchoWithin = 400;

constexpr int kMostIdleLines = 3;
constexpr float kCommonIdf = 2.1f;  // of a word that a third of all texts hold

class TitleFinder {
 public:
  TitleFinder(std::string_view text, std::span<const Term> words, const TextRules& rules,
              const WordUse& use)
      : text_(text), words_(words), rules_(rules), use_(use) {}

  // The first word of the next line.
  size_t line_end(size_t first) const {
    const size_t end = text_.find('\n', words_[first].begin);
    while (first < words_.size() && words_[first].begin < end) ++first;
    return first;
  }

  // The title that the line from `first` to `last` gives.
  WordRange of_line(size_t first, size_t last) const {
    const size_t count = last - first;
    if (last < words_.size()) return {first, first + std::min(count, kLongestTitle)};
    if (!rules_.title_from_sentence) return {first, count > kLongestTitle ? first : last};
    const size_t end = advance(first, kUsualTitle);
    if (end == last) return {first, last};
    for (size_t next = advance(first, kShortestSentence); next <= end; ++next) {
      if (ends_sentence(gap_after(next - 1))) return {first, next};
    }
    return {first, advance(first, kOpening)};
  }

  // A short line is in doubt when the text does not come back to its words. It is passed over if
  // it ends as a greeting does, holds only common words, or has no claim to be the title where the
  // next line has one. If not, it stays, and shares the title with a next line that looks like one.
  WordRange past_idle_lines() const {
    size_t first = 0, line = 0, last = line_end(0);
    for (int passed = 0; passed < kMostIdleLines && last < words_.size(); ++passed) {
      if (advance(line, kShortLine) < last || is_echoed(line, last)) break;
      const size_t next = line_end(last);
      const bool has_rival = next < words_.size() && next <= advance(last, kUsualTitle);
      const bool is_beaten = has_rival && !has_title_word(line, last) &&
                             (has_title_word(last, next) || is_echoed(last, next));
      if (first == line && (is_beaten || ends_with_comma(last - 1) || all_common(line, last))) {
        first = last;
      } else if (!has_rival) {
        break;
      }
      line = last;
      last = next;
    }
    return {first, of_line(line, last).last};
  }

 private:
  std::string_view spelling(size_t word) const {
    return {text_.data() + words_[word].begin, words_[word].size};
  }

  // The word that stands `length` words after `word`, or the end.
  size_t advance(size_t word, size_t length) const {
    if (words_.size() - word <= length) return words_.size();
    for (size_t quarters = 0; word < words_.size() && quarters < 4 * length; ++word) {
      quarters += quarters_of(words_[word]);
    }
    return word;
  }

  // What stands between a word and the next. The n-grams of a script without spaces overlap.
  std::string_view gap_after(size_t word) const {
    const size_t begin = words_[word].begin + words_[word].size;
    const size_t end = word + 1 < words_.size() ? words_[word + 1].begin : text_.size();
    return begin < end ? text_.substr(begin, end - begin) : std::string_view();
  }

  static bool holds_any(std::string_view gap, std::initializer_list<std::string_view> signs) {
    return std::any_of(signs.begin(), signs.end(),
                       [&](std::string_view sign) { return gap.find(sign) != gap.npos; });
  }

  // Folding has made full-width signs ASCII.
  static bool ends_sentence(std::string_view gap) {
    return gap != " " && holds_any(gap, {". ", "?", "!", "。", "؟", "।"});
  }

  bool ends_with_comma(size_t word) const {
    const std::string_view gap = gap_after(word);
    return holds_any(gap.substr(0, gap.find('\n')), {",", "、", "،"});
  }

  // A word's first bytes, which its inflected forms share: five, or seven outside ASCII.
  uint64_t start_of(size_t word) const {
    const uint64_t bytes = eight_bytes(text_.data() + words_[word].begin);
    const size_t size = std::min<size_t>(words_[word].size, bytes & 0x80 ? 7 : 5);
    return bytes << (64 - 8 * size);
  }

  // Whether words that come again soon after the line hold over half of its weight.
  bool is_echoed(size_t first, size_t last) const {
    const size_t end = std::min(words_.size(), last + kEchoWithin);
    float balance = 0;
    for (size_t word = first; word < last; ++word) {
      const uint64_t start = start_of(word);
      size_t later = last;
      while (later < end && start_of(later) != start) ++later;
      const float weight = use_.idf(spelling(word));
      balance += later < end ? weight : -weight;
    }
    return balance > 0;
  }

  // Among few texts every word is in a large share, so it must also be far from the rarest.
  bool is_common(size_t word) const {
    return use_.idf(spelling(word)) < std::min(kCommonIdf, (1 + use_.unknown_idf()) / 2);
  }

  bool all_common(size_t first, size_t last) const {
    while (first < last && is_common(first)) ++first;
    return first == last;
  }

  bool has_title_word(size_t first, size_t last) const {
    while (first < last && (is_common(first) || !use_.is_title_word(spelling(first)))) ++first;
    return first < last;
  }

  std::string_view text_;
  std::span<const Term> words_;
  const TextRules& rules_;
  const WordUse& use_;
};

}  // namespace

WordRange find_title(std::string_view text, std::span<const Term> words, Layout layout,
                     const TextRules& rules, const WordUse& use) {
  if (words.empty()) return {};
  const TitleFinder finder(text, words, rules, use);
  if (layout == Layout::one_line) return finder.of_line(0, words.size());
  if (layout == Layout::lines && rules.skip_idle_lines) return finder.past_idle_lines();
  return finder.of_line(0, finder.line_end(0));
}

}  // namespace lxc
