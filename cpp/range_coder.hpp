// A binary range coder that learns each decision's odds as it goes. Saved models depend on it.
#pragma once

#include <algorithm>
#include <array>
#include <cstdint>
#include <span>
#include <vector>

namespace lxc {

// The chance that a decision is 0. It moves quickly at first, then settles.
class Odds {
 public:
  // The share of `range` that stands for a 0, which is never none or all of it.
  uint32_t split(uint32_t range) const { return (range >> 16) * chance_; }

  void learn(uint32_t bit) {
    const int32_t aim = bit ? kLeast : 65536 - kLeast;
    chance_ = static_cast<uint16_t>(chance_ + ((aim - chance_) * kRates[seen_] >> 15));
    seen_ += seen_ < kMemory;
  }

 private:
  static constexpr int32_t kLeast = 64, kMemory = 250;
  static constexpr auto kRates = [] {
    std::array<uint16_t, kMemory + 1> rates{};
    for (int seen = 0; seen <= kMemory; ++seen)
      rates[seen] = static_cast<uint16_t>(32768 / (seen + 2));
    return rates;
  }();

  uint16_t chance_ = 32768, seen_ = 0;
};

// Below this the range is widened by a byte.
constexpr uint32_t kNarrowRange = 1 << 24;

// Encoder and Decoder have the same calls, so that one function can describe a format for both.
// Each takes a value, which a decoder ignores, and returns the value that is in the code.
class Encoder {
 public:
  uint32_t decide(Odds& odds, uint32_t bit) {
    const uint32_t split = odds.split(range_), ones = 0 - bit;
    odds.learn(bit);
    narrow(split & ones, split ^ ((split ^ (range_ - split)) & ones));
    return bit;
  }

  // Up to 16 bits that are as likely 0 as 1.
  uint32_t plain(int bits, uint32_t value) {
    value &= (1u << bits) - 1;
    narrow(value * (range_ >> bits), range_ >> bits);
    return value;
  }

  std::vector<uint8_t> finish() {
    for (int i = 0; i < 4; ++i) shift();
    return std::move(bytes_);
  }

 private:
  void narrow(uint32_t skipped, uint32_t range) {
    if ((low_ += skipped) < skipped) {
      for (size_t at = bytes_.size(); ++bytes_[--at] == 0;) continue;  // the carry
    }
    for (range_ = range; range_ < kNarrowRange; range_ <<= 8) shift();
  }

  void shift() {
    bytes_.push_back(static_cast<uint8_t>(low_ >> 24));
    low_ <<= 8;
  }

  uint32_t low_ = 0, range_ = UINT32_MAX;
  std::vector<uint8_t> bytes_;
};

// Any bytes are safe to decode. Past their end it reads zeros.
class Decoder {
 public:
  explicit Decoder(std::span<const uint8_t> bytes) : bytes_(bytes) {
    for (int i = 0; i < 4; ++i) shift();
  }

  uint32_t decide(Odds& odds, uint32_t) {
    const uint32_t split = odds.split(range_), bit = code_ >= split, ones = 0 - bit;
    odds.learn(bit);
    narrow(split & ones, split ^ ((split ^ (range_ - split)) & ones));
    return bit;
  }

  uint32_t plain(int bits, uint32_t) {
    const uint32_t range = range_ >> bits, value = std::min(code_ / range, (1u << bits) - 1);
    narrow(value * range, range);
    return value;
  }

  // Whether it has read its bytes, and no more.
  bool is_finished() const { return read_ == bytes_.size(); }

 private:
  void narrow(uint32_t skipped, uint32_t range) {
    code_ -= skipped;
    for (range_ = range; range_ < kNarrowRange; range_ <<= 8) shift();
  }

  void shift() {
    code_ = code_ << 8 | (read_ < bytes_.size() ? bytes_[read_] : 0);
    ++read_;
  }

  std::span<const uint8_t> bytes_;
  size_t read_ = 0;
  uint32_t code_ = 0, range_ = UINT32_MAX;
};

}  // namespace lxc
