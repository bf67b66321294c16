#pragma once

#include <iosfwd>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include <davit/cloud/cloud.hpp>
#include <davit/cloud/owned/driver.hpp>

namespace davit {

/// Traffic that a group allows. It has at most one remote; with none, any address is allowed.
struct SecurityRule {
  bool egress = false;
  /// An IPv6 `remote_cidr` implies it.
  bool ipv6 = false;
  /// A name such as "tcp", or a number. Empty for any.
  std::string protocol;
  /// Empty for all ports. For ICMP these are the type and the code.
  std::optional<int> port_min;
  std::optional<int> port_max;
  std::string remote_cidr;
  /// The id of a group, or of whatever else a cloud lets a rule name.
  std::string remote_group;
  /// A key of `SecurityGroupsSpec::groups`. A provider gets its id, in `remote_group`.
  std::string remote_managed_group;
  /// Sent when the rule is added, and never compared.
  std::string description;
  /// Of a rule that the cloud shows, if it gives one.
  std::string id;

  /// The one spelling of the same traffic, or what is wrong with the rule. The protocol is "tcp",
  /// "udp", "icmp", a number or empty, and a remote is set.
  [[nodiscard]] Result<SecurityRule> canonical() const;

  friend bool operator==(const SecurityRule&, const SecurityRule&) = default;
};

/// "ingress tcp 22-22 10.0.0.0/8".
std::ostream& operator<<(std::ostream& out, const SecurityRule& rule);

/// A rule as a resource's spec has it, in the form of Cluster API's.
struct SecurityRuleSpec {
  static constexpr json::Options cidr{.format = "cidr", .size = {1, 49}};
  static constexpr json::Options port{.range = {0, 65535}};
  static constexpr json::Options role{.schema =
                                          R"({"enum": ["controlplane", "worker", "bastion"]})"};

  // A member that is passed over would read as any port, protocol or address.
  DAVIT_STRUCT(SecurityRuleSpec, "",
               .rules = {{"[has(self.remoteIPPrefix), has(self.remoteGroupID), "
                          "has(self.remoteManagedGroups)].filter(set, set).size() <= 1",
                          "a rule takes only one kind of remote"},
                         {"has(self.protocol) || !has(self.portRangeMin)", "ports need a protocol"},
                         {"has(self.portRangeMin) || !has(self.portRangeMax)",
                          "portRangeMax needs portRangeMin"}},
               .strict = true);
  std::string DAVIT_FIELD(name, "Unique within the list.", .required = true, .size = {1, 255});
  std::optional<std::string> DAVIT_FIELD(
      description, "Stored in the cloud when the rule is added. By default, the name.",
      .size = {.max = 255});
  std::string DAVIT_FIELD(direction, "Whether the traffic comes in or goes out.", .required = true,
                          .values = {"ingress", "egress"});
  std::string DAVIT_FIELD(ether_type, "By default that of remoteIPPrefix, or else IPv4.",
                          .values = {"IPv4", "IPv6"});
  std::string DAVIT_FIELD(protocol, "A name such as tcp, or a number. By default, any.",
                          .size = {1, 255});
  std::optional<int> DAVIT_FIELD(port_range_min,
                                 "The first port, or the ICMP type. By default, all.",
                                 .like = &port);
  std::optional<int> DAVIT_FIELD(port_range_max,
                                 "The last port, by default the first. Or the ICMP code.",
                                 .like = &port);
  std::optional<std::string> DAVIT_FIELD(remote_cidr,
                                         "A CIDR. A rule with no remote allows any address.",
                                         .like = &cidr, .name = "remoteIPPrefix");
  std::optional<std::string> DAVIT_FIELD(remote_group, "The id of a group of yours.",
                                         .name = "remoteGroupID", .size = {1, 255});
  std::optional<std::vector<std::string>> DAVIT_FIELD(
      remote_managed_groups, "Groups of this cluster. One that it lacks allows nothing.",
      .items = &role, .size = {1, 3});
  /// Kept for `to_security_rules`, so that the object around a bad rule can still be read.
  Result<void> readable;

  void on_read_error(const Error& error) { readable = fail(error); }
};

/// In their canonical spelling. An error names the rule.
Result<std::vector<SecurityRule>> to_security_rules(const std::vector<SecurityRuleSpec>& list);

/// Groups that share an owner mark, and whose rules may name each other.
struct SecurityGroupsSpec {
  /// A group's name is this and its key.
  std::string name_prefix;
  /// On a cloud where a group belongs to a network, such as a VPC. Empty for the default one.
  std::string network;
  /// All the rules of each, by its key. A group with no egress rule lets nothing out.
  std::map<std::string, std::vector<SecurityRule>> groups;
  /// Keys that an earlier spec may have had. Such a group is removed even if the record is lost.
  std::vector<std::string> former_keys;
};

struct SecurityGroupStatus {
  std::string id;
  std::string name;
  std::optional<OwnerMark> owner;
  std::optional<WallTime> created;
  /// As the cloud spells them.
  std::vector<SecurityRule> rules;
};

/// A capability of a provider.
class SecurityGroups {
 public:
  virtual ~SecurityGroups() = default;

  /// Every group whose mark passes `filter` and no other, or an error.
  virtual Task<std::vector<SecurityGroupStatus>> list_security_groups(OwnerFilter filter) = 0;
  /// Empty only for the service's own not-found to a request for this one group.
  virtual Task<std::optional<SecurityGroupStatus>> find_security_group(std::string id) = 0;
  /// The request that makes it carries the mark. It starts with the cloud's default rules.
  virtual Task<SecurityGroupStatus> create_security_group(std::string name, std::string network,
                                                          OwnerMark owner) = 0;
  /// The rules are canonical. Fails with `Code::already_exists` if the group has one of them, and
  /// with `Code::invalid_argument` for one that the cloud cannot honour.
  virtual Task<void> add_security_rules(std::string group_id, std::vector<SecurityRule> rules) = 0;
  /// The rules are as a status showed them. Succeeds for those that are gone already.
  virtual Task<void> remove_security_rules(std::string group_id,
                                           std::vector<SecurityRule> rules) = 0;
  /// False if the cloud answers not-found. Fails with `Code::failed_precondition` while the group
  /// has a member, and with `Code::conflict` if only another group's rule holds it.
  virtual Task<bool> delete_security_group(std::string id) = 0;
};

/// For `owned::Engine`. It makes a lost group again, deletes one that has left the spec, and brings
/// the rules in line with the spec. A removal needs only the spec's names, or a record with ids.
class SecurityGroupDriver final : public owned::Driver {
 public:
  static constexpr const char* kind = "security_group";

  SecurityGroupDriver(Cloud cloud, SecurityGroupsSpec spec)
      : cloud_(std::move(cloud)), spec_(std::move(spec)) {}

  /// The groups with that owner id, of any cluster, for `OwnerKind::list_parts`.
  static Task<MarkedParts> list_marked(Cloud cloud, std::string owner);

  /// By key, the id of each group of the spec that the last call saw.
  [[nodiscard]] std::map<std::string, std::string> ids(const owned::Record& record) const;

  [[nodiscard]] std::vector<owned::Kind> kinds() const override { return {{.name = kind}}; }
  [[nodiscard]] std::vector<owned::Slot> expected() const override;
  [[nodiscard]] bool replaces_lost() const override { return true; }
  [[nodiscard]] bool is_unwanted(const owned::Entry& entry) const override;
  Task<owned::Observation> observe(owned::Record record, owned::Depth depth) override;
  Result<std::variant<owned::Progress, owned::Step>> next(const owned::Record& record) override;
  Task<bool> remove(owned::Part part, OwnerMark mark, Scope scope) override;

 private:
  /// By the group's id.
  using Rules = std::map<std::string, std::vector<SecurityRule>>;

  Task<owned::Step::Reply> create(std::string name, OwnerMark mark);
  Task<owned::Step::Reply> update(Rules missing, Rules extra);

  Cloud cloud_;
  SecurityGroupsSpec spec_;
  /// The record as it was before the last observation, and what that showed.
  owned::Record record_;
  Rules shown_;
  std::vector<std::string> shown_former_names_;
  /// Of the step since then.
  std::optional<owned::Progress> outcome_;
};

}  // namespace davit
