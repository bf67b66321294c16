#include <davit/core/text.hpp>

#include "account.hpp"

// Network load balancers, by version 2 of the API of Elastic Load Balancing.
namespace davit::testing::fake_ec2 {
namespace {

constexpr const char* no_such_balancer = "LoadBalancerNotFound";
constexpr const char* no_such_target_group = "TargetGroupNotFound";

std::string member_of(std::string_view contents) {
  return fmt::format("<member>{}</member>", contents);
}

std::string pair_list(std::string_view name, const Tags& pairs) {
  std::string xml;
  for (const auto& [key, value] : pairs)
    xml += member_of(element("Key", key) + element("Value", value));
  return fmt::format("<{0}>{1}</{0}>", name, xml);
}

void set_all(Tags& values, const Tags& changes) {
  for (const auto& [key, value] : changes) values[key] = value;
}

Resource new_elb_resource(Account& account, const Parameters& request, std::string_view type) {
  auto resource = account.new_resource("", request.tags("Tags.member"));
  resource.id = fmt::format("arn:aws:elasticloadbalancing:{}:{}:{}/{}/{}", region, account_id, type,
                            request.require("Name"), resource.id.substr(2));
  return resource;
}

/// The page that is asked for, of those in sight or of the one whose ARN the request names.
template <class T>
std::string describe_all(Account& account, const Parameters& request, std::map<std::string, T>& all,
                         const std::string& noun,
                         std::string (*describe)(const Account&, const T&)) {
  std::vector<const T*> shown;
  for (const auto& id : request.list(noun + "Arns.member")) {
    shown.push_back(&account.find(all, id, (noun + "NotFound").c_str()));
  }
  const bool named = !shown.empty();
  for (const auto& [id, one] : all) {
    if (!named && account.shows(one)) shown.push_back(&one);
  }
  const auto first = text::parse_number<std::size_t>(request.get("Marker")).value_or(0);
  const auto end = std::min(shown.size(), first + account.behaviour.page_size);
  std::string xml;
  for (auto at = first; at < end; ++at) xml += member_of(describe(account, *shown[at]));
  return fmt::format("<{0}s>{1}</{0}s>{2}", noun, xml,
                     element("NextMarker", end < shown.size() ? std::to_string(end) : ""));
}

/// A create is answered with what has that name, whoever asks, and even out of sight.
template <class T>
const T& add_unless_named(std::map<std::string, T>& all, const T& added) {
  const auto same =
      std::ranges::find(all, added.name, [](auto& entry) { return entry.second.name; });
  return (same != all.end() ? same : all.emplace(added.id, added).first)->second;
}

LoadBalancer& named_balancer(Account& account, const Parameters& request) {
  return account.find(account.inventory.load_balancers, request.require("LoadBalancerArn"),
                      no_such_balancer);
}

TargetGroup& named_target_group(Account& account, const Parameters& request) {
  return account.find(account.inventory.target_groups, request.require("TargetGroupArn"),
                      no_such_target_group);
}

std::string balancer_xml(const Account& account, const LoadBalancer& one) {
  std::string zones;
  for (const auto& subnet : one.subnets) {
    const auto address = element("AllocationId", subnet.allocation) +
                         element("PrivateIPv4Address", subnet.private_address);
    zones += member_of(fmt::format("{}<LoadBalancerAddresses>{}</LoadBalancerAddresses>",
                                   element("SubnetId", subnet.id), member_of(address)));
  }
  std::string groups;
  for (const auto& id : one.security_groups) groups += member_of(id);
  const auto* state = one.active_at <= account.clock->now() ? "active" : "provisioning";
  return fmt::format(
      "<LoadBalancerArn>{0}</LoadBalancerArn><LoadBalancerName>{1}</LoadBalancerName>"
      "<DNSName>{1}-{2}.elb.invalid</DNSName><Type>network</Type><Scheme>{3}</Scheme>"
      "<VpcId>{4}</VpcId><CreatedTime>{5}</CreatedTime><State><Code>{6}</Code>{7}</State>"
      "<AvailabilityZones>{8}</AvailabilityZones><SecurityGroups>{9}</SecurityGroups>",
      one.id, one.name, one.id.substr(one.id.rfind('/') + 1), one.scheme, vpc_id,
      format_timestamp(one.created), one.fault.empty() ? state : "failed",
      element("Reason", one.fault), zones, groups);
}

std::vector<std::string> balancers_using(const Account& account, const std::string& target_group) {
  std::vector<std::string> ids;
  for (const auto& [id, balancer] : account.inventory.load_balancers) {
    const auto target_of = [](const auto& entry) { return entry.second.target_group; };
    if (std::ranges::count(balancer.listeners, target_group, target_of) > 0) ids.push_back(id);
  }
  return ids;
}

std::string target_group_xml(const Account& account, const TargetGroup& one) {
  auto xml = element("TargetGroupArn", one.id) + element("TargetGroupName", one.name);
  for (const auto& [key, value] : one.settings) xml += element(key, value);
  xml += "<LoadBalancerArns>";
  for (const auto& id : balancers_using(account, one.id)) xml += member_of(id);
  return xml + "</LoadBalancerArns>";
}

std::vector<std::string> groups_named(Account& account, const Parameters& request) {
  auto ids = request.list("SecurityGroups.member");
  for (const auto& id : ids)
    account.find(account.inventory.security_groups, id, "InvalidSecurityGroup");
  return ids;
}

std::string create_balancer(Account& account, const Parameters& request) {
  LoadBalancer balancer{new_elb_resource(account, request, "loadbalancer/net"),
                        request.require("Name")};
  if (request.get("Scheme") == "internal") balancer.scheme = "internal";
  balancer.active_at = account.clock->after(account.behaviour.balancer_time);
  balancer.security_groups = groups_named(account, request);
  for (const auto& one : request.members("SubnetMappings.member")) {
    balancer.subnets.emplace_back(request.require(one + "SubnetId"),
                                  request.get(one + "AllocationId"),
                                  request.get(one + "PrivateIPv4Address"));
  }
  // All of the fake's subnets are in one zone.
  if (balancer.subnets.size() != 1) {
    throw Refusal("InvalidConfigurationRequest", "A load balancer takes one subnet in each zone");
  }
  return fmt::format("<LoadBalancers>{}</LoadBalancers>",
                     member_of(balancer_xml(
                         account, add_unless_named(account.inventory.load_balancers, balancer))));
}

std::string describe_balancers(Account& account, const Parameters& request) {
  return describe_all(account, request, account.inventory.load_balancers, "LoadBalancer",
                      balancer_xml);
}

std::string delete_balancer(Account& account, const Parameters& request) {
  auto& balancer = named_balancer(account, request);
  if (balancer.attributes["deletion_protection.enabled"] == "true") {
    throw Refusal("OperationNotPermitted", "Deletion protection is enabled");
  }
  account.inventory.load_balancers.erase(std::string(balancer.id));
  return {};
}

std::string set_security_groups(Account& account, const Parameters& request) {
  auto& groups = named_balancer(account, request).security_groups;
  if (groups.empty()) throw Refusal("InvalidConfigurationRequest", "It was created with no group");
  groups = groups_named(account, request);
  return {};
}

void set_health_check(TargetGroup& group, const Parameters& request) {
  for (const auto* key :
       {"HealthCheckProtocol", "HealthCheckPort", "HealthCheckPath", "HealthCheckIntervalSeconds",
        "HealthCheckTimeoutSeconds", "HealthyThresholdCount", "UnhealthyThresholdCount"}) {
    if (auto value = request.get(key); !value.empty()) group.settings[key] = std::move(value);
  }
}

std::string create_target_group(Account& account, const Parameters& request) {
  TargetGroup group{new_elb_resource(account, request, "targetgroup"), request.require("Name")};
  for (const auto* key : {"Protocol", "Port", "VpcId"}) group.settings[key] = request.require(key);
  set_health_check(group, request);
  return fmt::format("<TargetGroups>{}</TargetGroups>",
                     member_of(target_group_xml(
                         account, add_unless_named(account.inventory.target_groups, group))));
}

std::string describe_target_groups(Account& account, const Parameters& request) {
  return describe_all(account, request, account.inventory.target_groups, "TargetGroup",
                      target_group_xml);
}

std::string modify_target_group(Account& account, const Parameters& request) {
  set_health_check(named_target_group(account, request), request);
  return {};
}

std::string delete_target_group(Account& account, const Parameters& request) {
  const auto id = named_target_group(account, request).id;
  if (!balancers_using(account, id).empty())
    throw Refusal("ResourceInUse", "A listener uses " + id);
  account.inventory.target_groups.erase(id);
  return {};
}

/// Changes all of the targets or none.
std::string change_targets(Account& account, const Parameters& request) {
  auto& group = named_target_group(account, request);
  auto targets = group.targets;
  for (const auto& one : request.members("Targets.member")) {
    const auto id = request.require(one + "Id");
    if (request.get("Action") == "DeregisterTargets") {
      targets.erase(id);
    } else if (account.find(account.inventory.instances, id, "InvalidTarget").state == "running") {
      targets.insert(id);
    } else {
      throw Refusal("InvalidTarget", id + " is not in a running state");
    }
  }
  group.targets = std::move(targets);
  return {};
}

std::string describe_target_health(Account& account, const Parameters& request) {
  auto& group = named_target_group(account, request);
  std::string xml;
  for (const auto& id : group.targets) {
    xml += member_of(fmt::format("<Target>{}{}</Target>", element("Id", id),
                                 element("Port", group.settings["Port"])));
  }
  return fmt::format("<TargetHealthDescriptions>{}</TargetHealthDescriptions>", xml);
}

/// A listener's ARN is its balancer's, "/" and its port.
std::pair<LoadBalancer*, int> named_listener(Account& account, const Parameters& request) {
  const auto id = request.require("ListenerArn");
  const auto slash = id.rfind('/');
  const int port = text::parse_number<int>(id.substr(slash + 1)).value_or(0);
  auto& balancer =
      account.find(account.inventory.load_balancers, id.substr(0, slash), "ListenerNotFound");
  if (balancer.listeners.contains(port)) return {&balancer, port};
  throw Refusal("ListenerNotFound", "One or more listeners not found");
}

Listener edited(Account& account, const Parameters& request, Listener listener) {
  const auto target = request.require("DefaultActions.member.1.TargetGroupArn");
  auto& group = account.find(account.inventory.target_groups, target, no_such_target_group);
  if ((group.settings["Protocol"] == "UDP") != (listener.protocol == "UDP")) {
    throw Refusal("IncompatibleProtocols", "The listener and its target group do not fit");
  }
  listener.target_group = target;
  if (listener.protocol != "TLS") return listener;
  listener.certificate = request.get("Certificates.member.1.CertificateArn");
  if (!listener.certificate.starts_with("arn:")) {
    throw Refusal("CertificateNotFound",
                  fmt::format("Certificate '{}' not found", listener.certificate));
  }
  if (auto policy = request.get("SslPolicy"); !policy.empty())
    listener.tls_policy = std::move(policy);
  return listener;
}

std::string create_listener(Account& account, const Parameters& request) {
  const auto listener = edited(account, request, {.protocol = request.require("Protocol")});
  const int port = text::parse_number<int>(request.require("Port")).value_or(0);
  if (named_balancer(account, request).listeners.emplace(port, listener).second) return {};
  throw Refusal("DuplicateListener", "A listener already exists on this port");
}

std::string modify_listener(Account& account, const Parameters& request) {
  const auto [balancer, port] = named_listener(account, request);
  balancer->listeners[port] = edited(account, request, balancer->listeners[port]);
  return {};
}

std::string delete_listener(Account& account, const Parameters& request) {
  const auto [balancer, port] = named_listener(account, request);
  balancer->listeners.erase(port);
  return {};
}

std::string describe_listeners(Account& account, const Parameters& request) {
  const auto& balancer = named_balancer(account, request);
  std::string xml;
  for (const auto& [port, one] : balancer.listeners) {
    xml += member_of(
        fmt::format("<ListenerArn>{0}/{1}</ListenerArn><Port>{1}</Port><Protocol>{2}</Protocol>{3}"
                    "<Certificates>{4}</Certificates><DefaultActions>{5}</DefaultActions>",
                    balancer.id, port, one.protocol, element("SslPolicy", one.tls_policy),
                    member_of(element("CertificateArn", one.certificate)),
                    member_of(element("TargetGroupArn", one.target_group))));
  }
  return fmt::format("<Listeners>{}</Listeners>", xml);
}

/// Describes or modifies those of either kind.
std::string serve_attributes(Account& account, const Parameters& request) {
  auto& attributes = request.get("TargetGroupArn").empty()
                         ? named_balancer(account, request).attributes
                         : named_target_group(account, request).attributes;
  set_all(attributes, request.tags("Attributes.member"));
  return pair_list("Attributes", attributes);
}

/// Describes or adds them.
std::string serve_tags(Account& account, const Parameters& request) {
  constexpr std::size_t most = 20;
  const auto ids = request.list("ResourceArns.member");
  if (ids.empty() || ids.size() > most) throw Refusal("ValidationError", "It takes 1 to 20 ARNs");
  auto& inventory = account.inventory;
  std::string xml;
  for (const auto& id : ids) {
    auto& tags = id.contains(":targetgroup/")
                     ? account.find(inventory.target_groups, id, no_such_target_group).tags
                     : account.find(inventory.load_balancers, id, no_such_balancer).tags;
    set_all(tags, request.tags("Tags.member"));
    xml += member_of(element("ResourceArn", id) + pair_list("Tags", tags));
  }
  return fmt::format("<TagDescriptions>{}</TagDescriptions>", xml);
}

}  // namespace

Action* elb_action_named(std::string_view name) {
  static const std::map<std::string_view, Action*> actions{
      {"AddTags", serve_tags},
      {"CreateListener", create_listener},
      {"CreateLoadBalancer", create_balancer},
      {"CreateTargetGroup", create_target_group},
      {"DeleteListener", delete_listener},
      {"DeleteLoadBalancer", delete_balancer},
      {"DeleteTargetGroup", delete_target_group},
      {"DeregisterTargets", change_targets},
      {"DescribeListeners", describe_listeners},
      {"DescribeLoadBalancerAttributes", serve_attributes},
      {"DescribeLoadBalancers", describe_balancers},
      {"DescribeTags", serve_tags},
      {"DescribeTargetGroupAttributes", serve_attributes},
      {"DescribeTargetGroups", describe_target_groups},
      {"DescribeTargetHealth", describe_target_health},
      {"ModifyListener", modify_listener},
      {"ModifyLoadBalancerAttributes", serve_attributes},
      {"ModifyTargetGroup", modify_target_group},
      {"ModifyTargetGroupAttributes", serve_attributes},
      {"RegisterTargets", change_targets},
      {"SetSecurityGroups", set_security_groups}};
  const auto found = actions.find(name);
  return found != actions.end() ? found->second : nullptr;
}

}  // namespace davit::testing::fake_ec2
