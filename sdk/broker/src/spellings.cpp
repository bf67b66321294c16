#include <algorithm>

#include <davit/broker/detail/spellings.hpp>
#include <davit/core/json.hpp>
#include <davit/http/url.hpp>

namespace davit::broker {

std::vector<Secret> spellings_of(const Secret& secret) {
  const auto quoted = json::write(json::Value(secret.reveal()));
  std::vector spellings{Secret(http::percent_encode(secret.reveal())),
                        Secret(quoted.substr(1, quoted.size() - 2)), secret};
  spellings.erase(std::ranges::unique(spellings).begin(), spellings.end());
  return spellings;
}

}  // namespace davit::broker
