#include "pool.hpp"

#include <algorithm>

#include <davit/core/text.hpp>

namespace davit::http {
namespace {

/// Just under the minute after which many load balancers drop an idle connection.
constexpr std::chrono::seconds longest_idle{50};

/// A second less than a server's "Keep-Alive: timeout=5", so that no request crosses its close.
Duration idle_limit(const Headers& reply) {
  constexpr std::string_view key = "timeout=";
  const auto hint = reply.get("Keep-Alive").value_or("");
  const auto at = hint.find(key);
  if (at == std::string_view::npos) return longest_idle;
  const auto digits = text::leading_digits(hint.substr(at + key.size()));
  const auto seconds = text::parse_number<std::uint32_t>(digits);
  if (!seconds) return longest_idle;
  return std::min(std::chrono::seconds(*seconds) - std::chrono::seconds(1), longest_idle);
}

}  // namespace

Pool::Pool(std::shared_ptr<Clock> clock, std::size_t size_per_origin)
    : clock_(std::move(clock)), size_per_origin_(size_per_origin) {}

std::unique_ptr<Connection> Pool::take(const Origin& origin) {
  const auto now = clock_->now();
  for (auto& [any_origin, idle] : idle_) {
    while (!idle.empty() && idle.front().expiry <= now) idle.pop_front();
  }
  auto& idle = idle_[origin];
  while (!idle.empty()) {
    auto newest = std::move(idle.back());
    idle.pop_back();
    if (newest.expiry > now && newest.connection->is_quiet()) return std::move(newest.connection);
  }
  return nullptr;
}

void Pool::put(const Origin& origin, std::unique_ptr<Connection> connection,
               const Headers& last_reply) {
  auto& idle = idle_[origin];
  idle.push_back(
      {.connection = std::move(connection), .expiry = clock_->now() + idle_limit(last_reply)});
  if (idle.size() > size_per_origin_) idle.pop_front();
}

}  // namespace davit::http
