// The syntax of HTML tags and entities, in case-folded text.
#pragma once

#include <array>
#include <cstdint>
#include <string_view>

namespace lxc::html {

enum class Role : uint8_t {
  unknown,
  style,    // may stand inside a word, as <b> does
  gap,      // separates words
  newline,  // <br>
  block,    // has lines of its own
  heading,
  title,   // of the page
  hidden,  // what it holds is not the text: a script, or a site's menu
};

struct Tag {
  size_t end;          // past the tag, or else past what was read in the search for one
  bool valid = false;  // false of "a<b and c>d", "vector<int>" and "<me@example.org>"
  bool closes = false, self_closed = false;
  bool of_prose = false;  // an element that writers use, such as <p>, <a> or <em>
  Role role = Role::unknown;
  std::string_view name = {};
};

// text[at] is '<'. A declaration such as <!doctype html> is a tag, and a comment is not.
Tag tag_at(std::string_view text, size_t at);

struct Entity {
  size_t end = 0;  // 0 where there is no entity
  std::array<uint32_t, 2> points = {};
  size_t size = 0;
};

// text[at] is '&'.
Entity entity_at(std::string_view text, size_t at);

}  // namespace lxc::html
