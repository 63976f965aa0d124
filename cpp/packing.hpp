// A sparse matrix of 8-bit codes in few bytes. Saved models depend on every rule in packing.cpp.
#pragma once

#include "sparse.hpp"

namespace lxc {

// Rows are packed in chunks that do not depend on each other. `sizes` has each one's bytes.
struct Packed {
  std::vector<uint8_t> bytes;
  std::vector<int64_t> sizes;
};

// The values must be whole numbers from -127 to 127, and no row may have an id twice. `order` lists
// every column once; the result is smaller where columns that share rows are close in it.
Packed pack(const CsrView& matrix, std::span<const int32_t> order, const Runner& runner);

// Returns the matrix with these offsets and rising ids, or throws DataError.
Csr unpack(std::span<const uint8_t> bytes, std::span<const int64_t> sizes,
           std::span<const int64_t> indptr, std::span<const int32_t> order, const Runner& runner);

}  // namespace lxc
