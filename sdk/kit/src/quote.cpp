#include <algorithm>

#include <davit/core/detail/text.hpp>
#include <davit/core/json.hpp>
#include <davit/http/url.hpp>
#include <davit/kit/quote.hpp>

namespace davit::kit {

std::string without_secrets(std::string text, std::span<const Secret> secrets) {
  for (const auto& secret : secrets) {
    const auto& plain = secret.reveal();
    const auto quoted = json::write(json::Value(plain));
    for (const auto& spelling : {davit::detail::base64_encode(plain), http::percent_encode(plain),
                                 quoted.substr(1, quoted.size() - 2), plain}) {
      text = Secret(spelling).redact(text);
    }
  }
  return text;
}

std::string quotable(std::string text, std::span<const Secret> secrets) {
  constexpr std::size_t longest = 600;
  text = without_secrets(std::move(text), secrets);
  std::ranges::replace_if(text, [](unsigned char byte) { return byte < ' '; }, ' ');
  return davit::detail::abbreviate(davit::detail::trim(text), longest);
}

}  // namespace davit::kit
