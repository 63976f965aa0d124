#include "names.hpp"

#include <cmath>
#include <numeric>
#include <utility>

#include "rough.hpp"

namespace lxc {
namespace {

constexpr size_t kShortestKey = 4, kLongestEnding = 2;  // characters
constexpr size_t kMostWords = 48;                       // a longer name is never matched
constexpr int kSizeBits = 16;
// How well a word fits: with a short ending added, with its own ending changed, and as the start
// of a compound.
constexpr float kInflected = 0.85f, kReinflected = 0.6f, kCompounded = 0.35f;
constexpr float kReordered = 0.8f;  // a name's fit where its words come in another order
constexpr float kClearFit = 0.5f;   // a weaker match does not cover the shorter names in it
// What a match adds to its label's strength, beside its fit.
constexpr float kInTitle = 3, kInsideLonger = 0.4f, kFadeAfter = 50;

bool starts_character(char byte) { return (byte & 0xC0) != 0x80; }

size_t characters(std::string_view bytes) {
  return std::count_if(bytes.begin(), bytes.end(), starts_character);
}

size_t size_slot(const char* word) {
  return static_cast<uint32_t>(eight_bytes(word)) * 2654435761u >> (32 - kSizeBits);
}

// "Mercury (planet)" and "Bank <Institut>" are matched by their first word.
Text without_qualifier(Text name) {
  const auto at = [&](int64_t i) -> uint32_t {
    if (name.width == 1) return static_cast<const uint8_t*>(name.data)[i];
    if (name.width == 2) return static_cast<const uint16_t*>(name.data)[i];
    return static_cast<const uint32_t*>(name.data)[i];
  };
  const uint32_t end = name.length > 0 ? at(name.length - 1) : 0;
  const uint32_t opening = end == ')' ? '(' : end == '>' ? '<' : end == 0xFF09 ? 0xFF08 : 0;
  for (int64_t i = 1; opening != 0 && i < name.length; ++i) {
    if (at(i) == opening && (at(i - 1) == ' ' || at(i - 1) >= 0x80))
      return {name.data, i, name.width};
  }
  return name;
}

}  // namespace

NameMatcher::NameMatcher(std::span<const Text> names, std::span<const int32_t> labels,
                         std::span<const uint8_t> kinds, int64_t n_labels, const Runner& runner)
    : n_labels_(n_labels), sizes_(size_t{1} << kSizeBits) {
  struct Spelt {
    uint64_t hash;
    uint32_t slot, size;
    Word word;
  };
  constexpr int64_t kGrain = 2048;
  std::vector<std::vector<Spelt>> chunks((names.size() + kGrain - 1) / kGrain);
  std::vector<Name> unsorted(names.size());
  parallel_for(runner, std::ssize(names), kGrain, [&](int64_t begin, int64_t end, int) {
    Tokeniser tokeniser;
    for (int64_t number = begin; number < end; ++number) {
      const auto words = tokeniser.read(without_qualifier(names[number]));
      Name& name = unsorted[number];
      name = {labels[number], static_cast<int32_t>(number), 0, 0, 0, 0, 0, kinds[number]};
      if (words.size() > kMostWords) continue;
      size_t letters = 0;
      for (const Term& term : words) {
        std::string_view key = tokeniser.spelling(term);
        const size_t length = characters(key), whole = key.size();
        // Numbers, codes, n-grams and the shortest words must be exact. "Cat" may be "cats".
        const bool exact = term.unspaced || length < 3 || (key.back() > 0 && key.back() < 'a');
        Word word{0, {}, 0, static_cast<uint8_t>(exact ? 0 : length < kShortestKey ? 1 : 255)};
        for (size_t cut = 0; !exact && cut < kLongestEnding && cut + kShortestKey < length; ++cut) {
          size_t size = key.size() - 1;
          while (!starts_character(key[size])) --size;
          if (whole - size <= sizeof word.ending) key = key.substr(0, size);
        }
        word.ending_size = static_cast<uint8_t>(whole - key.size());
        std::copy_n(key.data() + key.size(), word.ending_size, word.ending);
        chunks[begin / kGrain].push_back({hash_term(key),
                                          static_cast<uint32_t>(size_slot(key.data())),
                                          static_cast<uint32_t>(key.size()), word});
        letters += length;
      }
      name.words = static_cast<uint8_t>(words.size());
      name.letters = static_cast<uint8_t>(std::min<size_t>(letters, 255));
    }
  });

  std::vector<int32_t> uses;
  std::vector<Word> words;
  keys_.reset(names.size() / 2);
  for (const auto& chunk : chunks) {
    for (size_t i = 0; i < chunk.size(); ++i) {
      keys_.expect(chunk[std::min(i + 16, chunk.size() - 1)].hash);
      Key& key = keys_.insert(chunk[i].hash);
      if (key.id < 0) {
        key.id = static_cast<int32_t>(uses.size());
        uses.push_back(0);
        if (chunk[i].size >= kShortestKey) sizes_[chunk[i].slot] |= 1u << chunk[i].size % 32;
      }
      ++uses[key.id];
      words.emplace_back(chunk[i].word).key = key.id;
    }
  }
  std::erase_if(unsorted, [](const Name& name) { return name.words == 0; });
  starts_.assign(uses.size() + 2, 0);
  int32_t first_word = 0;
  for (Name& name : unsorted) {
    const Word* own = words.data() + (name.first_word = first_word);
    first_word += name.words;
    const auto rarer = [&](const Word& a, const Word& b) { return uses[a.key] < uses[b.key]; };
    name.anchor = static_cast<uint8_t>(std::min_element(own, own + name.words, rarer) - own);
    const Word *anchor = own + name.anchor, *other = anchor;
    for (const Word* word = own; word != own + name.words; ++word) {
      if (word != anchor && (other == anchor || rarer(*word, *other))) other = word;
    }
    name.other_key = other->key;
    ++starts_[anchor->key + 2];
  }
  std::partial_sum(starts_.begin(), starts_.end(), starts_.begin());
  names_.resize(unsorted.size());
  for (const Name& name : unsorted) {
    names_[starts_[words[name.first_word + name.anchor].key + 1]++] = name;
  }
  words_.reserve(words.size());
  for (Name& name : names_) {
    const auto own = words.begin() + name.first_word;
    name.first_word = static_cast<int32_t>(words_.size());
    words_.insert(words_.end(), own, own + name.words);
  }
}

// `rest` is what follows the key in the text's word.
float NameMatcher::fit_of(const Word& word, std::string_view rest) {
  const std::string_view ending(word.ending, word.ending_size);
  size_t shared = 0;
  while (shared < ending.size() && shared < rest.size() && ending[shared] == rest[shared]) ++shared;
  while (shared < ending.size() && shared > 0 && !starts_character(ending[shared])) --shared;
  const size_t extra = characters(rest.substr(shared));
  if (extra > word.slack) return 0;
  if (shared < ending.size())
    return extra + characters(ending.substr(shared)) <= 4 ? kReinflected : 0;
  return extra == 0 ? 1 : extra <= kLongestEnding ? kInflected : kCompounded;
}

void NameMatcher::find_keys(const Tokeniser& tokeniser, std::span<const Term> words,
                            Workspace& work) const {
  auto& found = work.occurrences;
  found.clear();
  work.hashes.clear();
  for (int32_t place = 0; place < std::ssize(words); ++place) {
    const std::string_view word = tokeniser.spelling(words[place]);
    const auto look_up = [&](size_t size) {
      keys_.expect(work.hashes.emplace_back(hash_term(word.substr(0, size))));
      found.push_back({0, place, static_cast<int32_t>(size)});
    };
    if (word.size() < kShortestKey || words[place].unspaced) {
      look_up(word.size());
      continue;
    }
    if (word.size() == kShortestKey) look_up(kShortestKey - 1);
    const uint32_t sizes = sizes_[size_slot(word.data())];
    for (size_t base = 0; base <= word.size(); base += 32) {
      const size_t most = std::min<size_t>(word.size() - base, 31);
      uint32_t left = sizes & ((2u << most) - 1) & (base == 0 ? ~0u << kShortestKey : ~0u);
      for (; left != 0; left &= left - 1) look_up(base + std::countr_zero(left));
    }
  }
  size_t kept = 0;
  for (size_t i = 0; i < found.size(); ++i) {
    const int32_t key = keys_.find(work.hashes[i]).id;
    prefetch(starts_.data() + std::max(key, 0));
    found[kept] = {key, found[i].place, found[i].size};
    kept += key >= 0;
  }
  found.resize(kept);
  work.seen.reset(kept);
  work.starts.assign(words.size() + 1, 0);
  for (const Occurrence& occurrence : found) {
    prefetch(names_.data() + starts_[occurrence.key]);
    work.seen.insert(occurrence.key) = 0;
    ++work.starts[occurrence.place + 1];
  }
  std::partial_sum(work.starts.begin(), work.starts.end(), work.starts.begin());
}

void NameMatcher::find_hits(const Tokeniser& tokeniser, std::span<const Term> words,
                            Workspace& work) const {
  const auto n_words = static_cast<int32_t>(words.size());
  const auto fit_at = [&](const Word& word, const Occurrence& at) {
    return fit_of(word, tokeniser.spelling(words[at.place]).substr(at.size));
  };
  // First the names whose two rarest keys are both there, so that their words can be fetched.
  auto& hits = work.hits;
  hits.clear();
  for (int32_t i = 0; i < std::ssize(work.occurrences); ++i) {
    const int32_t key = work.occurrences[i].key;
    for (const Name& name :
         std::span(names_.data() + starts_[key], names_.data() + starts_[key + 1])) {
      if (work.seen.find(name.other_key) < 0) continue;
      prefetch(words_.data() + name.first_word);
      hits.push_back({&name, i, 0, 0});
    }
  }
  work.longest.assign(n_words, 0);
  size_t kept = 0;
  for (const Hit maybe : hits) {
    const Name& name = *maybe.name;
    const Word* own = words_.data() + name.first_word;
    const Occurrence& anchor = work.occurrences[maybe.first];
    Hit hit{&name, anchor.place, anchor.place, fit_at(own[name.anchor], anchor)};
    const int32_t window = 2 * name.words;
    int32_t previous = -1;
    bool in_order = true;
    for (int32_t w = 0; w < name.words && hit.fit > 0; ++w) {
      int32_t place = anchor.place;
      if (w != name.anchor) {
        // The occurrence nearest to where the word would stand, among those that keep the window.
        const int32_t expected = anchor.place + w - name.anchor;
        const int32_t from = work.starts[std::max(hit.last - window + 1, 0)];
        const int32_t to = work.starts[std::min(hit.first + window, n_words)];
        float fit = 0;
        for (const Occurrence& other : std::span(work.occurrences).subspan(from, to - from)) {
          if (other.key != own[w].key || other.place == anchor.place) continue;
          if (fit > 0 && std::abs(other.place - expected) >= std::abs(place - expected)) continue;
          if (const float own_fit = fit_at(own[w], other); own_fit > 0) {
            fit = own_fit;
            place = other.place;
          }
        }
        hit = {&name, std::min(hit.first, place), std::max(hit.last, place), hit.fit * fit};
      }
      in_order &= std::exchange(previous, place) < place;
    }
    if (hit.fit == 0) continue;
    const float tightness =
        static_cast<float>(name.words) / static_cast<float>(hit.last - hit.first + 1);
    hit.fit *= std::min(tightness, 1.0f) * (in_order ? 1 : kReordered);
    for (int32_t place = hit.first; hit.fit >= kClearFit && place <= hit.last; ++place) {
      work.longest[place] = std::max(work.longest[place], name.words);
    }
    hits[kept++] = hit;
  }
  hits.resize(kept);
}

void NameMatcher::match(const Tokeniser& tokeniser, std::span<const Term> words, bool in_full,
                        Workspace& work, Findings& out) const {
  find_keys(tokeniser, words, work);
  find_hits(tokeniser, words, work);
  const auto in_title = [&](const Hit& hit) {
    return words[hit.first].in_title && words[hit.last].in_title;
  };
  const auto title_words =
      std::count_if(words.begin(), words.end(), [](const Term& word) { return word.in_title; });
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
    const Name& name = *sum.best->name;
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
