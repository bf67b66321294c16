#pragma once

#include <array>
#include <cstddef>
#include <map>
#include <memory>
#include <optional>
#include <string>

#include <davit/core/sync.hpp>
#include <davit/openstack/provider.hpp>

#include "keystone.hpp"

namespace davit::openstack {

/// One version of the configuration, and the transport that it describes.
struct Connection {
  Config config;
  std::shared_ptr<http::Transport> transport;
};

/// What has been learnt about one project. Each lock lets one caller ask while the others wait.
struct ProjectFacts {
  /// The N of compute microversion 2.N; zero to send none.
  std::optional<int> microversion;
  Semaphore microversion_lock{1};

  std::map<std::string, std::string> flavor_name_by_id;
  std::map<std::string, std::string> flavor_id_by_name;
  Semaphore flavor_lock{1};

  std::size_t server_count = 0;
  std::optional<TimePoint> counted_at;
  Semaphore count_lock{1};
};

struct Login {
  std::shared_ptr<const Connection> connection;
  Token token;
  TimePoint renew_at = TimePoint::max();
  TimePoint expires_at = TimePoint::max();
  std::shared_ptr<ProjectFacts> facts;
};

/// What all calls share: the configuration, the login, and each service's request to wait.
class Session {
 public:
  static Result<std::shared_ptr<Session>> open(Context context, ConfigSource source,
                                               http::TransportFactory make_transport);

  [[nodiscard]] const Context& context() const { return context_; }
  [[nodiscard]] const Config& config() const { return connection_->config; }

  /// A login that has not expired. Concurrent callers share one request for it.
  Task<std::shared_ptr<const Login>> login();
  /// A service refused this login's token. Does nothing if it has been replaced since.
  void discard(const Login& refused);

  /// Waits out a short `Retry-After` of that service, and fails with `Code::throttled` during a
  /// long one.
  Task<void> await_turn(Service service);
  /// Sends and counts one request, and notes its `Retry-After`.
  Task<http::Response> exchange(std::shared_ptr<const Connection> connection, Service service,
                                http::Request request);

 private:
  Session(Context context, ConfigSource source, http::TransportFactory make_transport);

  Result<void> read_config();
  void refresh_config();
  [[nodiscard]] bool has_login_before(TimePoint Login::* limit) const;
  Task<Token> request_token(std::shared_ptr<const Connection> connection);
  void accept(Token token, TimePoint asked_at);
  void back_off(const Error& error);

  Context context_;
  ConfigSource source_;
  http::TransportFactory make_transport_;
  std::shared_ptr<const Connection> connection_;
  TimePoint next_config_read_;
  std::string config_problem_;

  /// The latest, kept after it is refused so that its successor inherits its facts.
  std::shared_ptr<const Login> login_;
  bool login_refused_ = false;
  Semaphore login_lock_{1};
  int failed_logins_ = 0;
  Error login_error_;
  TimePoint next_login_ = TimePoint::min();

  std::array<TimePoint, service_count> paused_until_{};
};

}  // namespace davit::openstack
