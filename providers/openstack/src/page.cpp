#include "page.hpp"

#include <algorithm>

#include <davit/kit/paging.hpp>

namespace davit::openstack {
namespace {

/// A record costs far more memory than the "{}" that can stand for it.
constexpr std::size_t most_items = 250'000;

/// The position of the quote that closes the string opened at `open`, or the end of `text`.
std::size_t closing_quote(std::string_view text, std::size_t open) {
  auto at = open + 1;
  while (at < text.size() && text[at] != '"') at += text[at] == '\\' ? 2 : 1;
  return std::min(at, text.size());
}

/// Visits the objects of the array `key`, and gives the rest of `body` with a null for each. This
/// only finds their bounds; the parser still checks every byte.
Result<std::string> cut_out_items(std::string_view body, std::string_view key,
                                  const std::function<void(json::View)>& visit) {
  std::string rest;
  std::string_view member;
  std::size_t copied = 0;
  std::size_t item_start = 0;
  std::size_t items = 0;
  int depth = 0;
  for (std::size_t at = 0; at < body.size(); ++at) {
    const char next = body[at];
    if (next == '"') {
      const auto close = closing_quote(body, at);
      if (depth == 1) member = body.substr(at + 1, close - at - 1);
      at = close;
    } else if (next == '{' || next == '[') {
      if (++depth == 3) item_start = at;
    } else if ((next == '}' || next == ']') && depth-- == 3 && next == '}' && member == key) {
      if (++items > most_items) {
        return fail(Code::bad_reply, "a page has more than the limit of {} items", most_items);
      }
      DAVIT_TRY(const auto item,
                json::Document::parse(body.substr(item_start, at + 1 - item_start)));
      visit(item.root());
      rest.append(body.substr(copied, item_start - copied)).append(" null ");
      copied = at + 1;
    }
  }
  return rest.append(body.substr(copied));
}

Result<std::string> next_marker(json::View page, std::string_view key) {
  auto link = page["next"].as_string();
  for (const auto candidate : page[fmt::format("{}_links", key)].items()) {
    if (candidate["rel"].text() == "next") link = candidate["href"].as_string().value_or("");
  }
  return link ? kit::cursor_in_link(*link, "marker") : std::string();
}

}  // namespace

Result<std::string> read_page(std::string_view body, std::string_view key,
                              const std::function<void(json::View)>& visit) {
  DAVIT_TRY(const auto rest, cut_out_items(body, key, visit));
  DAVIT_TRY(const auto page, json::Document::parse(rest));
  const auto items = page.root()[key];
  if (!items.is_array() || std::ranges::any_of(items.items(), &json::View::exists)) {
    return fail(Code::bad_reply, "'{}' is no list of objects", key);
  }
  return next_marker(page.root(), key);
}

}  // namespace davit::openstack
