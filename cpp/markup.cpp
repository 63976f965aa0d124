#include "markup.hpp"

#include <algorithm>
#include <utility>
#include <vector>

#include "html.hpp"

namespace lxc {
namespace {

using html::Role;
using html::Tag;

constexpr size_t kNone = std::string_view::npos;
constexpr std::string_view kSpaces = " \t\r\n";
constexpr size_t kLongestLink = 2048;  // bytes; browsers and search engines take little more

bool is_of_word(char c) { return (c >= 'a' && c <= 'z') || (c >= '0' && c <= '9') || c == '_'; }

std::string_view trimmed(std::string_view text) {
  text.remove_prefix(std::min(text.find_first_not_of(kSpaces), text.size()));
  return text.substr(0, text.find_last_not_of(kSpaces) + 1);
}

bool starts_with_heading(std::string_view text) {
  const size_t level = text.find_first_not_of('#');
  return level >= 1 && level <= 6 && text[level] == ' ';
}

bool is_address(std::string_view target) {
  target = target.substr(0, target.find(' '));
  return target.starts_with('#') || target.find_first_of("/.:") != kNone;
}

// Finds what closes a comment, a script or a piece of code. It remembers what the rest of the text
// lacks, so that many unclosed openings cost one search.
class Closers {
 public:
  explicit Closers(std::string_view text) : text_(text) {}

  // Returns the position past `closer`, or kNone. `from` never decreases.
  size_t past(std::string_view closer, size_t from) {
    if (std::find(absent_.begin(), absent_.end(), closer) != absent_.end()) return kNone;
    const size_t found = text_.find(closer, from);
    if (found != kNone) return found + closer.size();
    absent_.emplace_back(closer);
    return kNone;
  }

  // Returns the position past the Markdown code, or the lone backtick, at `at`.
  size_t past_code(size_t at) {
    if (text_.substr(at).starts_with("```")) return std::min(past("```", at + 3), text_.size());
    const size_t end = text_.find_first_of("`\n", at + 1);
    return end != kNone && text_[end] == '`' ? end + 1 : at + 1;
  }

 private:
  std::string_view text_;
  std::vector<std::string> absent_;
};

enum class Form {
  plain,     // any tags in it are what it talks about
  fragment,  // prose with tags in it, perhaps beside Markdown
  page,      // HTML from its first character
};

Form form_of(std::string_view text) {
  if (text.find('>', text.find('<')) == kNone) return Form::plain;
  bool leads = text.starts_with("<!--");
  Closers closers(text);
  std::vector<std::string_view> opened;  // known names, each once
  bool indented = false;                 // as Markdown's code is
  for (size_t at = 0; at < text.size();) {
    const char c = text[at];
    if (c == '\n') indented = text.substr(at + 1, 4) == "    " || text.substr(at + 1, 1) == "\t";
    if (c != '<' || (indented && !leads)) {
      at = c == '`' && !leads ? closers.past_code(at) : at + 1;
      continue;
    }
    const Tag tag = html::tag_at(text, at);
    const bool is_first = at == 0, starts_line = is_first || text[at - 1] == '\n';
    at = tag.end;
    if (!tag.valid || tag.role == Role::unknown) continue;
    leads |= is_first && tag.role != Role::style;
    const bool was_opened = std::find(opened.begin(), opened.end(), tag.name) != opened.end();
    if (!was_opened && !tag.closes) opened.push_back(tag.name);
    const bool is_pair = tag.closes && was_opened;
    const bool ends_text = at == text.size() && tag.role == Role::block;
    // "The <br> tag" has spaces around it.
    const bool breaks_line =
        tag.role == Role::newline && (tag.self_closed || was_opened || text.substr(at, 1) != " ");
    const bool opens_page = is_first && (tag.name.empty() || tag.name == "html");
    const bool opens_paragraph = starts_line && tag.name == "p" && text.substr(at, 1) != " ";
    if ((is_pair && (tag.of_prose || leads || ends_text)) || breaks_line || opens_page ||
        opens_paragraph) {
      return leads ? Form::page : Form::fragment;
    }
  }
  return Form::plain;
}

// One pass over one text. Each `read_` method takes the position of a character that may start
// markup, and returns the position to go on from.
class Stripper {
 public:
  Stripper(std::string_view text, std::string& plain, const AppendFolded& append)
      : text_(text), form_(form_of(text)), closers_(text), plain_(plain), append_(append) {}

  bool run() {
    for (size_t at = read_front_matter(); at < text_.size();) {
      const size_t begin = at;
      while (at < text_.size() && !may_start_markup(text_[at])) ++at;
      plain_ += text_.substr(begin, at - begin);
      if (at < text_.size()) at = read(at);
    }
    return put_title_first() || starts_with_heading(trimmed(plain_));
  }

 private:
  struct Range {
    size_t begin = kNone, end = kNone;  // in plain_
    bool is_open() const { return begin != kNone && end == kNone; }
    bool is_whole() const { return end != kNone; }
  };

  static bool may_start_markup(char c) {
    return c == '<' || c == '&' || c == '\n' || c == '[' || c == ']' || c == '`';
  }

  size_t read(size_t at) {
    switch (text_[at]) {
      case '<':
        return form_ == Form::plain ? keep(at, at + 1) : read_tag(at);
      case '&':
        return read_entity(at);
      case '[':
        return read_link_start(at);
      case ']':
        return read_link_end(at);
      case '`':
        return keep(at, form_ == Form::page ? at + 1 : closers_.past_code(at));
      default:  // In a block of HTML, the source's lines are not the reader's.
        plain_ += in_block_ ? ' ' : '\n';
        return at + 1;
    }
  }

  size_t keep(size_t begin, size_t end) {
    plain_ += text_.substr(begin, end - begin);
    return end;
  }

  // Markdown may open with settings between two lines of dashes. Only a title is taken from them.
  size_t read_front_matter() {
    if (!text_.starts_with("---\n") && !text_.starts_with("---\r\n")) return 0;
    const size_t end = text_.find("\n---", 3);
    const size_t key = text_.substr(0, end).find("\ntitle:");
    if (end == kNone || key == kNone) return 0;
    const size_t begin = key + std::string_view("\ntitle:").size();
    const size_t line_end = keep(begin, text_.find('\n', begin));
    heading_ = {0, plain_.size()};
    keep(3, key);
    return line_end;
  }

  size_t read_entity(size_t at) {
    const html::Entity entity = html::entity_at(text_, at);
    if (entity.end == 0) return keep(at, at + 1);
    append_(std::span(entity.points).first(entity.size));
    return entity.end;
  }

  size_t read_link_start(size_t at) {
    const char before = at == 0 ? '\n' : text_[at - 1];
    const bool is_index = is_of_word(before) || before == ']' || before == ')';  // as in f[i](x.y)
    links_ = is_index ? 0 : links_ + 1;
    image_ = before == '!' ? plain_.size() : kNone;
    link_starts_line_ = before == '\n';
    return keep(at, at + 1);
  }

  // Drops the target of "[words](target)" and of "[name]: target", and all of an image.
  size_t read_link_end(size_t at) {
    const size_t next = keep(at, at + 1), image = std::exchange(image_, kNone);
    if (links_ == 0) return next;
    --links_;
    const std::string_view rest = text_.substr(next, kLongestLink);
    if (link_starts_line_ && (rest.starts_with(": http://") || rest.starts_with(": https://"))) {
      return std::min(text_.find_first_of(" \n<", next + 2), text_.size());
    }
    if (!rest.starts_with('(')) return next;
    int depth = 0;
    for (size_t i = 0; i < rest.size() && rest[i] != '\n' && rest[i] != ']'; ++i) {
      depth += (rest[i] == '(') - (rest[i] == ')');
      if (depth > 0) continue;
      if (!is_address(rest.substr(1, i - 1))) break;
      if (image != kNone) plain_.resize(image);
      return next + i + 1;
    }
    return next;
  }

  size_t read_tag(size_t at) {
    if (text_.substr(at).starts_with("<!--")) {
      const size_t end = closers_.past("-->", at + 2);
      return end == kNone ? keep(at, at + 1) : end;
    }
    const Tag tag = html::tag_at(text_, at);
    if (!tag.valid) return read_false_tag(at, tag.end);
    image_ = kNone;
    if (tag.role == Role::hidden && !tag.closes && !tag.self_closed) {
      const size_t end = closers_.past(std::string("</").append(tag.name), tag.end);
      plain_ += ' ';
      if (end != kNone) return end + (text_.substr(end, 1) == ">");
      // A page that was cut short in a script has no more words.
      const bool is_code = tag.name == "script" || tag.name == "style";
      return is_code && form_ == Form::page && at > 0 ? text_.size() : tag.end;
    }
    if (tag.role == Role::block || tag.role == Role::heading || tag.role == Role::title) {
      read_block(tag);
    } else if (tag.role == Role::newline) {
      plain_ += heading_.is_open() ? ' ' : '\n';
    } else if (tag.role != Role::style || (at == closed_at_ && !tag.closes)) {
      plain_ += ' ';
    }
    if (tag.closes) closed_at_ = tag.end;
    return tag.end;
  }

  // What was read is not searched for tags again, but it may hold entities.
  size_t read_false_tag(size_t at, size_t end) {
    while (at < end) at = text_[at] == '&' ? read_entity(at) : keep(at, at + 1);
    return at;
  }

  void read_block(const Tag& tag) {
    in_block_ = !tag.closes;
    if (tag.role == Role::title && form_ == Form::page) mark(page_title_, tag);
    if (tag.role == Role::heading) {
      // A fragment's first line is its title. A page may put much before its <h1>.
      const bool is_first = !seen_heading_ && trimmed(plain_).empty();
      const bool is_main = form_ == Form::page && tag.name == "h1";
      if (tag.closes || is_first || is_main) mark(heading_, tag);
      seen_heading_ = true;
    }
    plain_ += '\n';
  }

  // Keeps the first element that holds any text.
  void mark(Range& range, const Tag& tag) const {
    if (range.is_whole()) return;
    if (!tag.closes) {
      range.begin = plain_.size();
    } else if (range.is_open()) {
      const bool is_empty = plain_.find_first_not_of(kSpaces, range.begin) == kNone;
      range = is_empty ? Range{} : Range{range.begin, plain_.size()};
    }
  }

  // A page's <title> repeats its heading and adds the site's name, so it is the second choice.
  bool put_title_first() {
    const Range title = heading_.is_whole() ? heading_ : page_title_;
    if (!title.is_whole()) return false;
    const auto at = [&](size_t place) { return plain_.begin() + place; };
    if (page_title_.is_whole() && page_title_.end <= title.begin) {
      std::fill(at(page_title_.begin), at(page_title_.end), ' ');
    }
    std::replace(at(title.begin), at(title.end), '\n', ' ');
    std::rotate(at(0), at(title.begin), at(title.end));
    plain_.insert(title.end - title.begin, 1, '\n');
    return true;
  }

  std::string_view text_;
  Form form_;
  Closers closers_;
  std::string& plain_;
  const AppendFolded& append_;
  Range heading_, page_title_;
  size_t closed_at_ = kNone;  // the end of the last closing tag, in text_
  size_t image_ = kNone;      // the start of an open Markdown image, in plain_
  size_t links_ = 0;          // open brackets
  bool link_starts_line_ = false, in_block_ = false, seen_heading_ = false;
};

}  // namespace

bool may_hold_markup(std::string_view folded) {
  const std::string_view text = trimmed(folded);
  const auto any = [&](char sign, const auto& test) {
    size_t at = text.find(sign);
    while (at != kNone && !test(at)) at = text.find(sign, at + 1);
    return at != kNone;
  };
  const auto precedes = [&](std::string_view signs) {
    return [=](size_t at) { return at + 1 < text.size() && signs.find(text[at + 1]) != kNone; };
  };
  return text.starts_with('#') || text.starts_with("---") || any(']', precedes("(:")) ||
         any('&', [&](size_t at) { return html::entity_at(text, at).end != 0; }) ||
         form_of(text) != Form::plain;
}

bool strip_markup(std::string_view folded, std::string& plain, const AppendFolded& append) {
  return Stripper(trimmed(folded), plain, append).run();
}

}  // namespace lxc
