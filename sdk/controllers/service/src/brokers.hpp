#pragma once

#include <map>
#include <memory>

#include <davit/core/sync.hpp>
#include <davit/service/controllers.hpp>

#include "resources.hpp"

namespace davit::service {

inline constexpr Duration longest_retry_after = std::chrono::hours(1);

/// How long to wait for a broker's `Retry-After`: zero for none, and at most `longest_retry_after`.
Duration bounded_wait(std::optional<Duration> retry_after);
/// Words to end a message with. Empty for no wait.
std::string describe_wait(Duration wait);

/// A turn to call a broker.
struct BrokerPermit {
  std::shared_ptr<broker::Broker> broker;
  Semaphore::Permit turn;
};

/// The clients and catalogs of the ServiceBrokers. Its errors name the broker.
class Brokers {
 public:
  Brokers(kube::Client client, std::shared_ptr<kube::Cache<ServiceBroker>> cache, Options options)
      : client_(std::move(client)), cache_(std::move(cache)), options_(std::move(options)) {}

  /// Reads the broker's Secret each time, so that new credentials count at once. Callers wait
  /// for each broker apart, so one that hangs holds up no other. Fails after the request
  /// timeout, so that a caller can say what it waits for.
  Task<BrokerPermit> open(kube::ObjectKey key);
  /// One request serves all who ask within `max_age`. A failure is kept for a short while too.
  Task<std::shared_ptr<const broker::Catalog>> catalog(kube::ObjectKey key, Duration max_age);
  /// Puts the finalizers on the ServiceBroker and its Secret. Its controller does that too, but
  /// only once it sees a use, which is too late for a first creation.
  Task<void> hold(kube::ObjectKey key);
  /// Keep it from `hold` until the use is stored, or from a count of users until the finalizers
  /// are off. They could otherwise be taken off just after they were put on.
  Task<Semaphore::Permit> lock_users(kube::ObjectKey key);
  /// Adds or removes this broker's finalizer on the Secret of that name.
  Task<void> set_secret_finalizer(kube::ObjectKey key, std::string name, bool held);
  void forget(const kube::ObjectKey& key) { sessions_.erase(key); }

 private:
  /// For one generation of one ServiceBroker.
  struct Session {
    std::shared_ptr<const ServiceBroker> object;
    Semaphore turns;
    broker::Endpoint endpoint;
    std::shared_ptr<broker::Broker> client;
    Semaphore users_lock{1};
    Semaphore catalog_lock{1};
    Result<std::shared_ptr<const broker::Catalog>> catalog;
    std::optional<TimePoint> catalog_time;
  };

  Result<std::shared_ptr<Session>> session_for(const kube::ObjectKey& key);
  Task<std::shared_ptr<broker::Broker>> client_for(std::shared_ptr<Session> session);

  kube::Client client_;
  std::shared_ptr<kube::Cache<ServiceBroker>> cache_;
  Options options_;
  std::map<kube::ObjectKey, std::shared_ptr<Session>> sessions_;
};

}  // namespace davit::service
