#include "sparse.hpp"

#include <algorithm>
#include <bit>
#include <string>
#include <utility>

#include "prefetch.hpp"

#ifdef __linux__
#include <sys/mman.h>
#endif

namespace lxc {

void prefer_huge_pages([[maybe_unused]] void* start, [[maybe_unused]] size_t bytes) {
#ifdef MADV_HUGEPAGE
  const uintptr_t page = reinterpret_cast<uintptr_t>(start) & ~uintptr_t{4095};
  if (bytes >= (size_t{1} << 21)) madvise(reinterpret_cast<void*>(page), bytes, MADV_HUGEPAGE);
#endif
}

void Csr::allocate(int64_t entries) {
  reserve_large(indices, entries);
  reserve_large(data, entries);
  indices.resize(entries);
  data.resize(entries);
}

bool rises(std::span<const int32_t> ids) {
  int32_t falls = 0;
  for (size_t i = 1; i < ids.size(); ++i) falls |= ids[i] <= ids[i - 1];
  return falls == 0;
}

void check_offsets(const int64_t* indptr, int64_t rows, int64_t stored) {
  if (indptr[0] != 0 || indptr[rows] > stored || !std::is_sorted(indptr, indptr + rows + 1)) {
    throw DataError("malformed sparse matrix: indptr must rise from 0 to the number of values");
  }
}

void check_structure(const CsrView& matrix, int64_t stored) {
  check_offsets(matrix.indptr, matrix.rows, stored);
  const auto cols = static_cast<uint32_t>(std::min<int64_t>(matrix.cols, int64_t{1} << 31));
  uint32_t outside = 0;
  for (int64_t at = 0, nnz = matrix.nnz(); at < nnz; ++at) {
    outside |= static_cast<uint32_t>(matrix.indices[at]) >= cols;
  }
  if (outside) {
    throw DataError("malformed sparse matrix: an index is outside its " +
                    std::to_string(matrix.cols) + " columns");
  }
}

Csr transpose(const CsrView& matrix, const Runner& runner) {
  constexpr int64_t kCachedColumns = 4096, kAhead = 16;
  // Each band of rows counts, then fills, its own stretch of every output row.
  const int64_t bands = std::max<int64_t>(
      matrix.nnz() >> 24,
      std::clamp<int64_t>(matrix.nnz() / (4 * matrix.cols + 50000), 1, runner.threads));
  const int64_t grain = matrix.rows / bands + 1;
  std::vector<std::vector<int64_t>> next(bands, std::vector<int64_t>(matrix.cols));
  parallel_for(runner, matrix.rows, grain, [&](int64_t begin, int64_t end, int) {
    int64_t* counts = next[begin / grain].data();
    for (int64_t at = matrix.indptr[begin], stop = matrix.indptr[end]; at < stop; ++at) {
      ++counts[matrix.indices[at]];
    }
  });
  Csr out;
  out.cols = matrix.rows;
  out.indptr.resize(matrix.cols + 1);
  int64_t total = 0;
  for (int64_t col = 0; col < matrix.cols; ++col) {
    for (auto& band : next) {
      const int64_t count = band[col];
      band[col] = total;
      total += count;
    }
    out.indptr[col + 1] = total;
  }
  out.allocate(total);
  parallel_for(runner, matrix.rows, grain, [&](int64_t begin, int64_t end, int) {
    int64_t* place = next[begin / grain].data();
    const int32_t* ids = matrix.indices;
    int32_t* rows = out.indices.data();
    float* values = out.data.data();
    // With many columns, the places and their next entries leave the cache.
    const int64_t early = matrix.cols > kCachedColumns ? matrix.indptr[end] - 2 * kAhead : 0;
    for (int64_t row = begin; row < end; ++row) {
      for (int64_t at = matrix.begin(row), stop = matrix.end(row); at < stop; ++at) {
        if (at < early) {
          prefetch(place + ids[at + 2 * kAhead]);
          const int64_t soon = place[ids[at + kAhead]];
          prefetch(rows + soon), prefetch(values + soon);
        }
        const int64_t to = place[ids[at]]++;
        rows[to] = static_cast<int32_t>(row);
        values[to] = matrix.data[at];
      }
    }
  });
  return out;
}

void mark_hits(const CsrView& matrix, const CsrView& asked, bool* hits, const Runner& runner) {
  std::vector<char> taken(matrix.nnz());
  const int64_t grain = 1 + (matrix.rows << 16) / (asked.nnz() + matrix.rows + 1);
  parallel_for(runner, matrix.rows, grain, [&](int64_t begin, int64_t end, int) {
    for (int64_t row = begin; row < end; ++row) {
      const int32_t *first = matrix.indices + matrix.begin(row), *last = first + matrix.length(row);
      uint64_t filter = 0;  // most ids are absent, and this spares them the search
      for (const int32_t* id = first; id != last; ++id) filter |= uint64_t{1} << (*id & 63);
      for (int64_t at = asked.begin(row); at < asked.end(row); ++at) {
        hits[at] = false;
        if (!(filter >> (asked.indices[at] & 63) & 1)) continue;
        const int32_t* found = std::lower_bound(first, last, asked.indices[at]);
        hits[at] = found != last && *found == asked.indices[at] &&
                   !std::exchange(taken[found - matrix.indices], 1);
      }
    }
  });
}

std::vector<uint64_t> row_keys(const CsrView& matrix, const Runner& runner) {
  std::vector<uint64_t> keys(matrix.rows);
  parallel_for(runner, matrix.rows, 1024, [&](int64_t begin, int64_t end, int) {
    for (int64_t row = begin; row < end; ++row) {
      uint64_t key = 0;
      for (int64_t at = matrix.begin(row); at < matrix.end(row); ++at) {
        const uint64_t value = matrix.data ? std::bit_cast<uint32_t>(matrix.data[at]) : 0;
        const uint64_t entry = (value << 32 | (matrix.indices[at] + 1u)) * 0xbf58476d1ce4e5b9;
        key += (entry ^ entry >> 29) * 0x94d049bb133111eb;
      }
      keys[row] = key;
    }
  });
  return keys;
}

Csr stack(std::vector<Csr>& chunks, int64_t cols) {
  Csr out;
  out.cols = cols;
  size_t total = 0;
  for (const Csr& chunk : chunks) total += chunk.indices.size();
  reserve_large(out.indices, total);
  reserve_large(out.data, total);
  for (Csr& chunk : chunks) {
    const int64_t base = out.indptr.back();
    for (int64_t row = 1; row <= chunk.rows(); ++row)
      out.indptr.push_back(base + chunk.indptr[row]);
    out.indices.insert(out.indices.end(), chunk.indices.begin(), chunk.indices.end());
    out.data.insert(out.data.end(), chunk.data.begin(), chunk.data.end());
    chunk = Csr();
  }
  return out;
}

}  // namespace lxc
