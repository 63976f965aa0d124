#include "html.hpp"

#include <algorithm>
#include <charconv>
#include <unordered_map>

namespace lxc::html {
namespace {

constexpr size_t kLongestEntity = 12;  // bytes between '&' and ';'

bool is_letter(char c) { return c >= 'a' && c <= 'z'; }
bool is_digit(char c) { return c >= '0' && c <= '9'; }
bool is_space(char c) { return c == ' ' || (c >= '\t' && c <= '\r'); }
bool is_of_name(char c) { return is_letter(c) || is_digit(c) || c == '-' || c == ':'; }
bool is_of_value(char c) { return !is_space(c) && c != '<' && c != '>'; }
bool is_of_attribute(char c) { return is_of_value(c) && c != '=' && c != '/'; }

template <class Visit>
void for_each_name(std::string_view names, const Visit& visit) {
  for (size_t at = 0; at < names.size();) {
    const size_t end = std::min(names.find(' ', at), names.size());
    visit(names.substr(at, end - at));
    at = end + 1;
  }
}

struct Element {
  Role role = Role::unknown;
  bool of_prose = false;
};

Element element(std::string_view name) {
  static const auto elements = [] {
    std::unordered_map<std::string_view, Element> all;
    const auto add = [&](Role role, bool of_prose, std::string_view names) {
      for_each_name(names, [&](std::string_view one) { all[one] = {role, of_prose}; });
    };
    add(Role::style, true, "a b em font i span strong sub sup u");
    add(Role::style, false, "abbr big cite code del ins kbd mark q s samp small strike tt var wbr");
    add(Role::gap, false,
        "area audio base button canvas col colgroup embed iframe img input label link meta option "
        "picture source td th time track video");
    add(Role::newline, true, "br");
    add(Role::block, true, "blockquote li p");
    add(Role::block, false,
        "address article aside body caption center dd details div dl dt fieldset figcaption figure "
        "form head header hgroup hr html legend main ol pre section summary table tbody textarea "
        "tfoot thead tr ul");
    add(Role::heading, true, "h1 h2 h3 h4 h5 h6");
    add(Role::title, false, "title");
    add(Role::hidden, false, "footer nav noscript script select style svg template");
    return all;
  }();
  const auto found = elements.find(name);
  return found == elements.end() ? Element{} : found->second;
}

using Points = std::unordered_map<std::string_view, uint32_t>;

// Signs make no words, so a space stands for most of them.
const Points& named_points() {
  static const Points points = [] {
    Points all = {{"aelig", 0xE6},   {"dstrok", 0x111}, {"eth", 0xF0},    {"imath", 0x131},
                  {"lstrok", 0x142}, {"micro", 0xB5},   {"oelig", 0x153}, {"oslash", 0xF8},
                  {"szlig", 0xDF},   {"thorn", 0xFE},   {"shy", 0xAD},    {"zwj", 0x200D},
                  {"zwnj", 0x200C},  {"sup1", '1'},     {"sup2", '2'},    {"sup3", '3'},
                  {"frac14", 0xBC},  {"frac12", 0xBD},  {"frac34", 0xBE}, {"ordf", 0xAA},
                  {"ordm", 0xBA},    {"plus", '+'},     {"num", '#'},     {"comma", ','},
                  {"period", '.'},   {"quest", '?'},    {"excl", '!'},    {"amp", '&'}};
    uint32_t greek = 0x3B1;
    for_each_name(
        "alpha beta gamma delta epsilon zeta eta theta iota kappa lambda mu nu xi omicron pi rho "
        "sigmaf sigma tau upsilon phi chi psi omega",
        [&](std::string_view name) { all[name] = greek++; });
    for_each_name(
        "acute apos asymp bdquo brvbar bull cent colon copy dagger darr deg divide emsp ensp equiv "
        "euro ge gt harr hearts hellip iexcl infin iquest laquo larr ldquo le lpar lrm lsaquo "
        "lsquo lt mdash middot minus nbsp ndash ne para permil plusmn pound prime quot radic raquo "
        "rarr rdquo reg rlm rpar rsaquo rsquo sbquo sect semi sol thinsp times trade uarr yen",
        [&](std::string_view name) { all[name] = ' '; });
    return all;
  }();
  return points;
}

// The combining mark of each ending, as in "eacute".
const Points& accents() {
  static const Points points = {
      {"grave", 0x300}, {"acute", 0x301}, {"circ", 0x302}, {"tilde", 0x303}, {"macr", 0x304},
      {"breve", 0x306}, {"dot", 0x307},   {"uml", 0x308},  {"ring", 0x30A},  {"dblac", 0x30B},
      {"caron", 0x30C}, {"cedil", 0x327}, {"ogon", 0x328}};
  return points;
}

}  // namespace

Tag tag_at(std::string_view text, size_t at) {
  const auto skip = [&](auto test) {
    const size_t begin = at;
    while (at < text.size() && test(text[at])) ++at;
    return text.substr(begin, at - begin);
  };
  const auto take = [&](std::string_view wanted) {
    const bool found = text.substr(at).starts_with(wanted);
    at += found * wanted.size();
    return found;
  };
  ++at;
  if (take("!doctype") || take("?xml") || take("![if") || take("![endif")) {
    skip([](char c) { return c != '<' && c != '>'; });
    const bool valid = take(">");
    return {.end = at, .valid = valid, .self_closed = true, .role = Role::block};
  }
  const bool closes = take("/");
  if (at == text.size() || !is_letter(text[at])) return {at};
  const std::string_view name = skip(is_of_name);
  bool has_bare = false, has_value = false, self_closed = false;
  for (;;) {
    const bool spaced = !skip(is_space).empty();
    self_closed = take("/>");
    if (self_closed || take(">")) break;
    if (!(spaced || has_value) || skip(is_of_attribute).empty()) return {at};
    const size_t name_end = at;
    skip(is_space);
    if (!take("=")) {
      at = name_end;
      has_bare = true;
      continue;
    }
    has_value = true;
    skip(is_space);
    if (take("\"") || take("'")) {
      // Only the last quote of each kind is searched past in vain.
      const size_t quote = text.find(text[at - 1], at);
      if (quote == text.npos) return {at};
      at = quote + 1;
    } else {
      skip(is_of_value);
    }
  }
  const auto [role, of_prose] = element(name);
  const bool is_custom = name.find_first_of("-:") != name.npos && name.find("::") == name.npos;
  const bool valid = role == Role::unknown
                         ? has_value || (!has_bare && (closes || self_closed || is_custom))
                         : has_value || !has_bare || name.size() > 1;
  return {at, valid, closes, self_closed, of_prose, role, name};
}

Entity entity_at(std::string_view text, size_t at) {
  std::string_view name = text.substr(at + 1, kLongestEntity + 1);
  const size_t size = name.find(';');
  if (size == name.npos || size < 2) return {};
  name = name.substr(0, size);
  const size_t end = at + size + 2;
  if (name[0] == '#') {
    const bool is_hex = name[1] == 'x';
    uint32_t point = 0;
    const char* last = name.data() + size;
    const auto read = std::from_chars(name.data() + 1 + is_hex, last, point, is_hex ? 16 : 10);
    return read.ec == std::errc{} && read.ptr == last ? Entity{end, {point}, 1} : Entity{};
  }
  if (const auto found = named_points().find(name); found != named_points().end()) {
    return {end, {found->second}, 1};
  }
  const auto accent = accents().find(name.substr(1));
  if (accent == accents().end() || !is_letter(name[0])) return {};
  return {end, {static_cast<uint32_t>(name[0]), accent->second}, 2};
}

}  // namespace lxc::html
