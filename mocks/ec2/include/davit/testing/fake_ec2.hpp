#pragma once

#include <cstddef>
#include <map>
#include <memory>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include <davit/ec2/provider.hpp>
#include <davit/http/url.hpp>

namespace davit::testing {

namespace fake_ec2 {

using Tags = std::map<std::string, std::string>;

struct Resource {
  std::string id;
  Tags tags;
  WallTime created;
  /// Until then no list shows it, and a request that names it is answered not-found.
  TimePoint visible_at;
};

struct Interface {
  std::string id;
  std::string subnet;
  std::string address;
};

struct Instance : Resource {
  /// "pending", "running", "stopping", "stopped", "shutting-down" or "terminated".
  std::string state;
  /// When the state next changes by itself.
  TimePoint changes_at = TimePoint::max();
  std::string type;
  std::string client_token;
  std::vector<Interface> interfaces;
  /// Ids.
  std::vector<std::string> security_groups;
  int reboots = 0;
  std::string console_output;
  bool source_dest_check = true;
};

struct Volume : Resource {
  /// Empty while it is detached.
  std::string instance;
  bool delete_on_termination = false;
  /// What it was made from, as a root volume is.
  std::string snapshot;
  /// Empty if it was made attached.
  std::optional<WallTime> attached;
};

/// An elastic IP. Its id is that of the allocation.
struct Address : Resource {
  std::string public_ip;
  /// Empty while it is detached.
  std::string association;
  std::string instance;
  Interface interface;
};

struct Rule {
  bool egress = false;
  std::string protocol;
  int from_port = -1;
  int to_port = -1;
  /// A CIDR, or a group's id.
  std::string peer;
  std::string description;
};

struct SecurityGroup : Resource {
  std::string name;
  std::string description;
  std::vector<Rule> rules;
};

struct RouteTable : Resource {
  /// The id of an instance or a gateway, by destination.
  std::map<std::string, std::string> routes;
  std::size_t most_routes = 50;
  /// The ids of those that use it, or "main" for all that use no other.
  std::vector<std::string> subnets;
};

struct Listener {
  std::string protocol;
  /// An ARN.
  std::string target_group;
  std::string certificate;
  std::string tls_policy;
};

struct SubnetMapping {
  std::string id;
  std::string allocation;
  std::string private_address;
};

/// A network load balancer. Its id is its ARN, as a target group's is.
struct LoadBalancer : Resource {
  std::string name;
  std::string scheme = "internet-facing";
  /// Until then it is provisioning.
  TimePoint active_at;
  /// If set, it has failed.
  std::string fault;
  std::vector<SubnetMapping> subnets;
  std::vector<std::string> security_groups;
  /// Only those that have been set.
  Tags attributes;
  /// By port.
  std::map<int, Listener> listeners;
};

struct TargetGroup : Resource {
  std::string name;
  /// By ELB's names, such as "Port" and "HealthCheckPath".
  Tags settings;
  Tags attributes;
  /// The ids of instances.
  std::set<std::string> targets;
};

/// Each by id.
struct Inventory {
  /// One that is terminated stays for an hour.
  std::map<std::string, Instance> instances;
  std::map<std::string, Volume> volumes;
  std::map<std::string, Address> addresses;
  std::map<std::string, SecurityGroup> security_groups;
  std::map<std::string, RouteTable> route_tables;
  std::map<std::string, LoadBalancer> load_balancers;
  std::map<std::string, TargetGroup> target_groups;
};

/// How the cloud behaves from now on.
struct Behaviour {
  /// How long a new resource stays out of sight.
  Duration lag{};
  /// Of a launch or a start, and of a termination or a stop.
  Duration boot_time{};
  Duration shutdown_time{};
  /// Every resource is out of sight, although it lives on.
  bool false_absence = false;
  std::size_t page_size = 1000;
  /// How long a new load balancer is provisioning.
  Duration balancer_time{};
};

struct Account;

}  // namespace fake_ec2

/// A stateful EC2, ELB and STS in memory, with the calls of the Query API that Davit's provider
/// makes. It checks no signature, and refuses an action or a filter that it does not know.
///
/// Its region is "us-east-1". It has the image "linux", and the default VPC "main" with the
/// subnets "front" (10.7.2.0/24) and "back" (10.7.1.0/24) and the security groups "default" and
/// "web". Any instance type exists. Copies share their state.
///
/// It follows moto and AWS's documentation, and has not been compared with EC2 itself.
class FakeEc2 {
 public:
  explicit FakeEc2(const Context& context);

  /// Answers at once.
  [[nodiscard]] http::Response serve(const http::Request& request) const;
  /// Sends to `serve`.
  [[nodiscard]] std::shared_ptr<http::Transport> transport() const;
  /// What `provider` uses from now on, such as a `cluster_id`.
  [[nodiscard]] ec2::Config& config() const;
  /// The real provider on this cloud. Give a `transport` of your own to lay faults in its way.
  [[nodiscard]] std::shared_ptr<Provider> provider(
      Context context, std::shared_ptr<http::Transport> transport = nullptr) const;

  /// Makes a request as a user, and gives the reply's body. Throws if it is refused.
  std::string call(const std::string& action, http::Query parameters = {}) const;

  [[nodiscard]] fake_ec2::Behaviour& behaviour() const;
  /// The truth, whatever is out of sight. You may edit it.
  [[nodiscard]] fake_ec2::Inventory& inventory() const;

 private:
  std::shared_ptr<fake_ec2::Account> account_;
};

}  // namespace davit::testing
