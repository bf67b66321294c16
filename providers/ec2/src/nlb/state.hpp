#pragma once

#include <set>

#include <davit/cloud/load_balancer.hpp>

#include "../resources.hpp"
#include "options.hpp"

// Network load balancers, in the layout of Kubernetes's AWS cloud provider.
namespace davit::ec2::nlb {

/// The rules for one balancer in a group of its members. They are a part only in a removal.
inline constexpr const char* rules_kind = "security_rules";
inline constexpr const char* target_group_kind = "target_group";
/// The balancer's own.
inline constexpr const char* group_kind = "security_group";
inline constexpr const char* service_tag = "kubernetes.io/service-name";
/// On a target group, the balancer's name. The rules bear nothing else, and may outlive it.
inline constexpr const char* balancer_name_tag = "davit-load-balancer";

/// A balancer or a target group.
struct Resource {
  /// Its ARN. Empty if there is none.
  std::string id;
  std::string name;
  xml::Element item;
  /// They hold `item`.
  std::vector<xml::Document> pages;
  Tags tags;
  Tags attributes;
  /// Of a target group: each instance and port, unless it is draining.
  std::set<std::pair<std::string, std::string>> targets;

  std::string operator[](const char* member) const { return item[member].text(); }
};

struct Listener {
  std::string id;
  std::string protocol;
  std::string certificate;
  std::string tls_policy;
  std::string target_group;
};

struct Group {
  Tags tags;
  std::vector<SecurityRule> ingress;
};

struct Subnet {
  std::string id;
  std::string zone;
  std::string cidr;
  Tags tags;
  bool is_public = false;
};

/// What has been read for one spec.
struct State {
  LoadBalancerSpec spec;
  OwnerMark mark;
  LoadBalancerConfig config;
  /// The balancer's, which is unique in its region.
  std::string name;
  std::string own_group_name;
  owned::Observation seen;

  Resource balancer;
  /// The ARN of a balancer that has our name, and is not ours.
  std::string namesake;
  /// By port.
  std::map<int, Listener> listeners;
  /// Only ours.
  std::vector<Resource> target_groups;
  /// By id, all in the VPC.
  std::map<std::string, Group> groups;
  std::string own_group;

  // A removal reads none of the rest.
  Options options;
  std::string vpc;
  std::string cluster_id;
  /// The instances that should be targets, and what EC2 shows of them.
  std::set<std::string> members;
  RecordsById instances;
  /// Those of the balancer, or for a new one.
  std::vector<Subnet> subnets;

  /// The value of `service_tag`.
  [[nodiscard]] std::string service() const { return spec.namespace_name + "/" + spec.name; }
};

/// `member` of each item of `list`.
std::set<std::string> texts_of(xml::Element list, const char* member = nullptr);

/// "k8s-NAMESPACE-NAME-", which starts the names of target groups and of the security group.
std::string name_prefix(const LoadBalancerSpec& spec);

// read.cpp
std::vector<owned::Kind> kinds();
Task<State> read(Client client, LoadBalancerSpec spec, owned::Record record, owned::Depth depth);
Task<MarkedParts> list_parts(Client client, OwnerFilter filter);

// placement.cpp
/// Fills in the members, the VPC, the cluster's id and the subnets.
Task<void> read_placement(Client client, State& state);
/// One for each ordinary zone of the region, in the order of their names.
std::vector<Subnet> choose_subnets(std::vector<Subnet> all, std::string_view region,
                                   const std::string& cluster_id, bool internal);

// rules.cpp
struct RuleChange {
  std::vector<SecurityRule> add;
  std::vector<SecurityRule> remove;
};
/// By group. It may add warnings.
std::map<std::string, RuleChange> change_rules(const State& state, bool uses_own_group,
                                               std::vector<LoadBalancerWarning>& warnings);
/// What must go from a group of members when the balancer of that name goes.
std::vector<SecurityRule> rules_to_remove(const Group& group, const std::string& name);
/// Why the members' rules alone would let in more than the source ranges. Empty if they would not.
std::string why_members_cannot_filter(const State& state);

// snapshot.cpp
/// A refusal is an error, whose code says whether the call may have taken effect.
using Send = std::function<Task<xml::Document>(Call)>;
std::shared_ptr<LoadBalancerSnapshot> make_snapshot(State state, Send send);

}  // namespace davit::ec2::nlb
