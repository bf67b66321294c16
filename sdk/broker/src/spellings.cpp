#include <algorithm>

#include <davit/broker/detail/spellings.hpp>
#include <davit/core/detail/text.hpp>
#include <davit/core/json.hpp>
#include <davit/http/url.hpp>

namespace davit::broker {

std::vector<Secret> spellings_of(const Secret& secret) {
  using davit::detail::replace_all;
  const auto in_url = http::percent_encode(secret.reveal());
  const auto quoted = json::write(json::Value(secret.reveal()));
  const auto in_json = quoted.substr(1, quoted.size() - 2);
  // Most brokers are written in Go, whose JSON escapes these three too.
  const auto in_go_json = replace_all(
      replace_all(replace_all(in_json, "&", "\\u0026"), "<", "\\u003c"), ">", "\\u003e");

  std::vector<Secret> spellings;
  for (const auto& text :
       {in_url, replace_all(in_url, "%20", "+"), in_go_json, in_json, secret.reveal()}) {
    if (std::ranges::count(spellings, text, &Secret::reveal) == 0) spellings.emplace_back(text);
  }
  return spellings;
}

}  // namespace davit::broker
