#include <davit/core/text.hpp>

#include "account.hpp"

namespace davit::testing::fake_ec2 {
namespace {

constexpr const char* no_such_volume = "InvalidVolume.NotFound";

std::string dns_name_of(const Instance& instance) {
  if (instance.interfaces.empty()) return {};
  return fmt::format("ip-{}.ec2.internal",
                     text::replace_all(instance.interfaces.front().address, ".", "-"));
}

Attribute instance_attribute(const Instance& instance, std::string_view name) {
  if (name == "instance-id") return instance.id;
  if (name == "instance-state-name") return instance.state;
  if (name == "client-token") return instance.client_token;
  if (name == "private-dns-name") return dns_name_of(instance);
  return std::nullopt;
}

Attribute volume_attribute(const Volume& volume, std::string_view name) {
  if (name == "volume-id") return volume.id;
  if (name == "attachment.instance-id") return volume.instance;
  return std::nullopt;
}

std::string public_ip_of(const Account& account, const Interface& interface) {
  for (const auto& [id, address] : account.inventory.addresses) {
    if (address.interface.id == interface.id) return address.public_ip;
  }
  return {};
}

std::string instance_item(const Account& account, const Instance& instance) {
  const auto launched = format_timestamp(instance.created);
  auto xml = fmt::format(
      "<item><instanceId>{}</instanceId><instanceState><name>{}</name></instanceState>"
      "<launchTime>{}</launchTime><placement><availabilityZone>{}</availabilityZone></placement>"
      "{}<clientToken>{}</clientToken>{}{}",
      instance.id, instance.state, launched, zone, element("instanceType", instance.type),
      instance.client_token, element("privateDnsName", dns_name_of(instance)),
      tag_set(instance.tags));
  if (instance.state != "pending" && instance.state != "running") {
    xml +=
        "<stateReason><code>Client.UserInitiatedShutdown</code><message>"
        "Client.UserInitiatedShutdown: User initiated shutdown</message></stateReason>";
  }
  if (instance.interfaces.empty()) return xml + "<networkInterfaceSet/></item>";
  const auto& primary = instance.interfaces.front();
  xml += element("vpcId", vpc_id) + element("subnetId", primary.subnet) +
         element("privateIpAddress", primary.address) +
         element("ipAddress", public_ip_of(account, primary)) +
         element("sourceDestCheck", instance.source_dest_check ? "true" : "false") + "<groupSet>";
  for (const auto& group : instance.security_groups) {
    xml += fmt::format("<item><groupId>{}</groupId></item>", group);
  }
  xml += "</groupSet><networkInterfaceSet>";
  for (int index = 0; const auto& one : instance.interfaces) {
    xml += fmt::format(
        "<item><networkInterfaceId>{}</networkInterfaceId><status>in-use</status><vpcId>{}</vpcId>"
        "<subnetId>{}</subnetId>{}<attachment><deviceIndex>{}</deviceIndex><attachTime>{}"
        "</attachTime></attachment><association>{}</association></item>",
        one.id, vpc_id, one.subnet, element("privateIpAddress", one.address), index++, launched,
        element("publicIp", public_ip_of(account, one)));
  }
  return xml + "</networkInterfaceSet></item>";
}

std::string reservation_of(const Account& account, const Instance& instance) {
  return fmt::format("<instancesSet>{}</instancesSet>", instance_item(account, instance));
}

Interface new_interface(Account& account, std::string_view subnet_id, std::string address) {
  const auto* subnet = std::ranges::find(subnets, subnet_id, &Subnet::id);
  if (subnet == subnets.end()) throw Refusal("InvalidSubnetID.NotFound", "No such subnet");
  const auto in_use = [&](const std::string& text) {
    return std::ranges::any_of(account.inventory.instances, [&](const auto& entry) {
      return std::ranges::count(entry.second.interfaces, text, &Interface::address) > 0;
    });
  };
  if (in_use(address)) throw Refusal("InvalidIPAddress.InUse", "The address is in use");
  constexpr int first_host = 4;
  constexpr int hosts = 251;
  for (int tries = 0; address.empty() || in_use(address); ++tries) {
    if (tries == hosts) throw Refusal("InsufficientFreeAddressesInSubnet", "The subnet is full");
    address = fmt::format("{}.{}", subnet->prefix, first_host + (++account.serial % hosts));
  }
  return {.id = account.new_id("eni"), .subnet = std::string(subnet_id), .address = address};
}

std::vector<std::string> groups_asked_for(Account& account, const Parameters& request) {
  auto& groups = account.inventory.security_groups;
  auto ids = request.list("SecurityGroupId");
  if (ids.empty()) ids = request.list("NetworkInterface.1.SecurityGroupId");
  for (const auto& id : ids) account.find(groups, id, no_such_group);
  auto names = request.list("SecurityGroup");
  if (ids.empty() && names.empty()) names = {"default"};
  for (const auto& name : names) {
    const auto group = std::ranges::find_if(groups, [&](const auto& entry) {
      return entry.second.name == name && (name == "default" || account.shows(entry.second));
    });
    if (group == groups.end()) {
      throw Refusal(no_such_group, fmt::format("The security group '{}' does not exist", name));
    }
    ids.push_back(group->first);
  }
  return ids;
}

void add_volumes(Account& account, const Parameters& request, const std::string& instance) {
  std::map<std::string, bool> deleted_with_it{{std::string(root_device), true}};
  for (const auto& mapping : request.members("BlockDeviceMapping")) {
    deleted_with_it[request.get(mapping + "DeviceName")] =
        request.get(mapping + "Ebs.DeleteOnTermination") != "false";
  }
  for (const auto& [device, deleted] : deleted_with_it) {
    const Volume volume{account.new_resource("vol", request.tags_for("volume")), instance, deleted,
                        device == root_device ? "snap-0000000a" : ""};
    account.inventory.volumes.emplace(volume.id, volume);
  }
}

void begin_change(Account& account, Instance& instance, const char* state, Duration time) {
  instance.state = state;
  instance.changes_at = account.clock->after(time);
}

void end_instance(Inventory& inventory, Instance& instance) {
  instance.state = "terminated";
  instance.interfaces.clear();
  instance.security_groups.clear();
  std::erase_if(inventory.volumes, [&](const auto& entry) {
    return entry.second.instance == instance.id && entry.second.delete_on_termination;
  });
  for (auto& [id, volume] : inventory.volumes) {
    if (volume.instance == instance.id) volume.instance.clear();
  }
  for (auto& [id, address] : inventory.addresses) {
    if (address.instance == instance.id) detach(address);
  }
}

Instance& named_instance(Account& account, const Parameters& request) {
  return account.find(account.inventory.instances, request.require("InstanceId.1"),
                      no_such_instance);
}

std::string change_power(Account& account, const Parameters& request, bool on) {
  auto& instance = named_instance(account, request);
  const auto* under_way = on ? "pending" : "stopping";
  if (instance.state == (on ? "stopped" : "running")) {
    const auto& behaviour = account.behaviour;
    begin_change(account, instance, under_way, on ? behaviour.boot_time : behaviour.shutdown_time);
  } else if (instance.state != under_way && instance.state != (on ? "running" : "stopped")) {
    throw Refusal("IncorrectInstanceState", "The instance is not in a state that allows this");
  }
  return "<instancesSet/>";
}

}  // namespace

void Account::advance() {
  const auto now = clock->now();
  for (auto& [id, instance] : inventory.instances) {
    if (instance.changes_at > now || instance.state == "terminated") continue;
    const auto changed = std::exchange(instance.changes_at, TimePoint::max());
    if (instance.state == "pending") instance.state = "running";
    if (instance.state == "stopping") instance.state = "stopped";
    if (instance.state != "shutting-down") continue;
    end_instance(inventory, instance);
    instance.changes_at = changed + std::chrono::hours(1);
  }
  std::erase_if(inventory.instances,
                [&](const auto& entry) { return entry.second.changes_at <= now; });
}

// A client token is honoured whether or not its instance is in sight, and outlasts it.
std::string run_instances(Account& account, const Parameters& request) {
  auto& instances = account.inventory.instances;
  const auto token = request.get("ClientToken");
  if (const auto earlier = account.launches.find(token); earlier != account.launches.end()) {
    const auto& [parameters, id] = earlier->second;
    if (parameters != request) {
      throw Refusal("IdempotentParameterMismatch", "The client token had other arguments");
    }
    if (instances.contains(id)) return reservation_of(account, instances.at(id));
    throw Refusal("IdempotentInstanceTerminated", "The client token's instance is terminated");
  }
  if (request.require("ImageId") != image_id) {
    throw Refusal("InvalidAMIID.NotFound", "The image does not exist");
  }
  Instance instance{account.new_resource("i", request.tags_for("instance"))};
  instance.type = request.get("InstanceType");
  instance.client_token = token;
  instance.security_groups = groups_asked_for(account, request);
  for (const auto& one : request.members("NetworkInterface")) {
    instance.interfaces.push_back(new_interface(account, request.require(one + "SubnetId"),
                                                request.get(one + "PrivateIpAddress")));
  }
  if (instance.interfaces.empty())
    instance.interfaces = {new_interface(account, subnets[0].id, "")};
  begin_change(account, instance, "pending", account.behaviour.boot_time);
  add_volumes(account, request, instance.id);
  if (!token.empty()) account.launches.emplace(token, std::pair(request, instance.id));
  instances.emplace(instance.id, instance);
  return reservation_of(account, instance);
}

std::string describe_instances(Account& account, const Parameters& request) {
  std::vector<std::string> items;
  for (const auto* one : select(account, request, account.inventory.instances, "InstanceId",
                                no_such_instance, instance_attribute)) {
    items.push_back(reservation_of(account, *one));
  }
  return page_of(account, request, "reservationSet", items);
}

std::string terminate_instances(Account& account, const Parameters& request) {
  auto& instance = named_instance(account, request);
  if (instance.state != "shutting-down" && instance.state != "terminated") {
    begin_change(account, instance, "shutting-down", account.behaviour.shutdown_time);
  }
  return "<instancesSet/>";
}

std::string start_instances(Account& account, const Parameters& request) {
  return change_power(account, request, true);
}

std::string stop_instances(Account& account, const Parameters& request) {
  return change_power(account, request, false);
}

// A request for a terminated instance is ignored.
std::string reboot_instances(Account& account, const Parameters& request) {
  auto& instance = named_instance(account, request);
  if (instance.state == "running") {
    ++instance.reboots;
  } else if (instance.state != "terminated") {
    throw Refusal("IncorrectState", "The instance is not in a state that allows this");
  }
  return element("return", "true");
}

// The type "t2" stands for those that are not built on Nitro.
std::string get_console_output(Account& account, const Parameters& request) {
  const auto& instance =
      account.find(account.inventory.instances, request.require("InstanceId"), no_such_instance);
  if (request.get("Latest") == "true" && instance.type.starts_with("t2.")) {
    throw Refusal("UnsupportedOperation", "The instance type does not support the latest output");
  }
  return element("instanceId", instance.id) +
         element("output", text::base64_encode(instance.console_output));
}

std::string describe_network_interfaces(Account& account, const Parameters& request) {
  const auto filters = request.filters();
  std::vector<std::string> items;
  for (const auto& [id, instance] : account.inventory.instances) {
    const auto passes_with = [&](const std::string& group) {
      return passes(filters, {}, [&](std::string_view name) {
        return name == "group-id" ? Attribute(group) : std::nullopt;
      });
    };
    if (!account.shows(instance) || std::ranges::none_of(instance.security_groups, passes_with)) {
      continue;
    }
    for (const auto& one : instance.interfaces)
      items.push_back(element("networkInterfaceId", one.id));
  }
  return page_of(account, request, "networkInterfaceSet", items);
}

std::string create_volume(Account& account, const Parameters& request) {
  Volume volume{account.new_resource("vol", request.tags_for("volume"))};
  volume.snapshot = request.get("SnapshotId");
  account.inventory.volumes.emplace(volume.id, volume);
  return element("volumeId", volume.id);
}

std::string describe_volumes(Account& account, const Parameters& request) {
  std::vector<std::string> items;
  for (const auto* one : select(account, request, account.inventory.volumes, "VolumeId",
                                no_such_volume, volume_attribute)) {
    const bool attached = !one->instance.empty();
    const auto attachment =
        element("instanceId", one->instance) +
        element("attachTime", format_timestamp(one->attached.value_or(one->created)));
    items.push_back(
        fmt::format("<volumeId>{}</volumeId><status>{}</status><createTime>{}</createTime>"
                    "<attachmentSet>{}</attachmentSet>{}{}",
                    one->id, attached ? "in-use" : "available", format_timestamp(one->created),
                    attached ? fmt::format("<item>{}</item>", attachment) : "",
                    element("snapshotId", one->snapshot), tag_set(one->tags)));
  }
  return page_of(account, request, "volumeSet", items);
}

std::string delete_volume(Account& account, const Parameters& request) {
  const auto id = request.require("VolumeId");
  if (!account.find(account.inventory.volumes, id, no_such_volume).instance.empty()) {
    throw Refusal("VolumeInUse", fmt::format("Volume {} is currently attached", id));
  }
  account.inventory.volumes.erase(id);
  return element("return", "true");
}

}  // namespace davit::testing::fake_ec2
