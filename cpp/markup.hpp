// Takes HTML and Markdown out of a text, in time that grows with its length. A saved model depends
// on every rule here: a change to them needs a new setting in TextRules.
#pragma once

#include <cstdint>
#include <functional>
#include <span>
#include <string>
#include <string_view>

namespace lxc {

// Appends code points to the plain text, normalised and case-folded as the rest of it is.
using AppendFolded = std::function<void(std::span<const uint32_t>)>;

// A quick test that most plain texts fail.
bool may_hold_markup(std::string_view folded);

// Appends to `plain` what a reader of the case-folded UTF-8 text would see, with a line for each
// block. Returns whether its first line is a heading.
bool strip_markup(std::string_view folded, std::string& plain, const AppendFolded& append);

}  // namespace lxc
