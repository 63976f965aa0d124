#include "names.hpp"

#include <cmath>

#include "rough.hpp"

namespace lxc {
namespace {

constexpr float kClearFit = 0.5f;  // a weaker match does not cover the shorter names in it
// What a match adds to its label's strength, beside its fit.
constexpr float kInTitle = 3, kInsideLonger = 0.4f, kFadeAfter = 50;

std::vector<int32_t> numbers_of(std::span<const uint8_t> kinds, bool titles_only) {
  std::vector<int32_t> numbers;
  for (int32_t number = 0; number < std::ssize(kinds); ++number) {
    if (((kinds[number] & kTitlesOnly) != 0) == titles_only) numbers.push_back(number);
  }
  return numbers;
}

}  // namespace

NameMatcher::NameMatcher(std::span<const Text> names, std::span<const int32_t> labels,
                         std::span<const uint8_t> kinds, int64_t n_labels, const Runner& runner)
    : n_labels_(n_labels),
      anywhere_(names, labels, kinds, numbers_of(kinds, false), runner),
      in_titles_(names, labels, kinds, numbers_of(kinds, true), runner) {}

void NameMatcher::match(const Tokeniser& tokeniser, std::span<const Term> words, bool in_full,
                        Workspace& work, Findings& out) const {
  using Hit = NameIndex::Hit;
  using Summary = Workspace::Summary;
  const auto is_title = [](const Term& word) { return word.in_title; };
  const auto title = std::find_if(words.begin(), words.end(), is_title);
  const auto title_first = static_cast<int32_t>(title - words.begin());
  const auto title_words =
      static_cast<int32_t>(std::find_if_not(title, words.end(), is_title) - title);
  work.hits.clear();
  anywhere_.find(tokeniser, words, 0, static_cast<int32_t>(words.size()), work.anywhere, work.hits);
  const int64_t n_anywhere = std::ssize(work.hits);
  in_titles_.find(tokeniser, words, title_first, title_first + title_words, work.in_titles,
                  work.hits);
  // A label's hits must come in the text's order, as each is compared with the one before.
  const auto is_earlier = [](const Hit& a, const Hit& b) { return a.anchor < b.anchor; };
  std::inplace_merge(work.hits.begin(), work.hits.begin() + n_anywhere, work.hits.end(),
                     is_earlier);
  work.longest.assign(words.size(), 0);
  for (const Hit& hit : work.hits) {
    for (int32_t place = hit.first; hit.fit >= kClearFit && place <= hit.last; ++place) {
      work.longest[place] = std::max(work.longest[place], hit.name->words);
    }
  }
  const auto in_title = [&](const Hit& hit) {
    return words[hit.first].in_title && words[hit.last].in_title;
  };
  auto& summaries = work.summaries;
  summaries.clear();
  work.seen.reset(work.hits.size());
  for (Hit& hit : work.hits) {
    int32_t& place = work.seen.insert(hit.name->label);
    if (place < 0) {
      place = static_cast<int32_t>(summaries.size());
      summaries.push_back({&hit, &hit, 0, 0, 0, 0, 0, 0, 0, hit.first, hit.last});
      continue;
    }
    // Two names of a label on the same words are one match.
    Hit*& latest = summaries[place].latest;
    const bool overlap = hit.first <= latest->last;
    if (overlap && hit.fit * hit.name->words <= latest->fit * latest->name->words) {
      hit.fit = 0;
    } else {
      if (overlap) latest->fit = 0;
      latest = &hit;
    }
  }
  const float unit = words.empty() ? 1 : length_of(words[words.size() / 2]);
  for (const Hit& hit : work.hits) {
    if (hit.fit == 0) continue;
    Summary& sum = summaries[work.seen.find(hit.name->label)];
    const bool covered =
        std::min(work.longest[hit.first], work.longest[hit.last]) > hit.name->words;
    const float worth = hit.fit * (in_title(hit) ? kInTitle : 1) * (covered ? kInsideLonger : 1) /
                        std::sqrt(1 + unit * static_cast<float>(hit.first) / kFadeAfter);
    if (worth > sum.best_worth) sum.best = &hit;
    sum.best_worth = std::max(sum.best_worth, worth);
    sum.strength += worth;
    sum.count += 1;
    sum.covered += covered;
    sum.fit = std::max(sum.fit, hit.fit);
    sum.last = hit.last;
    if (in_title(hit) && hit.fit > sum.title_fit) {
      sum.title_fit = hit.fit;
      sum.title_words = hit.name->words;
    }
  }
  for (const Summary& sum : summaries) {
    const NameIndex::Name& name = *sum.best->name;
    const float name_words = std::max(1.0f, name.words * length_of(words[sum.best->first]));
    // A name of several words is seldom met by chance.
    out.labels.push(name.label, rough_log2(sum.strength * std::min(name_words, 3.0f) + 1e-6f));
    if (!in_full) continue;
    out.notes.insert(out.notes.end(), {name.number, sum.best->first, sum.best->last});
    out.numbers.resize(out.numbers.size() + kMatchNumbers);
    float* numbers = &out.numbers.back() + 1 - kMatchNumbers;
    numbers[kMatched] = 1;
    numbers[kStrength] = rough_log2(1 + 4 * sum.strength);
    numbers[kCount] = rough_log2(sum.count);
    numbers[kSpread] = static_cast<float>(sum.last - sum.first) / static_cast<float>(words.size());
    numbers[kFirstPlace] = rough_log2(1 + unit * static_cast<float>(sum.first));
    numbers[kTitleFit] = sum.title_fit;
    numbers[kTitleShare] = sum.title_words / static_cast<float>(std::max<int64_t>(title_words, 1));
    numbers[kFit] = sum.fit;
    numbers[kBySynonym] = (name.kind & kSynonym) != 0;
    numbers[kByLanguage] = (name.kind & kOtherLanguage) != 0;
    numbers[kNameWords] = rough_log2(name_words);
    numbers[kNameLetters] = rough_log2(name.letters);
    numbers[kCovered] = sum.covered / sum.count;
  }
  out.labels.end_row();
}

}  // namespace lxc
