#pragma once

#include <davit/cloud/load_balancer_spec.hpp>

#include "wire.hpp"

// Whose a balancer is. Names, tags and descriptions are upstream's, so that either manager can take
// over from the other. The owner mark stands beside them: in one more tag, and at the end of a
// description.
namespace davit::openstack::balancer {

/// What one Service's resources are called. Once the Service is gone, all but `mark` are empty.
struct Identity {
  OwnerMark mark;
  /// "kube_service_CLUSTER_NAMESPACE_SERVICE": the name of its balancer, and its tag on any.
  std::string name;
  /// What older releases of upstream call its balancer.
  std::string old_name;
  std::string group_name;
  /// "shop/web".
  std::string service;
  std::string cluster_name;

  static Identity of(const LoadBalancerSpec& spec, OwnerMark mark);

  /// Each is upstream's, without the mark.
  [[nodiscard]] std::string balancer_description() const;
  [[nodiscard]] std::string address_description() const;
  [[nodiscard]] std::string group_description() const;
  /// For an address that passes to the user. Neither manager deletes it then.
  [[nodiscard]] std::string kept_description() const;
};

/// "`kind`_`index`_`name`", as in "pool_0_kube_service_...".
std::string child_name(std::string_view kind, std::size_t index, std::string_view name);
bool is_child_name(std::string_view given, std::string_view kind, std::string_view name);
/// Whether a name or a tag stands for a Service.
bool names_a_service(std::string_view text);

/// An owner mark on a balancer.
struct Claim {
  OwnerMark mark;
  /// The name of the Service that it goes with. Empty if the balancer no longer shows that.
  std::string name;
  /// Empty for a mark in the description.
  std::string tag;
};

std::vector<Claim> claims_on(const Balancer& balancer);

/// How a Service stands to a balancer.
struct Share {
  /// The Service's name there, which may hold an earlier name of the cluster.
  std::string name;
  bool marked = false;
  /// We made it for this Service.
  bool creator = false;
  /// It was made for this Service, by either manager.
  bool owner = false;
  /// The Service is on it.
  bool joined = false;
  /// The other Services on it.
  Strings others;
  /// A mark that forbids the Service to touch it.
  std::optional<Claim> foreign;
};

/// `recorded` says that the Service has been on it, which outweighs another cluster's joining.
Share share_in(const Balancer& balancer, const Identity& who, bool recorded);
/// The Service's name on a balancer that it used under another name of the cluster, or empty.
std::string earlier_name_on(const Balancer& balancer, const Identity& who);
/// Whether its name is of another cluster, and it has no mark of ours.
bool is_of_another_cluster(const Balancer& balancer, const Identity& who);
/// False for a balancer that a user made, which is never deleted.
bool is_made_for_a_service(const Balancer& balancer, const Share& share);
bool is_own(const Listener& listener, const Share& share);

/// The balancer's tags once the Service has joined it, and once it has left.
Strings tags_with(const Balancer& balancer, const std::string& name, const OwnerMark& mark);
Strings tags_without(const Balancer& balancer, const std::string& name, const OwnerMark& mark);

/// Whether its description says that upstream made it for some Service.
bool is_made_for_a_service(const FloatingIpRecord& address);
/// The same, for this Service or for the one that `balancer` is named after.
bool is_made_for(const FloatingIpRecord& address, const Identity& who, const Balancer& balancer);

/// For an address that stays on `balancer` for its other Services. One that is older than the
/// balancer says so, or they would take it for a user's.
std::string passed_on_description(const FloatingIpRecord& address, const Identity& who,
                                  const Balancer& balancer);
bool is_passed_on(const FloatingIpRecord& address, const Balancer& balancer);

}  // namespace davit::openstack::balancer
