#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include <davit/broker/connect.hpp>
#include <davit/http/server.hpp>

namespace davit::testing {

enum class BrokerVerb {
  catalog,
  provision,
  update,
  deprovision,
  bind,
  unbind,
  fetch_binding,
  poll,
  fetch_instance
};

struct BrokerCall {
  /// Empty for a request that is none of the API's.
  std::optional<BrokerVerb> verb;
  http::Request request;
  /// Zero unless it was answered.
  int status = 0;
  TimePoint time;
};

struct BrokerFault {
  enum class Kind {
    /// The request has no effect, and is answered with `status` and `body`.
    fail,
    /// The same, after the request has had its effect.
    fail_after_effect,
    /// The request has its effect, and the connection is lost.
    lose_reply,
    /// The request has no effect, and is never answered.
    hang,
    hang_after_effect,
    /// The request is accepted, and its polls end in "failed". What it was to create or delete
    /// is left behind.
    fail_operation,
    /// The request is served as usual, after `before`.
    pass,
  };
  /// For `times`.
  static constexpr int always = -1;

  /// Empty for any.
  std::optional<BrokerVerb> verb;
  Kind kind = Kind::fail;
  int status = 500;
  std::string body = R"({"description": "injected fault"})";
  std::optional<Duration> retry_after;
  /// Called when a request that it strikes arrives.
  std::function<void(const BrokerCall&)> before;
  /// How many matching requests pass before it strikes, and how many it then strikes.
  int skip = 0;
  int times = 1;
};

/// An instance or a binding that the broker holds, whether it is complete or not.
struct BrokerResource {
  broker::Subject subject;
  json::Object parameters;
  json::Object context;
  /// A binding's: "username", "password" and "port".
  json::Object credentials;
};

struct FakeBrokerOptions {
  /// If set, every change is answered with 202 and takes this long.
  std::optional<Duration> operation_time;
  /// Sent while an operation is in progress.
  std::optional<Duration> retry_after;
  /// Of every request.
  Duration latency{};
  /// The `Authorization` header that it demands, if any.
  std::string authorization;
  broker::Catalog catalog{
      .services = {
          {.id = "database-id",
           .name = "database",
           .bindings_retrievable = true,
           .plans = {{.id = "small-id", .name = "small", .bindable = true, .updatable = true},
                     {.id = "large-id", .name = "large", .bindable = true, .updatable = true}},
           .instances_retrievable = true}}};
};

/// A broker in memory that speaks the HTTP API. Copies share their state.
class FakeBroker {
 public:
  explicit FakeBroker(const Context& context, FakeBrokerOptions options = {});

  /// May be changed at any time.
  [[nodiscard]] FakeBrokerOptions& options();

  /// For `http::Server`.
  [[nodiscard]] http::Server::Handler handler() const;
  /// The real client, joined to this broker without a socket, whatever the endpoint's URL.
  [[nodiscard]] Result<std::shared_ptr<broker::Broker>> connect(
      const broker::Endpoint& endpoint) const;

  /// The first fault that matches a request decides.
  void inject(BrokerFault fault);
  void clear_faults();
  /// Deletes the instance or binding of that id, and an instance's bindings, as an operator of
  /// the broker would.
  void remove(const std::string& id);

  [[nodiscard]] std::vector<BrokerResource> instances() const;
  [[nodiscard]] std::vector<BrokerResource> bindings() const;
  [[nodiscard]] const std::vector<BrokerCall>& calls() const;
  [[nodiscard]] int count(BrokerVerb verb) const;

 private:
  struct State;
  std::shared_ptr<State> state_;
};

}  // namespace davit::testing
