// A flat table from a term's 64-bit hash to a value. Terms with one hash count as one term: among
// ten million terms, the chance of such a pair is three in a million. Hashes are never saved.
#pragma once

#include <algorithm>
#include <bit>
#include <cstdint>
#include <string_view>
#include <vector>

#include "prefetch.hpp"
#include "sparse.hpp"
#include "tokenise.hpp"

namespace lxc {

// `term` must be followed by kSlack readable bytes. Nearly all terms take one turn of the loop, so
// unlike a general hash this one has no branch that depends on their length.
inline uint64_t hash_term(std::string_view term) {
  const auto mix = [](uint64_t x) {  // SplitMix64's bijection
    x = (x ^ (x >> 30)) * 0xbf58476d1ce4e5b9;
    x = (x ^ (x >> 27)) * 0x94d049bb133111eb;
    return x ^ (x >> 31);
  };
  static constexpr uint64_t kMasks[] = {~uint64_t{0}, ~uint64_t{0}, 0, 0};
  uint64_t hash = 0;
  for (size_t at = 0; at < term.size(); at += 16) {
    const char* mask =
        reinterpret_cast<const char*>(kMasks) + 16 - std::min<size_t>(term.size() - at, 16);
    const auto half = [&](size_t i) { return eight_bytes(&term[at] + i) & eight_bytes(mask + i); };
    hash = mix(hash + half(0) + mix(hash ^ half(8)));
  }
  return std::max<uint64_t>(hash, 1);  // 0 marks a free slot
}

template <class Value>
class TermTable {
 public:
  // Empties the table, and makes room for `count` terms.
  void reset(size_t count) {
    const size_t room = std::bit_ceil(count + count / 2 + 8);
    slots_.clear();
    reserve_large(slots_, room);
    slots_.resize(room);
    size_ = 0;
  }

  size_t size() const { return size_; }

  void expect(uint64_t hash) const { prefetch(&slots_[home(hash)]); }

  // Returns the term's value, which is Value{} if the term is absent.
  const Value& find(uint64_t hash) const { return slots_[locate(hash)].value; }

  // As find, but adds an absent term.
  Value& insert(uint64_t hash) {
    if (4 * size_ > 3 * slots_.size()) grow();
    Slot& slot = slots_[locate(hash)];
    size_ += slot.hash == 0;
    slot.hash = hash;
    return slot.value;
  }

  template <class Visit>
  void for_each(const Visit& visit) const {
    for (const Slot& slot : slots_) {
      if (slot.hash) visit(slot.hash, slot.value);
    }
  }

 private:
  struct Slot {
    uint64_t hash = 0;
    Value value{};
  };

  size_t home(uint64_t hash) const { return hash & (slots_.size() - 1); }

  size_t locate(uint64_t hash) const {
    size_t at = home(hash);
    // One branch for "found" and "free", as which of them it will be cannot be predicted.
    while (std::min(slots_[at].hash ^ hash, slots_[at].hash) != 0) at = home(at + 1);
    return at;
  }

  void grow() {
    std::vector<Slot> old;
    old.swap(slots_);
    reserve_large(slots_, 2 * old.size());
    slots_.resize(2 * old.size());
    for (const Slot& slot : old) {
      if (slot.hash) slots_[locate(slot.hash)] = slot;
    }
  }

  std::vector<Slot> slots_ = std::vector<Slot>(16);
  size_t size_ = 0;
};

}  // namespace lxc
