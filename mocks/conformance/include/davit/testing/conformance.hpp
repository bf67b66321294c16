#pragma once

#include <chrono>
#include <functional>
#include <iosfwd>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include <davit/cloud/cloud.hpp>

namespace davit::testing {

/// A provider to check against the contract in `provider.hpp` and `capabilities.hpp`. Only `make`
/// and `spec` are required.
struct ConformanceSubject {
  using Factory = std::function<Result<std::shared_ptr<Provider>>(const Context&)>;

  Factory make;
  /// An instance that the cloud can make three of. The suite sets its name.
  InstanceSpec spec;
  /// Set it for a provider that uses the network. Otherwise time is virtual.
  bool real_time = false;

  /// What its `ProviderEntry` declares.
  std::optional<std::vector<Capability>> capabilities;
  /// The same provider, cut off from its cloud: by a closed port, say, or a proxy's 404.
  std::vector<Factory> outages;
  /// Specs that `create` and `check_spec` must refuse, each under the text that the error must
  /// hold.
  std::map<std::string, InstanceSpec> rejected_specs;
  FloatingIpSpec floating_ip;
  /// One instance's name ends in this. Add the pattern characters that the cloud allows in names.
  std::string name_ending = "2";
  /// What the cloud itself still holds of a run whose names start with `prefix`. It shows a leak
  /// that the provider's own lists hide.
  std::function<std::vector<std::string>(const std::string& prefix)> leftovers;
  /// How long a call may take, and how long a change may take to show.
  Duration patience = std::chrono::minutes(2);
  /// ProviderIDs from real Nodes of the cloud, each with the instance's id in it. The instances
  /// need not exist. Give each form that the cloud's other tools write or read.
  std::map<std::string, std::string> provider_ids;
  /// The same provider, except that the request which makes an instance has its effect and then
  /// gets no reply.
  Factory lost_reply;
  /// How many instances to make so that a list needs more than one page. By default 101 on virtual
  /// time, and none on a real cloud, where they cost money.
  std::optional<std::size_t> long_list;
  /// A CIDR that nothing uses, such as "10.244.200.0/24". For a moment it is routed to an instance.
  std::string route_destination;
  /// `LoadBalancerSpec::options` for the two load balancers that the suite makes.
  std::map<std::string, std::string> load_balancer_options;
};

/// How one rule fared. A later release may add rules, so find a verdict by its `rule`.
struct RuleVerdict {
  enum class Outcome { held, broken, skipped };

  /// Such as "repeated-create".
  std::string rule;
  /// The rule in words.
  std::string statement;
  Outcome outcome = Outcome::held;
  /// What was seen instead, or why the rule was skipped.
  std::string detail;
};

/// Runs every rule. It makes up to five instances, and those of `long_list`, under random owner
/// marks. It removes them again, and changes nothing else.
std::vector<RuleVerdict> check_conformance(const ConformanceSubject& subject);

/// Prints each verdict, and fails the running test once for each broken rule.
void expect_conformance(const ConformanceSubject& subject);

std::ostream& operator<<(std::ostream& out, const RuleVerdict& verdict);

}  // namespace davit::testing
