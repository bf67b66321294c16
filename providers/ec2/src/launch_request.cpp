#include <algorithm>

#include <davit/core/text.hpp>

#include "launch.hpp"

namespace davit::ec2 {
namespace {

constexpr std::size_t most_user_data = 16'384;

Result<void> read_option(const std::string& key, const std::string& value, LaunchOptions& options) {
  if (key == "iam_instance_profile") {
    options.instance_profile = value;
  } else if (key == "public_ip") {
    options.public_ip = text::parse_bool(value);
    if (!options.public_ip) {
      return fail(Code::invalid_argument, "option '{}': '{}' is neither true nor false", key,
                  value);
    }
  } else if (key == "image_owners") {
    options.image_owners = text::split_list(value);
    if (options.image_owners.empty()) {
      return fail(Code::invalid_argument, "option '{}' names no owner", key);
    }
  } else {
    return fail(Code::invalid_argument,
                "EC2 has no option '{}'; its options are: iam_instance_profile, image_owners, "
                "public_ip",
                key);
  }
  return ok();
}

Result<void> check_volume_zone(std::string_view field, const VolumeSpec& volume,
                               const InstanceSpec& spec) {
  if (volume.zone.empty() || volume.zone == spec.zone) return ok();
  return fail(Code::invalid_argument, "{}.zone is '{}', but on EC2 it must be the spec's own zone",
              field, volume.zone);
}

void add_interfaces(Call& call, const InstanceSpec& spec, const LaunchOptions& options,
                    const std::vector<PlacedInterface>& interfaces) {
  if (interfaces.empty()) {
    // In the default VPC, EC2 resolves names itself.
    std::vector<std::string> ids;
    std::vector<std::string> names;
    for (const auto& group : spec.security_groups)
      (is_id(group, "sg") ? ids : names).push_back(group);
    call.set_list("SecurityGroupId", ids).set_list("SecurityGroup", names);
  }
  for (std::size_t index = 0; index < interfaces.size(); ++index) {
    const auto& interface = interfaces[index];
    const auto prefix = fmt::format("NetworkInterface.{}.", index + 1);
    const bool is_v6 = interface.address.contains(':');
    call.set(prefix + "DeviceIndex", std::to_string(index))
        .set(prefix + "SubnetId", interface.subnet)
        .set(prefix + "DeleteOnTermination", "true")
        .set(prefix + (is_v6 ? "Ipv6Addresses.1.Ipv6Address" : "PrivateIpAddress"),
             interface.address)
        .set_list(prefix + "SecurityGroupId", interface.security_groups);
  }
  if (options.public_ip && interfaces.size() == 1) {
    call.set("NetworkInterface.1.AssociatePublicIpAddress", *options.public_ip ? "true" : "false");
  }
}

Result<void> add_volumes(Call& call, const InstanceSpec& spec, const ImageRecord& image) {
  int number = 0;
  const auto add = [&](const VolumeSpec& volume, std::string device) {
    const auto prefix = fmt::format("BlockDeviceMapping.{}.", ++number);
    call.set(prefix + "DeviceName", std::move(device))
        .set(prefix + "Ebs.VolumeSize", std::to_string(volume.size_gib))
        .set(prefix + "Ebs.VolumeType", volume.type)
        .set(prefix + "Ebs.DeleteOnTermination", "true");
  };
  if (spec.boot_volume) {
    if (image.root_device.empty()) {
      return fail(Code::invalid_argument, "boot_volume: image {} has no root device", image.id);
    }
    add(*spec.boot_volume, image.root_device);
  }
  const auto is_taken = [&](char letter) {
    return std::ranges::any_of(image.devices, [&](const std::string& device) {
      return device.ends_with(fmt::format("d{}", letter));
    });
  };
  char letter = 'f';
  for (const auto& volume : spec.extra_volumes) {
    while (letter <= 'z' && is_taken(letter)) ++letter;
    if (letter > 'z') {
      return fail(Code::invalid_argument, "extra_volumes: /dev/sdf to /dev/sdz are too few");
    }
    add(volume, fmt::format("/dev/sd{}", letter++));
  }
  return ok();
}

}  // namespace

Result<LaunchOptions> check_launchable(const InstanceSpec& spec) {
  DAVIT_CHECK(spec.validate());
  if (const auto size = spec.user_data.reveal().size(); size > most_user_data) {
    return fail(Code::invalid_argument, "user_data has {} bytes, and EC2 takes at most {}", size,
                most_user_data);
  }
  for (const auto& [key, value] : spec.metadata) {
    if (key == "Name" || text::to_lower(key).starts_with("aws:")) {
      return fail(Code::invalid_argument, "metadata key '{}' is a reserved tag on EC2", key);
    }
  }
  if (spec.boot_volume) DAVIT_CHECK(check_volume_zone("boot_volume", *spec.boot_volume, spec));
  for (std::size_t index = 0; index < spec.extra_volumes.size(); ++index) {
    DAVIT_CHECK(check_volume_zone(fmt::format("extra_volumes[{}]", index),
                                  spec.extra_volumes[index], spec));
  }
  LaunchOptions options;
  for (const auto& [key, value] : spec.options) DAVIT_CHECK(read_option(key, value, options));
  // With several interfaces there is never a public address, so "false" holds already.
  if (options.public_ip &&
      (spec.interfaces.empty() || (*options.public_ip && spec.interfaces.size() > 1))) {
    return fail(Code::invalid_argument, "option 'public_ip' needs exactly one of interfaces");
  }
  return options;
}

Task<Call> launch_request(Client client, InstanceSpec spec, OwnerMark owner,
                          LaunchOptions options) {
  ImageRecord image{.id = spec.image};
  if (!is_id(spec.image, "ami") || spec.boot_volume || !spec.extra_volumes.empty()) {
    DAVIT_CO_TRY(image, co_await resolve_image(client, spec.image, options.image_owners));
  }
  DAVIT_CO_TRY(const auto interfaces, co_await place_interfaces(client, spec));
  const auto& profile = options.instance_profile;
  const auto& group = spec.placement_group;
  Call call("RunInstances");
  call.set("MinCount", "1")
      .set("MaxCount", "1")
      .set("ImageId", image.id)
      .set("InstanceType", spec.machine_type)
      .set("KeyName", spec.key_pair)
      .set("Placement.AvailabilityZone", spec.zone)
      .set(is_id(group, "pg") ? "Placement.GroupId" : "Placement.GroupName", group)
      .set(profile.starts_with("arn:") ? "IamInstanceProfile.Arn" : "IamInstanceProfile.Name",
           profile)
      .set("UserData", text::base64_encode(spec.user_data.reveal()));
  add_interfaces(call, spec, options, interfaces);
  DAVIT_CO_CHECK(add_volumes(call, spec, image));

  auto tags = mark_as_tags(owner);
  tags["Name"] = spec.name;
  tags.insert(spec.metadata.begin(), spec.metadata.end());
  const auto& config = client.config();
  if (!config.cluster_id.empty()) tags.emplace(cluster_tag_key(config), "owned");
  co_return call.tag("instance", tags).tag("volume", tags);
}

}  // namespace davit::ec2
