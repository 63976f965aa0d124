// The kernels that pick the best labels, for kernels.cpp alone. Which labels pass cannot be
// foreseen, so no loop here branches on a label.
#pragma once

#include <cmath>
#ifdef _MSC_VER
#include <intrin.h>
#endif

#include "kernels/batch.hpp"

namespace lxc::LXC_NAME {

using Mask = Batch::batch_bool_type;

inline int count_of(Mask mask) {
#ifdef __AVX2__
  return _mm_popcnt_u32(static_cast<uint32_t>(mask.mask()));
#else
  static_assert(kLanes == 4);
  return static_cast<int>(0x4332322132212110u >> 4 * mask.mask() & 15);  // a table of 16 counts
#endif
}

// std::countr_zero would be one symbol for all instruction sets.
inline int lowest_bit(uint64_t bits) {
#ifdef _MSC_VER
  unsigned long place;
  _BitScanForward64(&place, bits);
  return static_cast<int>(place);
#else
  return __builtin_ctzll(bits);
#endif
}

// Writes the marked lanes to the front of two lists, and returns their number. It may write a
// whole batch.
inline int pack(Mask mask, Integers own_places, Batch own_scores, int32_t* places, float* scores) {
#ifdef __AVX512F__
  _mm512_storeu_si512(places, _mm512_maskz_compress_epi32(mask, own_places));
  _mm512_storeu_ps(scores, _mm512_maskz_compress_ps(mask, own_scores));
  return count_of(mask);
#else
  const auto bits = mask.mask();
  if (bits == 0) return 0;
  int32_t lane_places[kLanes];
  float lane_scores[kLanes];
  own_places.store_unaligned(lane_places);
  own_scores.store_unaligned(lane_scores);
  int count = 0;
  for (int lane = 0; lane < kLanes; ++lane) {
    places[count] = lane_places[lane];
    scores[count] = lane_scores[lane];
    count += static_cast<int>(bits >> lane & 1);
  }
  return count;
#endif
}

inline Integers counting_from(int64_t first) {
  static constexpr int32_t kNumbers[] = {0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15};
  return Integers::load_unaligned(kNumbers) + Integers(static_cast<int32_t>(first));
}

template <bool Boosted>
inline Batch keys_of(Batch sums, const Keys& keys, int64_t place) {
  const Batch score = sums + Batch::load_unaligned(keys.bounds + place);
  if constexpr (Boosted) {
    const Batch bent =
        xsimd::fma(Batch(keys.steepness), score - Batch(keys.knot), Batch(keys.knot));
    const Batch capped = xsimd::min(xsimd::min(score, bent), Batch(0.0f));
    const Batch key = capped + Batch::load_unaligned(keys.boosts + place);
    return xsimd::select(score >= Batch(keys.least), key, Batch(-INFINITY));
  } else {
    return score;
  }
}

template <bool Boosted>
void fold_keys(const float* sums, const Keys keys, int64_t size, float* maxima, int64_t groups) {
  for (int64_t first = 0; first < size; first += groups) {
    const int64_t count = size - first < groups ? size - first : groups;
    for (int64_t group = 0; group < count; group += kLanes) {
      const int64_t at = first + group;
      const Batch key = keys_of<Boosted>(Batch::load_unaligned(sums + at), keys, at);
      const Batch most = Batch::load_unaligned(maxima + group);
      xsimd::select(key > most, key, most).store_unaligned(maxima + group);
    }
  }
}

inline void fold(const float* sums, const Keys& keys, int64_t size, float* maxima, int64_t groups) {
  (keys.boosts ? fold_keys<true> : fold_keys<false>)(sums, keys, size, maxima, groups);
}

inline float floor_for(const float* keys, int64_t count, int64_t k) {
  // Each round quarters the range. It ends once at most an eighth more than k are left.
  constexpr int kRounds = 8, kProbes = 3, kSpareShare = 8;
  const Batch none(-INFINITY);
  Batch lows(INFINITY), highs = none;
  int64_t left = 0;
  for (int64_t at = 0; at < count; at += kLanes) {
    const Batch key = Batch::load_unaligned(keys + at);
    lows = xsimd::min(lows, xsimd::select(key > none, key, Batch(INFINITY)));
    highs = xsimd::max(highs, xsimd::select(key > none, key, none));
    left += count_of(key > none);
  }
  float low = xsimd::reduce_min(lows), step = xsimd::reduce_max(highs) - low;
  if (left < k || !(step < INFINITY)) return -INFINITY;
  for (int round = 0; round < kRounds && left > k + k / kSpareShare + 1; ++round) {
    step /= kProbes + 1;
    float probes[kProbes + 1] = {low};
    int64_t reaching[kProbes + 1] = {left};
    for (int i = 1; i <= kProbes; ++i) probes[i] = low + step * static_cast<float>(i);
    for (int64_t at = 0; at < count; at += kLanes) {
      const Batch key = Batch::load_unaligned(keys + at);
      for (int i = 1; i <= kProbes; ++i) reaching[i] += count_of(key >= Batch(probes[i]));
    }
    int passed = 0;
    for (int i = 1; i <= kProbes; ++i) passed += reaching[i] >= k;
    low = probes[passed];
    left = reaching[passed];
  }
  return low;
}

// A first pass notes the blocks that may reach the floor, for a second, and clears the others.
// Without boosts it reads only the sums, as a block's top stands in for its bounds.
template <bool Boosted>
int64_t sift_keys(float* sums, const Keys keys, int64_t block, int64_t end, float floor,
                  float least_sum, int32_t* places, float* scores) {
  constexpr int64_t kStretch = 64;  // blocks, each with a bit in `noted`
  const Batch floors(floor), least(least_sum), zero(0.0f);
  int64_t count = 0;
  for (; block < end; block += kStretch, sums += kStretch * kBlock) {
    uint64_t noted = 0;
    for (int64_t at = 0, blocks = end - block < kStretch ? end - block : kStretch; at < blocks;
         ++at) {
      Batch own[kBatches], most;
      for (int b = 0; b < kBatches; ++b) {
        own[b] = Batch::load_unaligned(sums + at * kBlock + b * kLanes);
        const Batch key =
            Boosted ? keys_of<true>(own[b], keys, (block + at) * kBlock + b * kLanes) : own[b];
        most = b == 0 ? key : xsimd::max(most, key);
      }
      const bool hit =
          xsimd::any(Boosted ? most >= floors
                             : (most + Batch(keys.tops[block + at]) >= floors) & (most >= least));
      noted |= uint64_t{hit} << at;
      const Batch kept = xsimd::bitwise_cast<float>(Integers(-int32_t{hit}));
      for (int b = 0; b < kBatches; ++b)
        (own[b] & kept).store_unaligned(sums + at * kBlock + b * kLanes);
    }
    for (; noted != 0; noted &= noted - 1) {
      for (int b = 0; b < kBatches; ++b) {
        const int64_t at = lowest_bit(noted) * kBlock + b * kLanes, place = block * kBlock + at;
        const Batch sum = Batch::load_unaligned(sums + at);
        zero.store_unaligned(sums + at);
        const Mask passes = (keys_of<Boosted>(sum, keys, place) >= floors) & (sum >= least);
        count += pack(passes, counting_from(place), keys_of<false>(sum, keys, place),
                      places + count, scores + count);
      }
    }
  }
  return count;
}

inline int64_t sift(float* sums, const Keys& keys, int64_t block, int64_t end, float floor,
                    float least_sum, int32_t* places, float* scores) {
  return (keys.boosts ? sift_keys<true> : sift_keys<false>)(sums, keys, block, end, floor,
                                                            least_sum, places, scores);
}

inline int64_t keep(const float* keys, int64_t count, float floor, int32_t* places, float* scores) {
  int64_t kept = 0;
  for (int64_t at = 0; at < count; at += kLanes) {
    const Mask there =
        xsimd::batch_bool_cast<float>(counting_from(at) < Integers(static_cast<int32_t>(count)));
    kept += pack(there & (Batch::load_unaligned(keys + at) >= Batch(floor)),
                 Integers::load_unaligned(places + at), Batch::load_unaligned(scores + at),
                 places + kept, scores + kept);
  }
  return kept;
}

inline void count_lower(const int64_t* orders, int64_t count, int64_t* lower) {
  using Longs = xsimd::batch<int64_t, LXC_ARCH>;
  constexpr int kWidth = Longs::size, kAtOnce = 2;
  for (int64_t first = 0; first < count; first += kAtOnce * kWidth) {
    Longs own[kAtOnce], counts[kAtOnce];
    for (int b = 0; b < kAtOnce; ++b) {
      own[b] = Longs::load_unaligned(orders + first + b * kWidth);
      counts[b] = Longs(0);
    }
    for (int64_t i = 0; i < count; ++i) {
      for (int b = 0; b < kAtOnce; ++b) {
        counts[b] += xsimd::select(Longs(orders[i]) < own[b], Longs(1), Longs(0));
      }
    }
    for (int b = 0; b < kAtOnce; ++b) counts[b].store_unaligned(lower + first + b * kWidth);
  }
}

}  // namespace lxc::LXC_NAME
