#pragma once

#include <chrono>
#include <cstddef>
#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <set>
#include <string>
#include <string_view>
#include <vector>

#include <davit/core/json.hpp>
#include <davit/http/server.hpp>
#include <davit/openstack/provider.hpp>

namespace davit::testing {

/// An OpenStack in memory: Keystone, and what Nova, Neutron, Glance, Cinder and Octavia let a
/// member of a project do. It serves "/identity", "/compute", "/network", "/image", "/volume",
/// "/load-balancer" and "/key-manager" in the region "RegionOne". It starts with the flavor
/// "m1.small", the image "tiny", the zone "az1", the network "private" with the subnet "private-v4"
/// (10.0.0.0/8), and the external network "public" with a subnet that a member cannot read.
///
/// A collection is named as in the API's paths: "servers", "ports", "volumes", "floatingips",
/// "security-groups", "security-group-rules", "networks", "subnets", "images", "flavors", "types",
/// "messages", "os-keypairs", "os-availability-zone", "os-server-groups", "loadbalancers",
/// "listeners", "pools", "members" (each has a "pool_id"), "healthmonitors", or Barbican's
/// "secrets" and "containers", which can only be read.
///
/// It takes time only from the context's clock, and nothing from chance. Copies share their state.
///
/// Unlike in OpenStack, lists are sorted by id, power changes are instant, Nova ignores most
/// filters, Cinder obeys every filter, and a router has no gateway. Quotas, lag, failed boots and
/// the ovn provider have not been compared with a real cloud.
class FakeOpenStack {
 public:
  enum class Service { identity, compute, network, image, volume, load_balancer, key_manager };

  /// The kinds of request that are counted apart. All but `login` and `other` are GETs.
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

  /// For how long after its creation a resource is left out of lists, and is not found by its id.
  struct Lag {
    Duration list{};
    Duration lookup{};
  };

  /// They may be changed at any time. What is under way keeps the times that it started with.
  struct Options {
    Duration request_latency{};
    /// For each server in a detailed list, and in a brief one.
    Duration listed_server_latency{};
    Duration briefly_listed_server_latency{};
    /// Of all services together. The others wait their turn. Zero for no limit.
    std::size_t requests_at_once = 0;
    /// Whether Nova's "/limits" counts the project's servers. If not, it reports none.
    bool reports_usage = true;
    /// Added to `request_latency`.
    std::map<Route, Duration> route_latency;
    std::size_t page_size = 1000;
    /// The N of the newest compute microversion, 2.N.
    int microversion = 93;
    Duration token_lifetime = std::chrono::hours(1);
    /// What logs in, as a password or as an application credential's secret.
    std::string password = "fake-password";
    /// The project of the tokens issued, and of what the test adds, from now on.
    std::string project = "project-a";
    /// Lets a token see the resources of other projects, though not list their servers or volumes.
    bool admin = false;
    /// Whether the catalogs issued from now on name these services.
    bool cinder = true;
    bool octavia = true;
    bool barbican = true;
    /// The N of Octavia's newest version, 2.N. It refuses what came later.
    int octavia_version = 26;

    /// A server is in BUILD for this long, and its ports are bound halfway through.
    Duration boot_time{};
    /// If not empty, a new server gets no port and goes to ERROR with this fault.
    std::string boot_fault;
    Duration server_delete_time{};
    Duration volume_build_time{};
    Duration volume_delete_time{};
    /// How long a load balancer is PENDING_CREATE, PENDING_UPDATE and PENDING_DELETE.
    Duration balancer_build_time{};
    Duration balancer_update_time{};
    Duration balancer_delete_time{};
    /// A new load balancer ends in ERROR.
    bool balancer_fault = false;
    /// What is created in one request with a load balancer stays PENDING_CREATE, as in Octavia
    /// 11.0.0. Its pools refuse changes of members until they are updated themselves.
    bool stuck_children = false;
    /// The most that a project may have, by collection.
    std::map<std::string, std::size_t, std::less<>> quotas;
    std::map<Service, Lag> lag;
    /// These services list none of the resources that they have created, and answer 404 for each.
    /// They still create more.
    std::set<Service> false_not_found;
    /// Of every server that has a host.
    std::string console_output = "login: ";
  };

  struct Fault {
    enum class Kind {
      /// The request has no effect, and is answered with `status`.
      fail,
      /// The same, after the request has had its effect.
      fail_after_effect,
      /// The request has no effect, and is answered with 429 and a `Retry-After` of `delay`.
      throttle,
      /// The connection is refused.
      unreachable,
      /// The request has its effect, and the connection is lost.
      lose_reply,
      /// The connection is lost, and the request has its effect after `delay`.
      act_late,
      /// A proxy sends the request again after `delay`, and passes on the second reply.
      act_twice,
      /// The request has no effect, and is never answered.
      hang,
    };
    /// For `times`.
    static constexpr int always = -1;

    /// Empty for any.
    std::string method;
    /// Any part of the URL's path, such as "/servers" or "/network/".
    std::string path;
    Kind kind = Kind::fail;
    int status = 503;
    Duration delay{};
    /// How many matching requests pass before it strikes, and how many it then strikes.
    int skip = 0;
    int times = 1;
  };

  /// A server, port, volume, floating IP, security group or load balancer.
  struct Resource {
    std::string collection;
    std::string id;
    /// A floating IP's is its address.
    std::string name;
    std::string project;
    /// As the API spells it. A load balancer's is its provisioning status.
    std::string status;
    bool deleting = false;
    /// A server's, by name.
    std::string flavor;
    std::string description;
    std::map<std::string, std::string> metadata;
    std::vector<std::string> tags;
    /// The id of the server that a port, a volume or a floating IP is attached to.
    std::string server;
  };

  /// Sees each request first, and gives its reply, an error to drop it, or nothing to pass it on.
  using Override =
      std::function<std::optional<Result<http::Response>>(Route, const http::Request&)>;

  /// The ids of what it starts with.
  static constexpr std::string_view private_network = "50000000-0000-4000-8000-000000000001";
  static constexpr std::string_view private_subnet = "40000000-0000-4000-8000-000000000001";
  static constexpr std::string_view public_network = "40000000-0000-4000-8000-000000000002";
  static constexpr std::string_view public_subnet = "50000000-0000-4000-8000-000000000002";

  /// Where it seems to be when it is used as a transport.
  static constexpr std::string_view default_url = "http://openstack.invalid";

  explicit FakeOpenStack(Context context);

  [[nodiscard]] Options& options() const;

  // Ways to reach it.

  /// The real provider, with `config` and `transport_factory`.
  [[nodiscard]] Result<std::shared_ptr<Provider>> provider() const;
  [[nodiscard]] std::shared_ptr<http::Transport> transport() const;
  [[nodiscard]] http::TransportFactory transport_factory() const;
  /// For `http::Server`. The catalog then points to that server, and requests under "/fake" inject
  /// faults and change options. Those are POST and DELETE of /fake/faults, PATCH of /fake/options,
  /// DELETE of /fake/tokens and GET of /fake/resources. They take the names of `Fault` and
  /// `Options`, and need no token.
  [[nodiscard]] http::Server::Handler handler() const;
  /// Answers at once, with no fault, override or count.
  [[nodiscard]] http::Response serve(const http::Request& request) const;
  /// The same, for a member of the project, with no token or origin to give: `path` is as in
  /// "/load-balancer/v2/lbaas/loadbalancers".
  http::Response call(std::string_view method, std::string_view path,
                      const json::Object& body = {});
  /// What logs in to it at `url`: as a value, as a cloud.conf, and as a clouds.yaml with the cloud
  /// "fake".
  [[nodiscard]] openstack::Config config(std::string_view url = default_url) const;
  [[nodiscard]] std::string cloud_conf(std::string_view url) const;
  [[nodiscard]] std::string clouds_yaml(std::string_view url) const;

  // What it holds, whatever its API hides.

  /// By collection, then by id.
  [[nodiscard]] std::vector<Resource> resources() const;
  /// By id, each as it is stored.
  [[nodiscard]] std::vector<json::Object> items(const std::string& collection) const;

  // Setting the scene. These check nothing, and show at once.

  /// Adds an ACTIVE "m1.small" in zone "az1" with one port on "private", and gives its id.
  std::string add_server(std::string_view name,
                         const std::map<std::string, std::string>& metadata = {},
                         const std::vector<std::string>& tags = {});
  /// Adds a server as Nova shows it at microversion 2.1, and its ports, and gives its id.
  std::string add_raw_server(json::Object server, const json::Array& ports);
  /// Adds an available volume of 1 GiB, and gives its id.
  std::string add_volume(std::string_view name,
                         const std::map<std::string, std::string>& metadata = {});
  void add_port(const json::Object& port);
  void add_flavor(const std::string& id, const std::string& name);
  void add_network(const std::string& id, const std::string& name);
  /// Gives the subnet's id. New ports and floating IPs on it get addresses within `cidr`.
  std::string add_subnet(std::string_view network, std::string_view name, std::string_view cidr,
                         const std::vector<std::string>& tags = {});
  /// Gives the item's id. It replaces an item with the same id.
  std::string add(const std::string& collection, json::Object item);

  // What another user of the project may do. These act at once. All but `remove` throw
  // std::out_of_range if there is no such resource, since the test itself is then wrong.

  /// Makes a server or a volume with the same metadata and tags, and nothing to show that it is a
  /// copy, and gives its id. An empty `name` keeps the original's.
  std::string copy(const std::string& collection, const std::string& id,
                   std::string_view name = {});
  void rename(const std::string& collection, const std::string& id, std::string_view name);
  /// "SHUTOFF" stops a server, and "ACTIVE" starts it.
  void set_status(const std::string& id, std::string_view status);
  /// Sets a load balancer's provisioning status, such as "ERROR", "ACTIVE" or a "PENDING_UPDATE"
  /// that never ends. What was under way is completed first, unless it is a deletion.
  void set_balancer_status(const std::string& id, std::string_view status);
  /// Applies a JSON merge patch to the server.
  void patch_server(const std::string& id, const json::Object& patch);
  /// Deletes it even if it is in use, along with what OpenStack deletes with it.
  void remove(const std::string& collection, const std::string& id);
  void remove_server(const std::string& id) { remove("servers", id); }

  // Faults. See also `Options`.

  /// The first fault that matches a request decides.
  void inject(Fault fault);
  void clear_faults();
  /// Leaves the resource out of lists, and answers 404 for it, until then.
  void hide(const std::string& id, TimePoint until);
  /// Tokens issued so far are refused from now on.
  void revoke_tokens();
  /// An empty function ends the override.
  void override_replies(Override hook);

  [[nodiscard]] std::size_t requests() const;
  [[nodiscard]] std::size_t requests(Route route) const;
  /// Those that are neither a GET nor a login.
  [[nodiscard]] std::size_t writes() const;
  /// In all lists, brief or detailed.
  [[nodiscard]] std::size_t servers_listed() const;
  void reset_request_counts();

  struct State;

 private:
  std::shared_ptr<State> state_;
};

}  // namespace davit::testing
