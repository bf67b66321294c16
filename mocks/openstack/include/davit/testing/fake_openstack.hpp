#pragma once

#include <chrono>
#include <cstddef>
#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include <davit/core/json.hpp>
#include <davit/http/server.hpp>
#include <davit/openstack/provider.hpp>

namespace davit::testing {

/// Keystone, and what Nova, Neutron, Glance and Cinder let a non-admin do. It has one region,
/// "RegionOne", and serves "/identity", "/compute", "/network", "/image" and "/volume". It starts
/// with the flavor "m1.small", the image "tiny", the network "private" and the external network
/// "public". It checks little of what is created. Copies share their state.
class FakeOpenStack {
 public:
  enum class Route {
    login,
    discovery,
    limits,
    flavors,
    get_server,
    list_servers,
    ports,
    networks,
    other,
  };

  /// They may be changed at any time.
  struct Options {
    Duration request_latency{};
    Duration listed_server_latency{};
    /// Added to `request_latency`.
    std::map<Route, Duration> route_latency;
    std::size_t page_size = 1000;
    /// The N of the newest compute microversion, 2.N.
    int microversion = 93;
    Duration token_lifetime = std::chrono::hours(1);
    /// What logs in, as a password or as an application credential's secret.
    std::string password = "fake-password";
    /// The project of the tokens issued, and of the servers added by name, from now on.
    std::string project = "project-a";
    /// Lets a token show, though not list, the servers of other projects.
    bool admin = false;
    /// Whether the catalogs issued from now on name Cinder.
    bool cinder = true;
    Duration volume_build_time{};
  };

  /// Sees each request first, and gives its reply, an error to drop it, or nothing to pass it on.
  using Override =
      std::function<std::optional<Result<http::Response>>(Route, const http::Request&)>;

  /// Where it seems to be when it is used as a transport.
  static constexpr std::string_view default_url = "http://openstack.invalid";

  explicit FakeOpenStack(Context context);

  [[nodiscard]] Options& options() const;

  [[nodiscard]] std::shared_ptr<http::Transport> transport() const;
  [[nodiscard]] http::TransportFactory transport_factory() const;
  /// For `http::Server`. The catalog then points to that server.
  [[nodiscard]] http::Server::Handler handler() const;
  /// What logs in to it at `url`, as a value and as a cloud.conf.
  [[nodiscard]] openstack::Config config(std::string_view url = default_url) const;
  [[nodiscard]] std::string cloud_conf(std::string_view url) const;
  /// The real provider, with `config` and `transport`.
  [[nodiscard]] Result<std::shared_ptr<Provider>> provider() const;

  /// Adds an ACTIVE "m1.small" in zone "az1" with one address on "private", and gives its id.
  std::string add_server(std::string_view name);
  /// Adds a server as Nova shows it at microversion 2.1, and its ports, and gives its id.
  std::string add_raw_server(json::Object server, const json::Array& ports);
  void add_port(const json::Object& port);
  void add_flavor(const std::string& id, std::string name);
  void add_network(const std::string& id, const std::string& name);
  /// Adds to the project's "networks", "subnets", "security-groups", "floatingips", "images",
  /// "volumes", "types", "os-keypairs", "os-availability-zone" or "os-server-groups", and gives the
  /// id. It replaces an item with the same id.
  std::string add(const std::string& collection, json::Object item);
  /// One of those collections, or "servers" or "ports", by id.
  [[nodiscard]] std::vector<json::Object> items(const std::string& collection) const;
  /// Applies a JSON merge patch to the server.
  void patch_server(const std::string& id, const json::Object& patch);
  void set_status(const std::string& id, std::string_view status);
  /// Removes its ports too.
  void remove_server(const std::string& id);

  /// Tokens issued so far are refused from now on.
  void revoke_tokens();
  /// An empty function ends the override.
  void override_replies(Override hook);
  /// Its own reply, at once and uncounted, for an override that only alters it.
  [[nodiscard]] http::Response serve(const http::Request& request) const;

  [[nodiscard]] std::size_t requests() const;
  [[nodiscard]] std::size_t requests(Route route) const;
  void reset_request_counts();

  struct State;

 private:
  std::shared_ptr<State> state_;
};

}  // namespace davit::testing
