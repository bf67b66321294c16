#pragma once

#include <davit/cloud/instance_driver.hpp>

namespace davit::machine {

inline constexpr json::Options reference{.size = {1, 255}};
inline constexpr json::Options object_name{.pattern = "^[a-z0-9]([-a-z0-9.]*[a-z0-9])?$",
                                           .size = {.max = 253}};
inline constexpr json::Options ip_address{
    .schema = R"({"anyOf": [{"format": "ipv4"}, {"format": "ipv6"}]})", .size = {.max = 45}};
inline constexpr json::Options metadata_value{.size = {.max = 255}};
inline constexpr json::Options option_value{.size = {.max = 4096}};

/// What a Machine or a bastion asks for, in the cloud's types.
struct InstanceTemplate : InstanceRequest {
  std::string data_secret_name;
  std::string primary_network;
  bool awaits_group = false;

  void join(const std::map<std::string, std::string>& group_ids, const std::string& role) {
    awaits_group = !group_ids.contains(role);
    if (!awaits_group) spec.security_groups.push_back(group_ids.at(role));
  }
};

/// The same as users write it.
struct TemplateSpec {
  DAVIT_STRUCT(TemplateSpec);

  struct Port : NetworkInterfaceSpec {
    DAVIT_STRUCT(Port);
    DAVIT_FIELD_AT(network, "The network of the port.", .like = &reference, .required = true);
    DAVIT_FIELD_AT(subnet, "By default the cloud chooses.", .like = &reference);
    DAVIT_FIELD_AT(address, "A fixed IP. By default the cloud chooses.", .like = &ip_address);
  };

  struct Volume : VolumeSpec {
    DAVIT_STRUCT(Volume);
    DAVIT_FIELD_AT(size_gib, "The size in GiB.", .name = "sizeGiB", .range = {.min = 1},
                   .required = true);
    DAVIT_FIELD_AT(type, "The volume type. By default the cloud's.", .like = &reference);
    DAVIT_FIELD_AT(zone,
                   "The volume's zone. By default the cloud's, which may not be the instance's.",
                   .like = &reference, .name = "availabilityZone");
  };

  struct BlockDevice : Volume {
    DAVIT_STRUCT(BlockDevice);
    DAVIT_FIELD_AT(name, "Unique within the instance.", .required = true, .size = {1, 63});
    DAVIT_BASE(Volume);
  };

  struct FloatingIp : FloatingIpSpec {
    DAVIT_STRUCT(FloatingIp);
    DAVIT_FIELD_AT(pool, "The external network, if there are several.", .like = &reference);
    DAVIT_FIELD_AT(address, "One of yours, to attach and never release.", .like = &ip_address);
    DAVIT_FIELD_AT(network, "That of the port to attach to, or the first.", .like = &reference);
  };

  struct Instance : InstanceSpec {
    DAVIT_STRUCT(Instance);
    DAVIT_FIELD_AT(image, "The image to boot.", .like = &reference, .required = true);
    DAVIT_FIELD_AT(machine_type, "The flavor, or the instance type on EC2.", .like = &reference,
                   .name = "flavor", .required = true);
    DAVIT_FIELD_AT(key_pair, "A key pair in the cloud.", .like = &reference, .name = "sshKeyName");
    DAVIT_FIELD_AT(placement_group, "A server group, or a placement group on EC2.",
                   .like = &reference, .name = "serverGroup");
    DAVIT_FIELD_AT(security_groups, "Security groups that exist already.", .items = &reference,
                   .size = {.max = 64});
    std::vector<Port> DAVIT_FIELD(ports, "In order. By default, one on the primary network.",
                                  .size = {.max = 32});
    std::optional<Volume> DAVIT_FIELD(root_volume, "To boot from. Deleted with the instance.");
    std::vector<BlockDevice> DAVIT_FIELD(additional_block_devices, "Deleted with the instance.",
                                         .list_keys = {"name"}, .size = {.max = 32});
    std::optional<FloatingIp> DAVIT_FIELD(floating_ip, "Even when empty, asks for a floating IP.",
                                          .name = "floatingIP");
    DAVIT_FIELD_AT(metadata, "Metadata on OpenStack, and tags on EC2.", .items = &metadata_value,
                   .name = "serverMetadata",
                   .rules = {{"self.all(key, !key.startsWith('davit'))",
                              R"(keys that start with "davit" are reserved for the owner mark)"}},
                   .size = {.max = 128});
    DAVIT_FIELD_AT(options, "What only one cloud has. The provider checks these.",
                   .items = &option_value, .size = {.max = 64});
  };

  struct Bootstrap {
    DAVIT_STRUCT(Bootstrap);
    std::string DAVIT_FIELD(data_secret_name, "A Secret with user data under the key 'value'.",
                            .like = &object_name, .required = true);
  };

  Instance DAVIT_FIELD(instance, "What to create. References go by name or id.");
  std::string DAVIT_FIELD(failure_domain, "The availability zone.", .like = &reference);
  std::optional<Bootstrap> DAVIT_FIELD(
      bootstrap, "The user data, read only to create the instance. New contents replace nothing.");

  /// With that primary network, and one port on it unless there are others.
  [[nodiscard]] InstanceTemplate resolve(std::string name, const std::string& network) const;
  /// Each value as "path=value", sorted. What is empty is left out, so a release that adds a field
  /// finds no bastion changed.
  [[nodiscard]] std::string canonical_text(const std::string& network) const;
};

}  // namespace davit::machine
