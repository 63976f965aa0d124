// A table from ids to their places in one row's short list. It stays in the first-level cache,
// which an array over all ids would not.
#pragma once

#include <algorithm>
#include <bit>
#include <cstdint>
#include <vector>

namespace lxc {

class SmallMap {
 public:
  // Empties the table, and makes room for `count` ids.
  void reset(size_t count) {
    slots_.assign(std::bit_ceil(3 * count + 8), Slot{});
    shift_ = std::countl_zero(static_cast<uint32_t>(slots_.size() - 1));
  }

  // Returns the place of an id (>= 0), or -1.
  int32_t find(int32_t id) const { return slots_[locate(id)].place; }

  // As find, but an absent id is added, for the caller to give it a place.
  int32_t& insert(int32_t id) {
    Slot& slot = slots_[locate(id)];
    slot.id = id;
    return slot.place;
  }

 private:
  struct Slot {
    int32_t id = -1, place = -1;
  };

  size_t locate(int32_t id) const {
    size_t at = static_cast<uint32_t>(id) * 2654435761u >> shift_;
    while (int{slots_[at].id != id} & int{slots_[at].id >= 0}) at = (at + 1) & (slots_.size() - 1);
    return at;
  }

  std::vector<Slot> slots_;
  int shift_ = 0;
};

}  // namespace lxc
