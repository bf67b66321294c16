#include <algorithm>

#include <davit/core/text.hpp>

#include "launch.hpp"

namespace davit::ec2 {
namespace {

struct SubnetRecord {
  std::string id;
  std::string vpc;
  std::string zone;
};

/// The only one of `items`, whose member `id` names them.
Result<xml::Element> only_one(const Items& items, const char* id, std::string_view wanted,
                              std::string_view remedy = "give the id") {
  if (items.empty()) return fail(Code::invalid_argument, "there is no {}", wanted);
  if (items.size() == 1) return items.front();
  std::vector<std::string> ids;
  for (const auto item : items) ids.push_back(item[id].text());
  std::ranges::sort(ids);
  return fail(Code::ambiguous, "there is more than one {} ({}); {}", wanted,
              text::abbreviate(text::join(ids, ", "), 400), remedy);
}

bool goes_by(xml::Element item, const char* id, const std::string& reference) {
  return item[id].text() == reference || tag_value(tags_of(item), "Name") == reference;
}

Task<std::string> find_vpc(Client client, std::string network) {
  DAVIT_CO_TRY(auto vpcs, co_await client.list(Call("DescribeVpcs"), "vpcSet"));
  std::erase_if(vpcs, [&](xml::Element vpc) {
    return !goes_by(vpc, "vpcId", network) &&
           !(network == "default" && vpc["isDefault"].text() == "true");
  });
  DAVIT_CO_TRY(const auto vpc, only_one(vpcs, "vpcId", fmt::format("VPC '{}'", network)));
  co_return vpc["vpcId"].text();
}

bool can_hold(xml::Element subnet, const std::string& address) {
  const auto ip = IpAddress::parse(address);
  const auto range = Cidr::parse(subnet["cidrBlock"].text());
  return !ip || ip->is_v6() || (range && range->contains(*ip));
}

Task<SubnetRecord> resolve_subnet(Client client, NetworkInterfaceSpec interface, std::string zone) {
  Call call("DescribeSubnets");
  auto wanted = interface.subnet.empty() ? "subnet" : fmt::format("subnet '{}'", interface.subnet);
  if (is_id(interface.network, "subnet")) {
    call.filter("subnet-id", interface.network);
    wanted += " with the id " + interface.network;
  } else {
    DAVIT_CO_TRY(const auto vpc, co_await resolve_vpc(client, interface.network));
    call.filter("vpc-id", vpc);
    wanted += fmt::format(" in VPC '{}'", interface.network);
  }
  if (!zone.empty()) wanted += " in zone " + zone;
  if (!interface.address.empty()) wanted += " that holds " + interface.address;

  DAVIT_CO_TRY(auto subnets, co_await client.list(std::move(call), "subnetSet"));
  std::erase_if(subnets, [&](xml::Element one) {
    return (!interface.subnet.empty() && !goes_by(one, "subnetId", interface.subnet)) ||
           (!zone.empty() && zone != one["availabilityZone"].text()) ||
           !can_hold(one, interface.address);
  });
  DAVIT_CO_TRY(auto one, only_one(subnets, "subnetId", wanted, "give the subnet's id, or a zone"));
  co_return SubnetRecord{one["subnetId"].text(), one["vpcId"].text(),
                         one["availabilityZone"].text()};
}

Task<std::vector<std::string>> resolve_groups(Client client, std::vector<std::string> groups,
                                              std::string vpc) {
  const auto is_group_id = [](const std::string& group) { return is_id(group, "sg"); };
  if (std::ranges::all_of(groups, is_group_id)) co_return groups;
  const auto call = Call("DescribeSecurityGroups").filter("vpc-id", vpc);
  DAVIT_CO_TRY(const auto known, co_await client.list(call, "securityGroupInfo"));
  for (auto& group : groups) {
    if (is_group_id(group)) continue;
    const auto found =
        std::ranges::find(known, group, [](auto one) { return one["groupName"].text(); });
    if (found == known.end()) {
      co_return fail(Code::invalid_argument, "there is no security group '{}' in {}", group, vpc);
    }
    group = (*found)["groupId"].text();
  }
  co_return groups;
}

struct Reference {
  std::string_view noun;
  std::string value;
  const char* action;
  const char* set;
  /// Empty if the action has none for it.
  std::string filter;
  const char* member;
};

Task<void> require_listed(Client client, Reference reference) {
  if (reference.value.empty()) co_return ok();
  Call call(reference.action);
  if (!reference.filter.empty()) call.filter(reference.filter, pattern_for(reference.value));
  const auto listed = co_await client.list(std::move(call), reference.set);
  if (!listed) {
    // A policy may forbid this list, and an emulator may lack it.
    const auto code = listed.error().code;
    co_return code == Code::permission_denied || code == Code::invalid_argument
        ? ok()
        : fail(listed.error());
  }
  for (const auto item : *listed) {
    if (item[reference.member].text() == reference.value) co_return ok();
  }
  co_return fail(Code::invalid_argument, "there is no {} '{}'", reference.noun, reference.value);
}

/// EC2 has no call that lists these.
Result<void> check_volume_type(const std::string& type) {
  const std::vector<std::string> known{"gp2", "gp3", "io1", "io2", "sc1", "st1", "standard"};
  if (type.empty() || std::ranges::count(known, type) > 0) return ok();
  return fail(Code::invalid_argument, "there is no volume type '{}'; there are: {}", type,
              text::join(known, ", "));
}

}  // namespace

Task<ImageRecord> resolve_image(Client client, std::string image, std::vector<std::string> owners) {
  const bool by_id = is_id(image, "ami");
  auto wanted = fmt::format("image '{}'", image);
  Call call("DescribeImages");
  call.set("IncludeDeprecated", "true");
  if (by_id) {
    call.filter("image-id", image);
  } else {
    call.filter("name", pattern_for(image)).set_list("Owner", owners);
    wanted += " owned by " + text::join(owners, " or ");
  }
  DAVIT_CO_TRY(auto images, co_await client.list(std::move(call), "imagesSet"));
  std::erase_if(images, [&](auto one) { return one[by_id ? "imageId" : "name"].text() != image; });
  DAVIT_CO_TRY(const auto found, only_one(images, "imageId", wanted));
  ImageRecord record{.id = found["imageId"].text(), .root_device = found["rootDeviceName"].text()};
  for (const auto mapping : found["blockDeviceMapping"].items()) {
    record.devices.push_back(mapping["deviceName"].text());
  }
  co_return record;
}

Task<std::string> resolve_vpc(Client client, std::string network) {
  if (is_id(network, "vpc")) co_return network;
  if (!is_id(network, "subnet")) co_return co_await find_vpc(client, std::move(network));
  DAVIT_CO_TRY(const auto subnet, co_await resolve_subnet(client, {.network = network}, ""));
  co_return subnet.vpc;
}

Task<void> require_network(Client client, std::string network) {
  DAVIT_CO_CHECK(co_await (is_id(network, "vpc") ? find_vpc : resolve_vpc)(client, network));
  co_return ok();
}

Task<std::vector<PlacedInterface>> place_interfaces(Client client, InstanceSpec spec) {
  std::vector<PlacedInterface> placed;
  for (const auto& interface : spec.interfaces) {
    const auto field = fmt::format("interfaces[{}]", placed.size());
    const auto subnet = co_await resolve_subnet(client, interface, spec.zone);
    if (!subnet) co_return fail(subnet.error().within(field));
    // All of an instance's interfaces are in one zone.
    spec.zone = subnet->zone;
    DAVIT_CO_TRY(auto groups, co_await resolve_groups(client, spec.security_groups, subnet->vpc));
    placed.push_back(
        {.subnet = subnet->id, .address = interface.address, .security_groups = std::move(groups)});
  }
  co_return placed;
}

Task<void> check_passed_on(Client client, InstanceSpec spec, std::string pool) {
  if (is_id(spec.image, "ami")) DAVIT_CO_CHECK(co_await resolve_image(client, spec.image, {}));
  std::vector<Reference> references{
      {"instance type", spec.machine_type, "DescribeInstanceTypes", "instanceTypeSet",
       "instance-type", "instanceType"},
      {"zone", spec.zone, "DescribeAvailabilityZones", "availabilityZoneInfo", "zone-name",
       "zoneName"},
      {"key pair", spec.key_pair, "DescribeKeyPairs", "keySet", "key-name", "keyName"},
      {"address pool", pool == "amazon" ? "" : pool, "DescribePublicIpv4Pools", "publicIpv4PoolSet",
       "", "poolId"},
      {"placement group", spec.placement_group, "DescribePlacementGroups", "placementGroupSet", "",
       is_id(spec.placement_group, "pg") ? "groupId" : "groupName"}};
  for (const auto& one : spec.security_groups) {
    const bool by_id = is_id(one, "sg");
    references.push_back({"security group", one, "DescribeSecurityGroups", "securityGroupInfo",
                          by_id ? "group-id" : "group-name", by_id ? "groupId" : "groupName"});
  }
  for (const auto& reference : references)
    DAVIT_CO_CHECK(co_await require_listed(client, reference));
  if (spec.boot_volume) spec.extra_volumes.push_back(*spec.boot_volume);
  for (const auto& volume : spec.extra_volumes) DAVIT_CO_CHECK(check_volume_type(volume.type));
  co_return ok();
}

}  // namespace davit::ec2
