#pragma once

#include <chrono>
#include <cstddef>
#include <functional>
#include <memory>
#include <string>

#include <davit/broker/connect.hpp>
#include <davit/runtime/manager.hpp>
#include <davit/service/names.hpp>

namespace davit::service {

struct Options {
  /// Brokers are told this as `clusterid` and `organization_guid`. It must not be empty.
  std::string cluster_id = "kubernetes";
  Duration request_timeout = std::chrono::seconds(60);
  /// Between tries of a call that failed.
  Backoff backoff{.first = std::chrono::seconds(1), .limit = std::chrono::minutes(20)};
  /// The longest wait between polls, unless the broker asks for a longer one.
  Duration poll_period = std::chrono::minutes(1);
  /// An operation that is watched for longer counts as failed. A plan may set a shorter limit.
  Duration max_polling_duration = std::chrono::days(7);
  /// Between looks for what is missing: a Secret, a plan, a broker that answers.
  Duration retry_period = std::chrono::seconds(20);
  /// Between reads of the Secrets, catalogs and resources of settled objects.
  Duration sync_period = std::chrono::minutes(5);
  /// For each broker.
  std::size_t max_concurrent_calls = 8;
  http::ProxyOptions proxy;
  /// If set, replaces `broker::connect`.
  std::function<Result<std::shared_ptr<broker::Broker>>(const broker::Endpoint&)> connect;
};

/// Adds the controllers of ServiceBroker, ServiceInstance and ServiceBinding, which only work
/// together. With a client in dry-run mode they read catalogs and log what else they would do.
/// Throws std::invalid_argument for an empty cluster id, or a period or timeout that is not
/// positive.
void add_controllers(runtime::Manager& manager, Options options = {});

}  // namespace davit::service
