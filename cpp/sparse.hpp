// Compressed sparse rows: 64-bit offsets, 32-bit column ids, float values.
#pragma once

#include <algorithm>
#include <cstdint>
#include <span>
#include <stdexcept>
#include <vector>

#include "parallel.hpp"

namespace lxc {

// Input that the user must mend. Python sees landmarkxc.DataError.
struct DataError : std::runtime_error {
  using std::runtime_error::runtime_error;
};

void prefer_huge_pages(void* start, size_t bytes);

// Large arrays get huge pages, as NumPy's do: they fault in sooner, and are read at random.
template <class T>
void reserve_large(std::vector<T>& values, size_t count) {
  values.reserve(count);
  prefer_huge_pages(values.data(), count * sizeof(T));
}

// A borrowed matrix whose offsets and ids are known to be in range.
struct CsrView {
  int64_t rows = 0, cols = 0;
  const int64_t* indptr = nullptr;
  const int32_t* indices = nullptr;
  const float* data = nullptr;

  int64_t nnz() const { return indptr[rows]; }
  int64_t begin(int64_t row) const { return indptr[row]; }
  int64_t end(int64_t row) const { return indptr[row + 1]; }
  int64_t length(int64_t row) const { return end(row) - begin(row); }
};

struct Csr {
  int64_t cols = 0;
  std::vector<int64_t> indptr{0};
  std::vector<int32_t> indices;
  std::vector<float> data;

  int64_t rows() const { return static_cast<int64_t>(indptr.size()) - 1; }
  CsrView view() const { return {rows(), cols, indptr.data(), indices.data(), data.data()}; }
  void push(int32_t index, float value) {
    indices.push_back(index);
    data.push_back(value);
  }
  // Sizes the entries for filling in place.
  void allocate(int64_t entries);
  // For rows that were filled in place from room(row) on, with indptr[row + 1] holding each one's
  // length: moves them together, and makes the lengths offsets.
  template <class Room>
  void close_gaps(const Room& room) {
    for (int64_t row = 0; row < rows(); ++row) {
      const int64_t to = indptr[row], count = indptr[row + 1];
      if (const int64_t from = room(row); to != from) {
        std::copy_n(indices.begin() + from, count, indices.begin() + to);
        std::copy_n(data.begin() + from, count, data.begin() + to);
      }
      indptr[row + 1] += to;
    }
    indices.resize(indptr.back());
    data.resize(indptr.back());
  }
  void end_row() { indptr.push_back(static_cast<int64_t>(indices.size())); }
};

// Whether each id is above the one before it.
bool rises(std::span<const int32_t> ids);

// Throws DataError unless the offsets rise from 0 to at most `stored`.
void check_offsets(const int64_t* indptr, int64_t rows, int64_t stored);

// Throws DataError unless the offsets are sound and every id is a column.
void check_structure(const CsrView& matrix, int64_t stored);

// The transpose, with ids in rising order.
Csr transpose(const CsrView& matrix, const Runner& runner);

// For each id in a row of `asked`, writes whether the matrix's row has it. A repeat counts only the
// first time. Each row's own ids must rise.
void mark_hits(const CsrView& matrix, const CsrView& asked, bool* hits, const Runner& runner);

// A hash of each row's ids, and of its values if the view has them.
std::vector<uint64_t> row_keys(const CsrView& matrix, const Runner& runner);

// The rows of all chunks, in order. Each chunk is freed once it is copied.
Csr stack(std::vector<Csr>& chunks, int64_t cols);

}  // namespace lxc
