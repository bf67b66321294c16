#pragma once

#include <cstddef>
#include <map>
#include <memory>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include <davit/cloud/service_pause.hpp>
#include <davit/core/sync.hpp>
#include <davit/kit/login.hpp>
#include <davit/openstack/provider.hpp>

#include "keystone.hpp"
#include "known_servers.hpp"

namespace davit::openstack {

namespace balancer {
class Memory;
}

/// One version of the configuration, and the transport that it describes.
struct Connection {
  Config config;
  std::shared_ptr<http::Transport> transport;
};

struct RouterFacts {
  std::string id;
  /// Whether Neutron has the extensions "extraroute-atomic" and "allowed-address-pairs".
  bool atomic = false;
  bool address_pairs = false;
  std::vector<std::string> networks;
  TimePoint networks_read;
  /// The routes that the last list showed without their pair, which is all that they need.
  std::set<std::pair<Cidr, std::optional<IpAddress>>> blocked;
  /// The routes whose pair may exist. Each is kept until its time, and then while the pair shows.
  std::map<std::pair<Cidr, std::optional<IpAddress>>, TimePoint> paired;
};

/// What has been learnt about one project. Each lock lets one caller ask while the others wait.
struct ProjectFacts {
  /// The N of compute microversion 2.N; zero to send none.
  std::optional<int> microversion;
  Semaphore microversion_lock{1};

  std::map<std::string, std::string> flavor_name_by_id;
  std::map<std::string, std::string> flavor_id_by_name;
  Semaphore flavor_lock{1};

  /// Until when a search for a mark need not list the project.
  std::map<OwnerMark, TimePoint> findable_until;
  /// Since when lists of the project have shown no server for a mark that has ports.
  std::map<OwnerMark, TimePoint> unlisted_since;

  RouterFacts router;
  std::shared_ptr<balancer::Memory> balancers;
};

struct Login {
  std::shared_ptr<const Connection> connection;
  Token token;
  std::shared_ptr<ProjectFacts> facts;
};

/// What all calls share: the configuration, the login, and each service's request to wait.
class Session {
 public:
  Session(Context context, ConfigSource source, http::TransportFactory make_transport);
  /// It must succeed once before any other call.
  Result<void> read_config();

  [[nodiscard]] const Context& context() const { return context_; }
  [[nodiscard]] const Config& config() const { return connection_->config; }

  /// A login that has not expired. Concurrent callers share one request for it.
  Task<std::shared_ptr<const Login>> login();
  /// A service refused this login's token. Does nothing if it has been replaced since.
  void discard(const Login& refused) { login_.reject(refused); }

  ServicePause& pause_of(Service service);
  /// For a client that counts its requests and notes each `Retry-After`, while the session lives.
  kit::RestOptions rest_options(Service service, std::string url);

  /// What the cloud made without the mark that was sent, and has not yet agreed to delete. No
  /// search finds these, so each is kept here with the owner that it was meant for.
  std::vector<OwnedResource> unmarked;
  KnownServers known_servers;

 private:
  void refresh_config();
  Task<kit::Grant<Login>> log_in();
  Task<Token> request_token(std::shared_ptr<const Connection> connection);
  void note_response(Service service, const kit::Call& call,
                     const Result<http::Response>& response);

  Context context_;
  ConfigSource source_;
  http::TransportFactory make_transport_;
  std::shared_ptr<const Connection> connection_;
  TimePoint next_config_read_;
  std::string config_problem_;

  kit::Login<Login> login_;
  std::map<Service, ServicePause> pauses_;
};

}  // namespace davit::openstack
