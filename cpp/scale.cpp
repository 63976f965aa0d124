#include "scale.hpp"

#include <algorithm>
#include <cmath>
#include <string>

namespace lxc {
namespace {

// Far beyond any training row, and small enough that no score overflows.
constexpr double kLargest = 1e12;

struct Entry {
  int32_t id;
  double value;
};

[[noreturn]] void refuse(int64_t row, int64_t cols, const Entry& entry) {
  const std::string where = "row " + std::to_string(row) + ", column " + std::to_string(entry.id);
  if (entry.id < 0 || entry.id >= cols) {
    throw DataError("malformed sparse matrix: X has " + std::to_string(cols) +
                    " columns, and a value at " + where);
  }
  throw DataError(std::string("X contains ") + (std::isnan(entry.value) ? "NaN" : "infinity") +
                  " at " + where);
}

template <class Value>
void read_row(const RawRows<Value>& rows, int64_t row, std::vector<Entry>& entries) {
  const int64_t begin = rows.begin(row), count = rows.begin(row + 1) - begin;
  entries.resize(count);
  bool rising = true;
  for (int32_t previous = -1, i = 0; i < count; ++i) {
    const Entry entry{rows.indices ? rows.indices[begin + i] : i, rows.data[begin + i]};
    if (entry.id < 0 || entry.id >= rows.cols || !std::isfinite(entry.value)) {
      refuse(row, rows.cols, entry);
    }
    rising &= entry.id > previous;
    previous = entry.id;
    entries[i] = entry;
  }
  if (rising) return;
  std::sort(entries.begin(), entries.end(), [](auto& a, auto& b) { return a.id < b.id; });
  size_t kept = 0;
  for (size_t i = 1; i < entries.size(); ++i) {
    if (entries[i].id != entries[kept].id) {
      entries[++kept] = entries[i];
    } else if (!std::isfinite(entries[kept].value += entries[i].value)) {
      refuse(row, rows.cols, entries[kept]);
    }
  }
  entries.resize(kept + 1);
}

void centre_row(std::span<const double> centres, std::vector<Entry>& entries) {
  auto stored = std::ssize(entries);
  entries.resize(centres.size());
  for (auto id = static_cast<int32_t>(centres.size()) - 1; id >= 0; --id) {
    const double value = stored > 0 && entries[stored - 1].id == id ? entries[--stored].value : 0;
    entries[id] = {id, value - centres[id]};
  }
}

double signed_power(double value, double power) {
  const double size = std::abs(value);
  return std::copysign(power == 0.5 ? std::sqrt(size) : std::pow(size, power), value);
}

// What brings a row to unit length. Rows whose squares leave a double's range are rescaled first.
double unit_factor(std::vector<Entry>& entries) {
  double squares = 0;
  for (const Entry& entry : entries) squares += entry.value * entry.value;
  if (std::isnormal(squares)) return 1 / std::sqrt(squares);
  double largest = 0;
  for (const Entry& entry : entries) largest = std::max(largest, std::abs(entry.value));
  if (largest == 0 || std::isinf(largest)) return 1;
  for (Entry& entry : entries) entry.value /= largest;
  return unit_factor(entries);
}

}  // namespace

template <class Value>
Csr scale_rows(const RawRows<Value>& rows, const Scaling& scaling, const Runner& runner) {
  const bool centred = !scaling.centres.empty();
  const auto room = [&](int64_t row) { return centred ? row * rows.cols : rows.begin(row); };
  Csr out;
  out.cols = rows.cols;
  out.indptr.resize(rows.rows + 1);
  out.allocate(room(rows.rows));
  const int64_t grain = 1 + 20000 * rows.rows / (room(rows.rows) + rows.rows + 1);
  parallel_for(runner, rows.rows, grain, [&](int64_t begin, int64_t end, int) {
    std::vector<Entry> entries;
    for (int64_t row = begin; row < end; ++row) {
      read_row(rows, row, entries);
      if (centred) centre_row(scaling.centres, entries);
      if (!scaling.factors.empty()) {
        for (Entry& entry : entries) entry.value *= scaling.factors[entry.id];
      }
      if (scaling.power != 1) {
        for (Entry& entry : entries) entry.value = signed_power(entry.value, scaling.power);
      }
      const double factor = scaling.unit_rows ? unit_factor(entries) : 1;
      int64_t to = room(row);
      for (const Entry& entry : entries) {
        const auto value =
            static_cast<float>(std::clamp(entry.value * factor, -kLargest, kLargest));
        if (value == 0) continue;
        out.indices[to] = entry.id;
        out.data[to++] = value;
      }
      out.indptr[row + 1] = to - room(row);
    }
  });
  // Close the gaps that zeros and repeats left.
  for (int64_t row = 0; row < rows.rows; ++row) {
    const int64_t to = out.indptr[row], count = out.indptr[row + 1];
    if (to != room(row)) {
      std::copy_n(out.indices.begin() + room(row), count, out.indices.begin() + to);
      std::copy_n(out.data.begin() + room(row), count, out.data.begin() + to);
    }
    out.indptr[row + 1] += to;
  }
  out.indices.resize(out.indptr.back());
  out.data.resize(out.indptr.back());
  return out;
}

template Csr scale_rows(const RawRows<float>&, const Scaling&, const Runner&);
template Csr scale_rows(const RawRows<double>&, const Scaling&, const Runner&);

}  // namespace lxc
