// Finds which words of a text are its title. A saved model depends on every rule here: a change
// to them needs a new setting in TextRules.
#pragma once

#include <span>

#include "tokenise.hpp"

namespace lxc {

struct WordRange {
  size_t first = 0, last = 0;
};

// `words` lie in `text`, which ends where the word after them would start, and is followed by
// kSlack readable bytes.
WordRange find_title(std::string_view text, std::span<const Term> words, Layout layout,
                     const TextRules& rules, const WordUse& use);

}  // namespace lxc
