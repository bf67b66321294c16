#pragma once

#include <vector>

#include <davit/broker/broker.hpp>
#include <davit/http/message.hpp>
#include <davit/kit/effect_tracker.hpp>

namespace davit::broker {

/// What one HTTP reply means, by the specification's tables.
class ReplyReader {
 public:
  /// `secrets` are taken out of the broker's words and its dashboard URL.
  ReplyReader(const http::Response& response, WallTime now, std::vector<Secret> secrets);

  [[nodiscard]] Result<Catalog> to_catalog() const;
  [[nodiscard]] Reply to_creation() const;
  [[nodiscard]] Reply to_update() const;
  [[nodiscard]] Reply to_deletion() const;
  [[nodiscard]] Reply to_fetch() const;
  [[nodiscard]] Progress to_poll() const;

 private:
  [[nodiscard]] bool is_brokers_error() const;
  [[nodiscard]] bool is_brokers(int status) const;
  [[nodiscard]] Aftermath if_in_doubt(Aftermath aftermath) const;
  [[nodiscard]] std::optional<Done> done() const;
  [[nodiscard]] std::optional<Accepted> accepted() const;
  [[nodiscard]] std::string words() const;
  [[nodiscard]] std::string dashboard_url() const;
  [[nodiscard]] Error error() const;
  [[nodiscard]] Failure failure(Aftermath aftermath) const;

  int status_;
  bool empty_body_;
  kit::EffectTracker effects_;
  std::optional<Duration> retry_after_;
  json::Document document_;
  /// Missing if the body is no JSON.
  json::View body_;
  std::vector<Secret> secrets_;
};

}  // namespace davit::broker
