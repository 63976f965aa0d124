#include "name_index.hpp"

#include <numeric>
#include <utility>

#include "largest.hpp"

namespace lxc {
namespace {

constexpr size_t kShortestKey = 4, kLongestEnding = 2;  // characters
// Outside the title a word may be this many characters longer than the name's. Further on it is a
// compound, and such matches would be many and weak.
constexpr size_t kLongestSuffix = 4;
constexpr size_t kMostWords = 48;  // a longer name is never matched
// How well a word fits: with a short ending added, with its own ending changed, and with more
// added.
constexpr float kInflected = 0.85f, kReinflected = 0.6f, kCompounded = 0.35f;
enum Fit : uint8_t { kUnfit, kExact, kEndingAdded, kEndingChanged, kMoreAdded };
constexpr float kFits[] = {0, 1, kInflected, kReinflected, kCompounded};
constexpr float kReordered = 0.8f;  // a name's fit where its words come in another order
// A name of up to three words lies within five of its anchor. The heads of longer ones are marked.
constexpr int32_t kNearWords = 3, kNear = 2 * kNearWords - 1;
constexpr uint16_t kFar = 1 << NameIndex::kHeadBits;
// A workspace forgets its words once it has more than these, which keeps it to a few megabytes.
constexpr size_t kMostKnown = 80000, kMostLeads = 400000;
constexpr int32_t kWordsInHand = 512;

bool starts_character(char byte) { return (byte & 0xC0) != 0x80; }

size_t characters(std::string_view bytes) {
  size_t count = 0;
  for (const char byte : bytes) count += starts_character(byte);
  return count;
}

uint16_t head_of(const char* word, size_t size) {
  const auto bytes = static_cast<uint32_t>(eight_bytes(word))
                     << (32 - 8 * std::min(size, kShortestKey));
  return static_cast<uint16_t>(bytes * 2654435761u >> (32 - NameIndex::kHeadBits));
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

struct Spelt {
  uint64_t hash;
  NameIndex::Word word;
};

Spelt spelt(std::string_view key, bool unspaced) {
  const size_t length = characters(key), whole = key.size();
  // Numbers, codes, n-grams and the shortest words must be exact. "Cat" may be "cats".
  const bool exact = unspaced || length < 3 || static_cast<uint8_t>(key.back()) < 'a';
  NameIndex::Word word{};
  word.slack = exact ? 0 : length < kShortestKey ? 1 : 255;
  for (size_t cut = 0; !exact && cut < kLongestEnding && cut + kShortestKey < length; ++cut) {
    size_t size = key.size() - 1;
    while (!starts_character(key[size])) --size;
    if (whole - size <= sizeof word.ending) key = key.substr(0, size);
  }
  const uint64_t hash = hash_term(key);
  word.hash = static_cast<uint32_t>(hash);
  word.head = head_of(key.data(), key.size());
  word.key_size = static_cast<uint8_t>(key.size());
  word.ending_size = static_cast<uint8_t>(whole - key.size());
  std::copy_n(key.data() + key.size(), word.ending_size, word.ending);
  return {hash, word};
}

// The word of the text must begin with the key.
inline Fit fit_of(const NameIndex::Word& word, std::string_view text, bool in_title) {
  const std::string_view ending(word.ending, word.ending_size), rest = text.substr(word.key_size);
  size_t shared = 0;
  while (shared < ending.size() && shared < rest.size() && ending[shared] == rest[shared]) ++shared;
  while (shared < ending.size() && shared > 0 && !starts_character(ending[shared])) --shared;
  const size_t extra = characters(rest.substr(shared));
  if (extra > word.slack) return kUnfit;
  if (shared < ending.size()) {
    return extra + characters(ending.substr(shared)) <= kLongestSuffix ? kEndingChanged : kUnfit;
  }
  if (extra <= kLongestEnding) return extra == 0 ? kExact : kEndingAdded;
  return in_title || extra <= kLongestSuffix ? kMoreAdded : kUnfit;
}

}  // namespace

NameIndex::NameIndex(std::span<const Text> names, std::span<const int32_t> labels,
                     std::span<const uint8_t> kinds, std::span<const int32_t> numbers,
                     const Runner& runner) {
  constexpr int64_t kGrain = 2048;
  std::vector<std::vector<Spelt>> chunks((numbers.size() + kGrain - 1) / kGrain);
  std::vector<Name> unsorted(numbers.size());
  parallel_for(runner, std::ssize(numbers), kGrain, [&](int64_t begin, int64_t end, int) {
    Tokeniser tokeniser;
    std::vector<Spelt> chunk;
    for (int64_t at = begin; at < end; ++at) {
      const int32_t number = numbers[at];
      const auto words = tokeniser.read(without_qualifier(names[number]));
      if (words.size() > kMostWords) continue;
      size_t letters = 0;
      for (const Term& word : words) {
        chunk.push_back(spelt(tokeniser.spelling(word), word.unspaced));
        letters += characters(tokeniser.spelling(word));
      }
      unsorted[at] = {{},
                      labels[number],
                      number,
                      0,
                      static_cast<uint8_t>(words.size()),
                      0,
                      static_cast<uint8_t>(std::min<size_t>(letters, 255)),
                      kinds[number],
                      0};
    }
    chunks[begin / kGrain] = std::move(chunk);
  });
  std::erase_if(unsorted, [](const Name& name) { return name.words == 0; });
  size_t n_words = 0;
  for (const auto& chunk : chunks) n_words += chunk.size();
  reserve_large(words_, n_words);
  std::vector<uint64_t> hashes;
  hashes.reserve(n_words);
  for (const auto& chunk : chunks) {
    for (const Spelt& word : chunk) {
      hashes.push_back(word.hash);
      words_.push_back(word.word);
    }
  }

  // Rough counts are enough to tell the rarest key, and take one small table.
  std::vector<uint16_t> uses(std::bit_ceil(2 * hashes.size() + 2));
  const auto uses_of = [&](const Word& word) -> uint16_t& {
    return uses[word.hash & (uses.size() - 1)];
  };
  for (const Word& word : words_) uses_of(word) += uses_of(word) < UINT16_MAX;
  // Among equals, a longer key is met less often in texts.
  const auto rarer = [&](const Word& a, const Word& b) {
    return std::pair(uses_of(a), b.key_size) < std::pair(uses_of(b), a.key_size);
  };
  int32_t first_word = 0;
  for (Name& name : unsorted) {
    const Word* own = words_.data() + (name.first_word = first_word);
    first_word += name.words;
    name.anchor_place = static_cast<uint8_t>(std::min_element(own, own + name.words, rarer) - own);
    name.anchor = own[name.anchor_place];
  }
  std::ranges::stable_partition(unsorted, [](const Name& name) { return name.words == 1; });
  const auto each_with_key = [&](const auto& visit) {
    const auto hash_of = [&](const Name& name) {
      return hashes[name.first_word + name.anchor_place];
    };
    for (size_t i = 0; i < unsorted.size(); ++i) {
      keys_.expect(hash_of(unsorted[std::min(i + 16, unsorted.size() - 1)]));
      visit(unsorted[i], keys_.insert(hash_of(unsorted[i])), hash_of(unsorted[i]));
    }
  };
  const size_t filter_bits = std::bit_ceil(8 * unsorted.size() + 512);
  filter_.resize(filter_bits / 64);
  filter_shift_ = std::countl_zero(uint64_t{filter_bits - 1});
  keys_.reset(unsorted.size() * 3 / 4);
  // First `last` counts a key's names, negated. Then it rises as they are filled in.
  each_with_key([&](const Name&, Key& key, uint64_t hash) {
    --key.last;
    filter_[hash >> filter_shift_ >> 6] |= uint64_t{1} << (hash >> filter_shift_ & 63);
  });
  reserve_large(names_, unsorted.size());
  names_.resize(unsorted.size());
  int32_t taken = 0;
  each_with_key([&](const Name& name, Key& key, uint64_t) {
    if (key.last < 0) {
      const int32_t count = -key.last;
      key = {taken, taken};
      taken += count;
    }
    const int32_t to = key.last++;
    names_[to] = name;
    const Word *own = words_.data() + name.first_word, *other = nullptr;
    for (int32_t w = 0; w < name.words; ++w) {
      if (w != name.anchor_place && (!other || rarer(own[w], *other))) other = own + w;
    }
    if (other) names_[to].other_head = other->head | (name.words > kNearWords ? kFar : 0);
  });
}

void NameIndex::probe_strangers(const Tokeniser& tokeniser, std::span<const Term> words,
                                Workspace& work) const {
  auto& probes = work.probes;
  size_t count = 0;
  for (const int32_t place : work.strangers) {
    const Term& term = words[place];
    const std::string_view word = tokeniser.spelling(term);
    if (probes.size() < count + word.size()) probes.resize(2 * (count + word.size()));
    // Each probe is written either way, and kept if it ends a character.
    const size_t shortest =
        term.unspaced ? word.size()
                      : std::min(word.size(), kShortestKey - (word.size() <= kShortestKey));
    size_t left = term.in_title ? word.size() : kLongestEnding + kLongestSuffix + 1;
    for (size_t size = word.size(); size >= shortest && left > 0; --size) {
      const uint64_t hash = hash_term(word.substr(0, size));
      const bool whole = size == word.size() || starts_character(word[size]);
      prefetch(&filter_[hash >> filter_shift_ >> 6]);
      probes[count] = {hash, place, static_cast<int32_t>(size)};
      count += whole;
      left -= whole;
    }
  }
  const auto passes = [&](int64_t i) {
    const uint64_t bit = probes[i].hash >> filter_shift_;
    return filter_[bit >> 6] >> (bit & 63) & 1;
  };
  for_each_passing(static_cast<int64_t>(std::exchange(count, 0)), passes, [&](int64_t i) {
    keys_.expect(probes[i].hash);
    probes[count++] = probes[i];
  });
  work.keys.resize(count);
  for (size_t i = 0; i < count; ++i) {
    const Key key = work.keys[i] = keys_.find(probes[i].hash);
    for (int32_t at = key.first; at < std::min(key.last, key.first + 12); at += 2)
      prefetch(&names_[at]);
  }
}

void NameIndex::learn_strangers(const Tokeniser& tokeniser, std::span<const Term> words,
                                int32_t first, Workspace& work) const {
  size_t probe = 0;
  for (const int32_t place : work.strangers) {
    const std::string_view text = tokeniser.spelling(words[place]);
    const auto start = static_cast<int32_t>(work.leads.size());
    for (; probe < work.keys.size() && work.probes[probe].place == place; ++probe) {
      const Key key = work.keys[probe];
      for (int32_t at = key.first; at < key.last; ++at) {
        const Word& anchor = names_[at].anchor;
        // Sizes differ only where two keys have one hash.
        if (anchor.key_size != work.probes[probe].size) continue;
        const uint16_t head =
            names_[at].words == 1 ? head_of(text.data(), text.size()) : names_[at].other_head;
        if (const Fit fit = fit_of(anchor, text, words[place].in_title); fit != kUnfit) {
          work.leads.push_back({at, head, fit});
        }
      }
    }
    work.known.insert(work.hashes[place - first]) = {
        start, static_cast<int32_t>(work.leads.size()) - start};
  }
}

void NameIndex::look_up(const Tokeniser& tokeniser, std::span<const Term> words, int32_t first,
                        int32_t last, Workspace& work) const {
  if (work.known.size() > kMostKnown || work.leads.size() > kMostLeads) {
    work.known.reset(kMostKnown);
    work.leads.clear();
    reserve_large(work.leads, 2 * kMostLeads);
  }
  work.hashes.resize(last - first);
  for (int32_t place = first; place < last; ++place) {
    // A word of a title fits more names, so it counts as another word.
    const uint64_t hash = hash_term(tokeniser.spelling(words[place]));
    work.known.expect(work.hashes[place - first] = (hash ^ 2 * words[place].in_title) | 1);
  }
  size_t n_placed = 0, n_strangers = 0;
  work.placed.resize(last - first);
  work.strangers.resize(last - first);
  for (int32_t place = first; place < last; ++place) {
    const Workspace::Leads leads = work.known.find(work.hashes[place - first]);
    work.placed[n_placed] = {place, leads};
    work.strangers[n_strangers] = place;
    n_placed += leads.count != 0;
    n_strangers += leads.count < 0;
  }
  work.placed.resize(n_placed);
  work.strangers.resize(n_strangers);
  for (const auto& [place, leads] : work.placed) {
    const Workspace::Lead* own = work.leads.data() + std::max(leads.first, 0);
    prefetch(own), prefetch(own + leads.count / 2), prefetch(own + std::max(leads.count, 1) - 1);
  }
  probe_strangers(tokeniser, words, work);
  learn_strangers(tokeniser, words, first, work);
  for_each_passing(
      std::ssize(work.placed), [&](int64_t i) { return work.placed[i].leads.count < 0; },
      [&](int64_t i) {
        work.placed[i].leads = work.known.find(work.hashes[work.placed[i].place - first]);
      });
}

NameIndex::Hit NameIndex::completed(Hit hit, const Tokeniser& tokeniser,
                                    std::span<const Term> words, int32_t first,
                                    int32_t last) const {
  const Name& name = *hit.name;
  const int32_t anchor = hit.anchor, window = 2 * name.words;
  int32_t previous = -1;
  bool in_order = true;
  for (int32_t w = 0; w < name.words && hit.fit > 0; ++w) {
    int32_t place = anchor;
    if (w != name.anchor_place) {
      // The word nearest to where this one would stand, among those that keep the window.
      const Word& word = words_[name.first_word + w];
      const int32_t expected = anchor + w - name.anchor_place;
      float fit = 0;
      for (int32_t at = std::max(hit.last - window + 1, first);
           at < std::min(hit.first + window, last); ++at) {
        const std::string_view text = tokeniser.spelling(words[at]);
        if (head_of(text.data(), word.key_size) != word.head || at == anchor) continue;
        if (text.size() < word.key_size || (words[at].unspaced && text.size() > word.key_size))
          continue;
        if (static_cast<uint32_t>(hash_term(text.substr(0, word.key_size))) != word.hash) continue;
        if (fit > 0 && std::abs(at - expected) >= std::abs(place - expected)) continue;
        if (const float own = kFits[fit_of(word, text, words[at].in_title)]; own > 0) {
          fit = own;
          place = at;
        }
      }
      hit = {&name, anchor, std::min(hit.first, place), std::max(hit.last, place), hit.fit * fit};
    }
    in_order &= std::exchange(previous, place) < place;
  }
  const float tightness =
      static_cast<float>(name.words) / static_cast<float>(hit.last - hit.first + 1);
  hit.fit *= std::min(tightness, 1.0f) * (in_order ? 1 : kReordered);
  return hit;
}

void NameIndex::find(const Tokeniser& tokeniser, std::span<const Term> words, int32_t first,
                     int32_t last, Workspace& work, std::vector<Hit>& hits) const {
  if (names_.empty() || first == last) return;
  work.heads.reset();
  work.head_bits.assign(last - first + 2 * kNear, 0);
  for (int32_t place = first; place < last; ++place) {
    const std::string_view word = tokeniser.spelling(words[place]);
    const uint16_t head = head_of(word.data(), word.size());
    const uint16_t shorter = head_of(word.data(), word.size() - (word.size() == kShortestKey));
    work.heads[head] = work.heads[shorter] = true;
    work.head_bits[place - first + kNear] = uint64_t{1} << head % 64 | uint64_t{1} << shorter % 64;
  }
  for (int32_t from = first; from < last; from += kWordsInHand) {
    look_up(tokeniser, words, from, std::min(from + kWordsInHand, last), work);
    auto& candidates = work.candidates;
    size_t count = 0;
    for (const auto& [place, leads] : work.placed) {
      if (candidates.size() < count + leads.count) candidates.resize(2 * (count + leads.count));
      uint64_t near = 0;
      for (int32_t i = 0; i <= 2 * kNear; ++i) near |= work.head_bits[place - first + i];
      for (const auto& lead : std::span(work.leads).subspan(leads.first, leads.count)) {
        if (!(((near >> lead.head % 64) | (lead.head >> kHeadBits)) & work.heads[lead.head % kFar]))
          continue;
        prefetch(&names_[lead.name]);
        candidates[count++] = {lead.name, place, kFits[lead.fit]};
      }
    }
    for (size_t i = 0; i < count; ++i) prefetch(&words_[names_[candidates[i].name].first_word]);
    for (const auto& [name, place, fit] : std::span(candidates).first(count)) {
      Hit hit{&names_[name], place, place, place, fit};
      if (hit.name->words > 1) hit = completed(hit, tokeniser, words, first, last);
      if (hit.fit > 0) hits.push_back(hit);
    }
  }
}

}  // namespace lxc
