// A loop for stores whose addresses come from memory.
#pragma once

#include <cstdint>

namespace lxc {

// Calls use(i, read(i)) for each i < count in turn, but does several reads before their uses, so a
// read must not depend on the uses before it. Many hosts, cloud ones above all, let no load pass a
// store whose address is not yet known, and a plain loop there waits out each read in turn.
template <int Group = 8, class Read, class Use>
inline void for_each_gathered(int64_t count, const Read& read, const Use& use) {
  int64_t at = 0;
  for (; at + Group <= count; at += Group) {
    decltype(read(at)) values[Group];
    for (int i = 0; i < Group; ++i) {
      values[i] = read(at + i);
#ifdef __GNUC__
      __asm__ volatile("" : "+r"(values[i]));  // or the compiler would put it back beside its use
#endif
    }
    for (int i = 0; i < Group; ++i) use(at + i, values[i]);
  }
  for (; at < count; ++at) use(at, read(at));
}

}  // namespace lxc
