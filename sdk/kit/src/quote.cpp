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
  for (const auto& secret : secrets) {
    if (secret.empty()) continue;
    for (const auto& spelling : spellings_of(secret.reveal())) {
      const auto searched = text.substr(0, hidden.size() + spelling.size());
      for (auto at = searched.find(spelling); at < hidden.size();
           at = searched.find(spelling, at + 1)) {
        std::fill_n(hidden.begin() + static_cast<std::ptrdiff_t>(at),
                    std::min(spelling.size(), hidden.size() - at), true);
      }
    }
  }
  std::string cleaned;
  for (std::size_t at = 0; at < hidden.size(); ++at) {
    if (!hidden[at]) {
      cleaned += text[at];
    } else if (at == 0 || !hidden[at - 1]) {
      cleaned += "[redacted]";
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
