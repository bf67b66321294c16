#include <algorithm>

#include <davit/core/text.hpp>

#include "resources.hpp"

namespace davit::ec2 {
namespace {

InstanceState state_named(std::string_view name) {
  if (name == "pending") return InstanceState::pending;
  if (name == "running") return InstanceState::running;
  if (name == "stopped") return InstanceState::stopped;
  if (name == "shutting-down") return InstanceState::deleting;
  return InstanceState::other;
}

int number_in(xml::Element element) { return text::parse_number<int>(element.text()).value_or(0); }

std::vector<xml::Element> interfaces_in_use(xml::Element item) {
  auto interfaces = item["networkInterfaceSet"].items();
  std::erase_if(interfaces, [](xml::Element one) { return one["status"].text() != "in-use"; });
  std::ranges::sort(interfaces, {}, [](xml::Element one) {
    return std::tuple(number_in(one["attachment"]["deviceIndex"]),
                      number_in(one["attachment"]["networkCardIndex"]),
                      one["networkInterfaceId"].text());
  });
  return interfaces;
}

/// The primary one first, and then by value: the order of a reply may vary.
std::vector<xml::Element> ipv6_addresses_of(xml::Element interface) {
  auto all = interface["ipv6AddressesSet"].items();
  std::ranges::sort(all, {}, [](xml::Element one) {
    return std::pair(one["isPrimaryIpv6"].text() != "true",
                     IpAddress::parse(one["ipv6Address"].text()));
  });
  return all;
}

std::vector<InstanceAddress> all_addresses_of(xml::Element item,
                                              const std::vector<xml::Element>& interfaces) {
  std::vector<InstanceAddress> addresses;
  // An instance names its primary interface's VPC and subnet as an interface does.
  const auto add = [&](AddressType type, std::string text, xml::Element holder, int index = 0,
                       bool secondary = false) {
    if (text.empty()) return;
    addresses.push_back({.type = type,
                         .address = std::move(text),
                         .network = holder["vpcId"].text(),
                         .network_id = holder["subnetId"].text(),
                         .interface_index = index,
                         .secondary = secondary});
  };
  const auto public_ip = item["ipAddress"].text();
  int index = 0;
  for (const auto interface : interfaces) {
    const auto primary = interface["privateIpAddress"].text();
    add(AddressType::internal_ip, primary, interface, index);
    for (const auto one : interface["privateIpAddressesSet"].items()) {
      const auto text = one["privateIpAddress"].text();
      if (text != primary) add(AddressType::internal_ip, text, interface, index, true);
    }
    for (bool secondary = false; const auto one : ipv6_addresses_of(interface)) {
      add(AddressType::internal_ip, one["ipv6Address"].text(), interface, index, secondary);
      secondary = true;
    }
    const auto text = interface["association"]["publicIp"].text();
    if (index > 0 && text != public_ip) add(AddressType::external_ip, text, interface, index);
    add(AddressType::external_ip, interface["association"]["carrierIp"].text(), interface, index);
    ++index;
  }
  if (interfaces.empty()) add(AddressType::internal_ip, item["privateIpAddress"].text(), item);
  add(AddressType::external_ip, public_ip, item);
  add(AddressType::internal_dns, item["privateDnsName"].text(), item);
  add(AddressType::hostname, item["privateDnsName"].text(), item);
  add(AddressType::external_dns, item["dnsName"].text(), item);
  return addresses;
}

/// Lists the configured families, with one IPv6 address for each interface. Names count as IPv4.
void add_address(InstanceAddress address, const Config& config, InstanceStatus::Fields& fields) {
  const bool is_v6 = address.address.contains(':');
  const bool wanted = config.ip_families != (is_v6 ? IpFamilies::ipv4 : IpFamilies::ipv6);
  if (wanted && !(is_v6 && address.secondary)) {
    fields.addresses.push_back(std::move(address));
  } else if (IpAddress::parse(address.address)) {
    const bool excluded = !wanted && (config.only_ip_families || !is_v6);
    fields.unlisted_addresses.push_back(
        {.address = std::move(address), .excluded_by = excluded ? "NodeIPFamilies" : ""});
  }
}

/// `launchTime` moves with every start, while the first interface stays attached.
std::optional<WallTime> first_launch(xml::Element item,
                                     const std::vector<xml::Element>& interfaces) {
  const auto launched = parse_timestamp(item["launchTime"].text());
  if (interfaces.empty()) return launched;
  const auto attached = parse_timestamp(interfaces.front()["attachment"]["attachTime"].text());
  return attached ? attached : launched;
}

}  // namespace

Result<InstanceRecord> InstanceRecord::read(const Client& client, xml::Element item) {
  const auto& config = client.config();
  InstanceRecord record{.id = item["instanceId"].text()};
  const auto state = item["instanceState"]["name"].text();
  if (record.id.empty() || state.empty()) {
    return fail(Code::bad_reply, "the reply shows an instance without an id or a state");
  }
  const auto reason_code = item["stateReason"]["code"].text();
  auto reason = item["stateReason"]["message"].text();
  if (!reason.starts_with(reason_code))
    reason.insert(0, reason_code + (reason.empty() ? "" : ": "));
  if (state == "terminated") {
    record.end_reason = std::move(reason);
    return record;
  }

  const auto tags = tags_of(item);
  const auto interfaces = interfaces_in_use(item);
  const auto zone = item["placement"]["availabilityZone"].text();
  InstanceStatus::Fields fields{.identifier = {.provider = std::string(provider_name),
                                               .id = record.id,
                                               .location = zone.empty() ? "" : "/" + zone,
                                               .scope = client.scope()},
                                .name = tag_value(tags, "Name"),
                                .state = state_named(state),
                                .native_state = state,
                                .machine_type = item["instanceType"].text(),
                                .zone = zone,
                                .owner = mark_in_tags(tags),
                                .created = first_launch(item, interfaces),
                                .metadata = tags};
  // A copy takes the tags along, but never the token. An emulator may show none.
  if (const auto token = item["clientToken"]; token.exists() && fields.owner) {
    fields.may_be_copy = !is_client_token_of(*fields.owner, token.text());
  }
  for (auto& address : all_addresses_of(item, interfaces)) {
    add_address(std::move(address), config, fields);
  }
  if (auto name = item["privateDnsName"].text(); !name.empty()) {
    fields.aliases.push_back(std::move(name));
  }
  if (auto zone_id = item["placement"]["availabilityZoneId"].text(); !zone_id.empty()) {
    fields.labels["topology.k8s.aws/zone-id"] = std::move(zone_id);
  }
  // Such as "Client.UserInitiatedShutdown". A failed launch may be the client's fault too.
  if (reason_code.contains('.') && !reason_code.contains("Initiated")) fields.fault = reason;
  const auto status = InstanceStatus::make(std::move(fields));
  if (!status) return fail(Code::bad_reply, "{}", status.error().message);
  record.status = *status;
  for (const auto interface : interfaces) {
    record.interfaces.push_back({.id = interface["networkInterfaceId"].text(),
                                 .vpc = interface["vpcId"].text(),
                                 .subnet = interface["subnetId"].text(),
                                 .primary_address = interface["privateIpAddress"].text()});
  }
  auto groups = item["groupSet"].items();
  // An emulator may show them on the interface alone.
  if (groups.empty() && !interfaces.empty()) groups = interfaces.front()["groupSet"].items();
  for (const auto group : groups) {
    record.security_groups.push_back(group["groupId"].text());
  }
  record.in_cluster = config.cluster_id.empty() || has_cluster_tag(tags, config.cluster_id);
  record.source_dest_check = item["sourceDestCheck"].text() == "true";
  return record;
}

}  // namespace davit::ec2
