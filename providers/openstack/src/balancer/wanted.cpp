#include "wanted.hpp"

#include <set>

#include <davit/core/text.hpp>

#include "../marks.hpp"

namespace davit::openstack::balancer {
namespace {

constexpr const char* ranges_ignored = "LoadBalancerSourceRangesIgnored";

bool is_selected(const LoadBalancerMember& node, std::string_view selector) {
  return std::ranges::all_of(text::split(selector, ','), [&](std::string_view term) {
    const auto equals = std::min(term.find('='), term.size());
    const auto key = text::trim(term.substr(0, equals));
    const auto value = text::trim(term.substr(std::min(equals + 1, term.size())));
    const auto label = node.labels.find(std::string(key));
    return key.empty() || (label != node.labels.end() && (value.empty() || label->second == value));
  });
}

/// Whether the provider has a feature of amphora's that came with `version`.
bool offers(const Seen& seen, int version) { return !seen.is_ovn() && seen.version >= version; }

std::string lacks(const Seen& seen, int version) {
  if (seen.is_ovn()) return "the provider ovn lacks it";
  return fmt::format("it needs Octavia 2.{}, and this is 2.{}", version, seen.version);
}

/// Builds a `Wanted`, and warns of what it leaves out.
class Builder {
 public:
  Builder(const Seen& seen, Warnings& warnings)
      : seen_(&seen),
        settings_(&seen.settings),
        warnings_(&warnings),
        name_(seen.subject() ? seen.subject()->share.name : seen.who.name) {}

  Result<Wanted> build() {
    DAVIT_CHECK(check_protocols());
    choose_ranges();
    choose_method();
    choose_backends();
    choose_listener_fields();
    for (const auto& port : seen_->spec.ports) add_port(port);
    DAVIT_CHECK(add_rules());
    warn_of_placement();
    warn_of_spec();
    return std::move(wanted_);
  }

 private:
  template <class... Args>
  void warn(const char* reason, fmt::format_string<Args...> format, Args&&... args) {
    warnings_->emplace_back(reason, fmt::format(format, std::forward<Args>(args)...));
  }

  /// The setting that changes the protocol of TCP ports, or null.
  [[nodiscard]] const char* layer_7_setting() const {
    if (!settings_->tls_reference.empty()) return "default-tls-container-ref";
    if (settings_->forwarded_for) return "x-forwarded-for";
    return settings_->proxy_protocol.empty() ? nullptr : "proxy-protocol";
  }

  // A protocol cannot be changed in place, so a refusal by Octavia would come after a deletion.
  [[nodiscard]] Result<void> check_protocols() const {
    for (const auto& port : seen_->spec.ports) {
      if (port.protocol == "SCTP" && seen_->version < since::sctp) {
        return fail(Code::unsupported, "port {}: SCTP needs Octavia 2.{}, and this is 2.{}",
                    port.port, since::sctp, seen_->version);
      }
      const int version = settings_->proxy_protocol == "PROXYV2" ? since::proxy_v2 : 0;
      if (port.protocol == "TCP" && layer_7_setting() != nullptr && !offers(*seen_, version)) {
        return fail(Code::unsupported, "{} cannot be honoured: {}",
                    version > 0 ? "proxy-protocol v2" : layer_7_setting(), lacks(*seen_, version));
      }
    }
    return ok();
  }

  void choose_ranges() {
    const bool v6 = seen_->is_v6();
    std::set<std::string> usable;
    for (const auto& range : seen_->spec.source_ranges) {
      if (range.network().is_v6() == v6) {
        usable.insert(range.to_string());
      } else {
        warn(ranges_ignored, "source range {} is not of the balancer's family, and admits nobody",
             range.to_string());
      }
    }
    if (seen_->spec.source_ranges.empty()) usable.insert(any_address(v6));
    // To Octavia an empty list means anybody.
    if (usable.empty()) usable.insert(v6 ? "::/128" : "0.0.0.0/32");
    ranges_.assign(usable.begin(), usable.end());
    const bool enforced =
        seen_->is_ovn() ? settings_->manage_groups : seen_->version >= since::allowed_cidrs;
    if (enforced || usable.contains(any_address(v6))) return;
    wanted_.why_open = "the source ranges cannot be enforced: " +
                       (seen_->is_ovn() ? "with ovn that needs manage-security-groups=true"
                                        : lacks(*seen_, since::allowed_cidrs));
    warn(ranges_ignored, "{}", wanted_.why_open);
  }

  void choose_method() {
    Strings usable{"ROUND_ROBIN"};
    if (seen_->version >= since::source_ip_port) usable.emplace_back("SOURCE_IP_PORT");
    if (seen_->is_ovn()) {
      usable = {usable.back()};
    } else {
      usable.insert(usable.end(), {"LEAST_CONNECTIONS", "SOURCE_IP"});
    }
    const auto& given = settings_->method;
    method_ = has(usable, given) ? given : settings_->configured_method;
    if (!has(usable, method_)) method_ = usable.front();
    if (given.empty() || given == method_) return;
    warn("LoadBalancerLbMethodUnknown", "lb-method '{}' is ignored; this balancer takes {}", given,
         text::join(usable, ", "));
  }

  void choose_backends() {
    std::set<std::string> addresses;
    Strings skipped;
    for (auto& backend : backends_of(*seen_)) {
      // One repeated address would fail the whole list.
      if (!backend.address.empty() && addresses.insert(backend.address).second) {
        backends_.push_back(std::move(backend));
      } else {
        skipped.push_back(backend.name);
      }
    }
    if (!skipped.empty()) {
      warn("LoadBalancerMembersSkipped", "Nodes with no IPv{} address of their own: {}",
           seen_->spec.ipv6 ? 6 : 4, text::list(skipped, {}, most_nodes_named));
    } else if (backends_.empty() && !seen_->spec.members.empty()) {
      warn("LoadBalancerMembersSkipped", "node-selector '{}' matches no Node",
           settings_->node_selector);
    }
  }

  void choose_listener_fields() {
    auto& fields = listener_fields_;
    fields["admin_state_up"] = true;
    fields["connection_limit"] = settings_->connection_limit.value_or(-1);
    if (seen_->is_ovn() && settings_->connection_limit.value_or(-1) != -1) {
      warn(setting_ignored, "connection-limit is ignored: {}", lacks(*seen_, 0));
    }
    if (offers(*seen_, since::allowed_cidrs)) fields["allowed_cidrs"] = as_array(ranges_);
    for (const auto& [field, given, usual] :
         {std::tuple("timeout_client_data", settings_->timeout_client_data, 50'000),
          std::tuple("timeout_member_data", settings_->timeout_member_data, 50'000),
          std::tuple("timeout_member_connect", settings_->timeout_member_connect, 5'000),
          std::tuple("timeout_tcp_inspect", settings_->timeout_tcp_inspect, 0)}) {
      if (offers(*seen_, since::timeouts)) {
        fields[field] = given.value_or(usual);
      } else if (given) {
        warn(setting_ignored, "{} is ignored: {}", text::replace_all(field, "_", "-"),
             lacks(*seen_, since::timeouts));
      }
    }
  }

  void add_port(const LoadBalancerPort& port) {
    const auto index = wanted_.ports.size();
    auto& [listener, pool, monitor, members] = wanted_.ports.emplace_back();
    listener = {.name = child_name("listener", index, name_),
                .protocol = port.protocol,
                .port = port.port,
                .fields = listener_fields_};
    if (seen_->version >= since::tags) listener.tags = {name_};
    pool = {
        .name = child_name("pool", index, name_),
        .protocol = port.protocol,
        .fields = {
            {"admin_state_up", true}, {"lb_algorithm", method_}, {"session_persistence", nullptr}}};
    if (seen_->spec.client_affinity)
      pool.fields["session_persistence"] = wrapped("type", "SOURCE_IP");
    if (port.protocol == "TCP") {
      add_layer_7(listener, pool);
    } else if (const auto* setting = layer_7_setting()) {
      warn(setting_ignored, "{} is ignored for {} port {}", setting, port.protocol, port.port);
    }

    const bool asks_node = settings_->monitor && seen_->spec.health_check_port != 0 &&
                           offers(*seen_, port.protocol == "UDP" ? since::http_monitors_on_udp : 0);
    if (settings_->monitor) monitor = monitor_for(port, index, asks_node);
    if (port.member_port == 0) {
      warn("LoadBalancerMembersSkipped", "port {} has no nodePort, so no members", port.port);
    } else {
      members = members_for(port, asks_node);
    }
  }

  void add_layer_7(Listener& listener, Pool& pool) const {
    const auto& reference = settings_->tls_reference;
    if (!reference.empty() || settings_->forwarded_for) {
      listener.protocol = reference.empty() ? "HTTP" : "TERMINATED_HTTPS";
      pool.protocol = "HTTP";
      auto& headers = listener.fields["insert_headers"].emplace_object();
      if (settings_->forwarded_for) headers["X-Forwarded-For"] = "true";
    }
    if (!reference.empty()) listener.fields["default_tls_container_ref"] = reference;
    if (!settings_->proxy_protocol.empty()) pool.protocol = settings_->proxy_protocol;
  }

  [[nodiscard]] Monitor monitor_for(const LoadBalancerPort& port, std::size_t index,
                                    bool asks_node) const {
    Monitor monitor{.name = child_name("monitor", index, name_),
                    .type = port.protocol == "UDP" ? "UDP-CONNECT" : port.protocol,
                    .fields = {{"admin_state_up", true},
                               {"delay", settings_->monitor_delay.count()},
                               {"timeout", settings_->monitor_timeout.count()},
                               {"max_retries", settings_->monitor_retries},
                               {"max_retries_down", settings_->monitor_retries_down}}};
    if (asks_node) {
      monitor.type = "HTTP";
      monitor.fields["http_method"] = "GET";
      monitor.fields["url_path"] = "/healthz";
      monitor.fields["expected_codes"] = "200";
    }
    return monitor;
  }

  [[nodiscard]] std::vector<Member> members_for(const LoadBalancerPort& port,
                                                bool asks_node) const {
    json::Object fields{{"admin_state_up", true},
                        {"weight", 1},
                        {"monitor_address", nullptr},
                        {"monitor_port", nullptr}};
    if (asks_node) fields["monitor_port"] = seen_->spec.health_check_port;
    if (seen_->version >= since::backup_members) fields["backup"] = false;
    const bool serial = settings_->serial;
    std::vector<Member> members;
    for (const auto& [name, server_id, address] : backends_) {
      members.push_back({.name = serial ? serial_name(name, address, port.member_port) : name,
                         .address = address,
                         .port = port.member_port,
                         .subnet_id = serial ? "" : seen_->member_subnet_id(),
                         .fields = fields});
    }
    return members;
  }

  Result<void> add_rule(const std::string& protocol, int port, const std::string& cidr) {
    if (port == 0) return ok();
    const SecurityRule given{
        .protocol = protocol, .port_min = port, .port_max = port, .remote_cidr = cidr};
    DAVIT_TRY(auto rule, given.canonical());
    if (std::ranges::count(wanted_.rules, rule) == 0) wanted_.rules.push_back(std::move(rule));
    return ok();
  }

  Result<void> add_rules() {
    if (!seen_->member_cidr) return ok();
    const auto subnet = seen_->member_cidr->to_string();
    for (const auto& port : seen_->spec.ports) {
      // With ovn, a Node sees the client's own address.
      for (const auto& cidr : seen_->is_ovn() ? ranges_ : Strings{subnet}) {
        DAVIT_CHECK(add_rule(port.protocol, port.member_port, cidr));
      }
    }
    return add_rule("tcp", seen_->spec.health_check_port, subnet);
  }

  /// Of what is fixed when a balancer is made.
  void warn_of_placement() {
    const bool flavors = offers(*seen_, since::flavors);
    const bool zones = offers(*seen_, since::zones);
    if (!flavors && !settings_->flavor_id.empty()) {
      warn(setting_ignored, "flavor-id is ignored: {}", lacks(*seen_, since::flavors));
    }
    if (!zones && !settings_->zone.empty()) {
      warn("LoadBalancerAvailabilityZonesIgnored", "availability-zone is ignored: {}",
           lacks(*seen_, since::zones));
    }
    const auto* balancer = seen_->subject();
    if (balancer == nullptr) return;
    const auto compare = [&](const char* setting, const auto& given, const std::string& actual) {
      const bool applies =
          balancer->share.owner || seen_->spec.options.contains(annotation(setting));
      if (!applies || given.empty() || text::equal_ignoring_case(given, actual)) return;
      warn(setting_ignored, "{} counts only for a new balancer, and this one has '{}'", setting,
           actual);
    };
    if (flavors) compare("flavor-id", settings_->flavor_id, balancer->flavor_id);
    if (zones) compare("availability-zone", settings_->zone, balancer->zone);
    // Amphora goes by several names.
    if (seen_->is_ovn() != (settings_->provider == "ovn")) {
      compare("lb-provider", settings_->provider, balancer->provider);
    }
    compare("port-id", settings_->port_id, balancer->port_id);
    if (!settings_->port_id.empty()) return;
    compare("subnet-id", settings_->subnet_id, balancer->subnet_id);
    compare("network-id", settings_->network_id, balancer->network_id);
  }

  void warn_of_spec() {
    const auto& spec = seen_->spec;
    if (spec.dual_stack || spec.ipv6 != seen_->is_v6()) {
      warn(setting_ignored, "ipFamilies: the balancer has only an IPv{} address",
           seen_->is_v6() ? 6 : 4);
    }
    if (spec.health_check_port != 0 && !settings_->monitor) {
      warn("LoadBalancerMonitorMissing",
           "externalTrafficPolicy is Local and there is no health monitor, so Nodes without a pod "
           "will drop traffic; set {} to true",
           annotation("enable-health-monitor"));
    }
  }

  const Seen* seen_;
  const Settings* settings_;
  Warnings* warnings_;
  std::string name_;
  Strings ranges_;
  std::string method_;
  std::vector<Backend> backends_;
  json::Object listener_fields_;
  Wanted wanted_;
};

}  // namespace

std::string Backend::subnet_on(const Port& port) const {
  if (address.empty() || server_id.empty() || port.device_id != server_id) return {};
  for (const auto& fixed : port.fixed_ips) {
    if (IpAddress::parse(fixed.address) == IpAddress::parse(address)) return fixed.subnet_id;
  }
  return {};
}

std::vector<Backend> backends_of(const Seen& seen) {
  std::vector<Backend> backends;
  for (const auto& node : seen.spec.members) {
    if (!is_selected(node, seen.settings.node_selector)) continue;
    const auto address = std::ranges::find(node.addresses, seen.spec.ipv6, &IpAddress::is_v6);
    backends.push_back({.name = node.name,
                        .server_id = node.instance ? text::to_lower(node.instance->id) : "",
                        .address = address != node.addresses.end() ? address->to_string() : ""});
  }
  std::ranges::sort(backends, {}, &Backend::name);
  return backends;
}

Result<Wanted> wanted_for(const Seen& seen, Warnings& warnings) {
  return Builder(seen, warnings).build();
}

json::Object new_balancer(const Seen& seen, const Wanted& wanted) {
  const auto& settings = seen.settings;
  const auto& who = seen.who;
  json::Object balancer{{"name", who.name},
                        {"description", with_mark_as_suffix(who.balancer_description(), who.mark)},
                        {"provider", settings.provider}};
  const auto set = [&](std::string_view field, const std::string& value) {
    if (!value.empty()) balancer[field] = value;
  };
  if (seen.version >= since::tags) balancer["tags"] = as_array(tags_with({}, who.name, who.mark));
  if (offers(seen, since::flavors)) set("flavor_id", settings.flavor_id);
  if (offers(seen, since::zones)) set("availability_zone", settings.zone);
  set("vip_port_id", settings.port_id);
  set("vip_subnet_id", seen.vip_subnet_id);
  if (settings.port_id.empty()) set("vip_network_id", settings.network_id);
  if (seen.spec.address && !seen.wants_floating_ip()) {
    set("vip_address", seen.spec.address->to_string());
  }
  if (settings.serial) return balancer;
  json::Array listeners;
  for (const auto& port : wanted.ports) {
    auto pool = to_json(port.pool);
    pool["members"] = to_json(port.members);
    if (port.monitor) pool["healthmonitor"] = to_json(*port.monitor);
    auto listener = to_json(port.listener);
    listener["default_pool"] = std::move(pool);
    listeners.emplace_back(std::move(listener));
  }
  balancer["listeners"] = std::move(listeners);
  return balancer;
}

std::string serial_name(std::string_view node, std::string_view address, int port) {
  return fmt::format("member_{}_{}_{}", node, address, port).substr(0, longest_name);
}

}  // namespace davit::openstack::balancer
