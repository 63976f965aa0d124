// A flat table from a term's 64-bit hash to a value. Terms with one hash count as one term: among
// ten million terms, the chance of such a pair is three in a million. Hashes are never saved.
#pragma once

#include <algorithm>
#include <bit>
#include <cstdint>
#include <functional>
#include <string_view>
#include <vector>

#include "prefetch.hpp"
#include "sparse.hpp"

namespace lxc {

inline uint64_t hash_term(std::string_view term) {
  return std::max<uint64_t>(std::hash<std::string_view>()(term), 1);  // 0 marks a free slot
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

  void expect(uint64_t hash) const { prefetch(&slots_[home(hash)]); }

  const Value* find(uint64_t hash) const {
    const Slot& slot = slots_[locate(hash)];
    return slot.hash ? &slot.value : nullptr;
  }

  // Returns the term's value, which is `fresh` if the term is new.
  Value& insert(uint64_t hash, const Value& fresh) {
    if (4 * size_ > 3 * slots_.size()) grow();
    Slot& slot = slots_[locate(hash)];
    if (!slot.hash) {
      slot = {hash, fresh};
      ++size_;
    }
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
    while (slots_[at].hash != hash && slots_[at].hash != 0) at = home(at + 1);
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
