#include <algorithm>
#include <set>

#include <davit/core/json.hpp>
#include <davit/core/text.hpp>
#include <davit/http/url.hpp>
#include <davit/kit/quote.hpp>

namespace davit::kit {
namespace {

std::set<std::string> spellings_of(const std::string& plain) {
  using text::replace_all;
  const auto in_url = http::percent_encode(plain);
  const auto quoted = json::write(json::Value(plain));
  const auto in_json = quoted.substr(1, quoted.size() - 2);
  // Many servers are written in Go, whose JSON escapes these three too.
  const auto in_go_json = replace_all(
      replace_all(replace_all(in_json, "&", "\\u0026"), "<", "\\u003c"), ">", "\\u003e");
  const auto in_form = replace_all(in_url, "%20", "+");
  return {plain, in_url, in_form, in_json, in_go_json, text::base64_encode(plain)};
}

void add_leaves(std::vector<Secret>& secrets, json::View view) {
  for (const auto& member : view.members()) add_leaves(secrets, member.second);
  for (const auto& item : view.items()) add_leaves(secrets, item);
  if (view.as_string()) {
    secrets.emplace_back(view.text());
  } else if (const auto whole = view.as_int()) {
    secrets.emplace_back(std::to_string(*whole));
  } else if (const auto real = view.as_double()) {
    secrets.emplace_back(fmt::format("{}", *real));
    secrets.emplace_back(json::write(view.to_value()));
  }
}

/// The length of the longest end of `left` that is a start of `right`.
std::size_t overlap(std::string_view left, std::string_view right) {
  auto size = std::min(left.size(), right.size());
  while (!left.ends_with(right.substr(0, size))) --size;
  return size;
}

/// Calls `hide(begin, end)` for each place of `secret` in `text` that begins before `limit`.
void find_secret(std::string_view text, std::string_view secret, std::size_t limit, auto hide) {
  text = text.substr(0, limit + secret.size());
  for (auto at = text.find(secret); at < limit; at = text.find(secret, at + 1)) {
    hide(at, at + secret.size());
  }
  // An earlier pass may have hidden a shorter secret within it. The rest then adjoins that place.
  std::size_t begin = 0;
  for (auto at = text.find(Secret::placeholder); at != std::string_view::npos;) {
    const auto end = at + Secret::placeholder.size();
    const auto next = text.find(Secret::placeholder, end);
    const auto after = text.substr(end, next - end);
    const bool enclosed = next != std::string_view::npos && secret.contains(after);
    hide(at - overlap(text.substr(begin, at - begin), secret),
         end + (enclosed ? after.size() : overlap(secret, after)));
    begin = end;
    at = next;
  }
}

}  // namespace

void add_json_secret(std::vector<Secret>& secrets, const Secret& secret) {
  secrets.push_back(secret);
  if (const auto document = json::Document::parse(secret.reveal()))
    add_leaves(secrets, document->root());
}

std::string without_secrets(std::string_view text, std::span<const Secret> secrets,
                            std::size_t limit) {
  // All are marked before any is replaced, since secrets may overlap.
  std::vector<bool> hidden(std::min(text.size(), limit));
  const auto hide = [&](std::size_t begin, std::size_t end) {
    for (auto at = begin; at < std::min(end, hidden.size()); ++at) hidden[at] = true;
  };
  for (const auto& secret : secrets) {
    if (secret.empty()) continue;
    for (const auto& spelling : spellings_of(secret.reveal())) {
      find_secret(text, spelling, hidden.size(), hide);
    }
  }
  std::string cleaned;
  for (std::size_t at = 0; at < hidden.size(); ++at) {
    if (!hidden[at]) {
      cleaned += text[at];
    } else if (at == 0 || !hidden[at - 1]) {
      cleaned += Secret::placeholder;
    }
  }
  return cleaned;
}

std::string quotable(std::string_view text, std::span<const Secret> secrets) {
  constexpr std::size_t longest = 600;
  // Enough for the words that follow an echo of user data.
  constexpr std::size_t searched = std::size_t{256} << 10U;
  auto line = without_secrets(text, secrets, searched);
  std::ranges::replace_if(line, [](unsigned char byte) { return byte < ' '; }, ' ');
  return text::abbreviate(text::trim(line), longest);
}

}  // namespace davit::kit
