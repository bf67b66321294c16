#include "options.hpp"

#include <davit/core/text.hpp>

#include "../marks.hpp"

namespace davit::ec2::nlb {
namespace {

/// Each is taken as it is read, so that what is left has had no effect. An empty one is unset.
class Annotations {
 public:
  explicit Annotations(const LoadBalancerSpec& spec) {
    for (const auto& [key, value] : spec.options) {
      if (!key.starts_with(annotation_prefix) || text::trim(value).empty()) continue;
      unread_.emplace(key.substr(annotation_prefix.size()), text::trim(value));
    }
  }

  [[nodiscard]] const Tags& unread() const { return unread_; }

  std::string take(const std::string& key, std::string otherwise = {}) {
    auto node = unread_.extract(key);
    return node ? std::move(node.mapped()) : std::move(otherwise);
  }

  std::vector<std::string> take_list(const std::string& key) { return text::split_list(take(key)); }

  /// "a=b,c".
  Tags take_pairs(const std::string& key) {
    Tags pairs;
    for (const std::string_view item : take_list(key)) {
      const auto name = item.substr(0, item.find('='));
      const auto value = item.substr(std::min(name.size() + 1, item.size()));
      if (!name.empty()) pairs[std::string(text::trim(name))] = text::trim(value);
    }
    return pairs;
  }

  /// Gives "true" or "false".
  Result<std::string> take_switch(const std::string& key) {
    const auto value = take(key, "false");
    if (const auto on = text::parse_bool(value)) return *on ? "true" : "false";
    return refuse(key, fmt::format("is '{}', and must be true or false", value));
  }

  Result<std::string> take_number(const std::string& key, int otherwise, int least, int most) {
    const auto value = take(key, std::to_string(otherwise));
    const int number = text::parse_number<int>(value).value_or(-1);
    if (number >= least && number <= most) return std::to_string(number);
    return refuse(key, fmt::format("is '{}', and must be from {} to {}", value, least, most));
  }

  static std::unexpected<Error> refuse(std::string_view key, std::string_view why) {
    return fail(Code::invalid_argument, "{}{} {}", annotation_prefix, key, why);
  }

 private:
  Tags unread_;
};

Result<void> check_supported(const LoadBalancerSpec& spec) {
  const auto refuse = [](std::string_view what) {
    return fail(Code::invalid_argument, "a network load balancer cannot have {}", what);
  };
  if (spec.address) {
    return refuse(fmt::format("a loadBalancerIP; use {}eip-allocations", annotation_prefix));
  }
  if (spec.client_affinity) return refuse("the sessionAffinity ClientIP");
  if (spec.ipv6 && !spec.dual_stack) return refuse("ipFamilies without IPv4");
  for (const auto& port : spec.ports) {
    if (port.protocol == "SCTP") return refuse(fmt::format("the SCTP port {}", port.port));
    if (port.protocol != spec.ports.front().protocol) return refuse("mixed protocols, TCP and UDP");
  }
  return ok();
}

void read_ports(Annotations& annotations, const LoadBalancerSpec& spec, Options& options) {
  std::vector<std::string> tls_ports;
  bool tls_to_members = false;
  if (!spec.ports.empty() && spec.ports.front().protocol == "TCP") {
    options.certificate = annotations.take("ssl-cert");
  }
  if (!options.certificate.empty()) {
    options.tls_policy = annotations.take("ssl-negotiation-policy");
    tls_ports = annotations.take_list("ssl-ports");
    std::erase(tls_ports, "*");
  }
  if (const auto backend = tag_value(annotations.unread(), "backend-protocol");
      backend == "tcp" || (backend == "ssl" && !options.certificate.empty())) {
    tls_to_members = annotations.take("backend-protocol") == "ssl";
  }
  const bool all_ports = tls_ports.empty();
  for (const auto& port : spec.ports) {
    const auto named =
        std::erase(tls_ports, std::to_string(port.port)) + std::erase(tls_ports, port.name);
    const bool tls = !options.certificate.empty() && (all_ports || named > 0);
    if (port.member_port == 0) {
      options.warnings.emplace_back(
          "LoadBalancerPortIgnored",
          fmt::format("port {} has no nodePort, and gets no listener", port.port));
      continue;
    }
    options.ports.emplace_back(port.port, tls ? "TLS" : port.protocol, port.member_port,
                               tls && tls_to_members ? "TLS" : port.protocol);
  }
  for (const auto& name : tls_ports) {
    options.warnings.push_back(ignored("ssl-ports", fmt::format("there is no port '{}'", name)));
  }
}

/// The protocol, the port and the path.
Result<Tags> read_probe(Annotations& annotations, const LoadBalancerSpec& spec,
                        const LoadBalancerConfig& config) {
  const bool local = spec.health_check_port != 0;
  if (!local && config.shared_health_check_port != 0) {
    return Tags{{"HealthCheckProtocol", "HTTP"},
                {"HealthCheckPort", std::to_string(config.shared_health_check_port)},
                {"HealthCheckPath", config.shared_health_check_path}};
  }
  const auto protocol =
      text::to_upper(annotations.take("healthcheck-protocol", local ? "HTTP" : "TCP"));
  if (protocol != "TCP" && protocol != "HTTP" && protocol != "HTTPS") {
    return Annotations::refuse("healthcheck-protocol", "must be tcp, http or https");
  }
  Tags probe{{"HealthCheckProtocol", protocol}};
  if (protocol != "TCP") {
    probe["HealthCheckPath"] = annotations.take("healthcheck-path", local ? "/healthz" : "/");
  }
  const auto port = tag_value(annotations.unread(), "healthcheck-port");
  if (port == "traffic-port" || (port.empty() && !local)) {
    probe["HealthCheckPort"] = annotations.take("healthcheck-port", "traffic-port");
  } else {
    DAVIT_TRY(probe["HealthCheckPort"],
              annotations.take_number("healthcheck-port", spec.health_check_port, 1, 65535));
  }
  return probe;
}

Result<Tags> read_health_check(Annotations& annotations, const LoadBalancerSpec& spec,
                               const LoadBalancerConfig& config) {
  DAVIT_TRY(auto check, read_probe(annotations, spec, config));
  const bool local = spec.health_check_port != 0;
  DAVIT_TRY(check["HealthCheckIntervalSeconds"],
            annotations.take_number("healthcheck-interval", local ? 10 : 30, 5, 300));
  DAVIT_TRY(check["HealthyThresholdCount"],
            annotations.take_number("healthcheck-healthy-threshold", local ? 2 : 3, 2, 10));
  DAVIT_TRY(check["UnhealthyThresholdCount"],
            annotations.take_number("healthcheck-unhealthy-threshold", local ? 2 : 3, 2, 10));
  if (annotations.unread().contains("healthcheck-timeout")) {
    DAVIT_TRY(check["HealthCheckTimeoutSeconds"],
              annotations.take_number("healthcheck-timeout", 0, 2, 120));
  }
  return check;
}

Result<void> read_attributes(Annotations& annotations, Options& options) {
  auto& attributes = options.attributes;
  DAVIT_TRY(attributes["load_balancing.cross_zone.enabled"],
            annotations.take_switch("cross-zone-load-balancing-enabled"));
  DAVIT_TRY(const auto logs, annotations.take_switch("access-log-enabled"));
  attributes["access_logs.s3.enabled"] = logs;
  if (logs == "true") {
    attributes["access_logs.s3.bucket"] = annotations.take("access-log-s3-bucket-name");
    attributes["access_logs.s3.prefix"] = annotations.take("access-log-s3-bucket-prefix");
  }
  const auto* key = "target-group-attributes";
  const bool udp = !options.ports.empty() && options.ports.front().protocol == "UDP";
  for (const auto& [name, value] : annotations.take_pairs(key)) {
    if (name != preserve_client_ip && name != proxy_protocol) {
      options.warnings.push_back(ignored(key, fmt::format("'{}' is not supported", name)));
    } else if (value != "true" && value != "false") {
      return Annotations::refuse(key, fmt::format("must set {} to true or false", name));
    } else if (udp && name == preserve_client_ip && value == "false") {
      return Annotations::refuse(key, fmt::format("cannot turn off {} for UDP", name));
    } else {
      options.group_attributes[name] = value;
    }
  }
  return ok();
}

}  // namespace

Result<Options> Options::read(const LoadBalancerSpec& spec, const LoadBalancerConfig& config) {
  DAVIT_CHECK(check_supported(spec));
  Annotations annotations(spec);
  annotations.take("type");
  // Any other value, such as the former "0.0.0.0/0", makes it internal.
  Options options{.internal = annotations.take("internal", "false") != "false",
                  .subnets = annotations.take_list("subnets"),
                  .allocations = annotations.take_list("eip-allocations"),
                  .private_addresses = annotations.take_list("private-ipv4-addresses"),
                  .security_groups = annotations.take_list("security-groups"),
                  .tags = annotations.take_pairs("additional-resource-tags"),
                  .member_labels = annotations.take_pairs("target-node-labels")};
  for (const auto& [key, value] : mark_as_tags({})) {
    if (!options.tags.contains(key)) continue;
    return Annotations::refuse("additional-resource-tags", "cannot set the owner mark's " + key);
  }
  if (spec.source_ranges.empty()) options.ranges = {anywhere};
  for (const auto& range : spec.source_ranges) {
    if (!range.network().is_v6()) options.ranges.push_back(range.to_string());
  }
  if (spec.dual_stack || options.ranges.empty()) {
    options.warnings.emplace_back("LoadBalancerIPv6Ignored",
                                  "the load balancer serves IPv4 only, and no IPv6 source range");
  }
  read_ports(annotations, spec, options);
  DAVIT_TRY(options.health_check, read_health_check(annotations, spec, config));
  DAVIT_CHECK(read_attributes(annotations, options));
  for (const auto& [key, value] : annotations.unread()) {
    options.warnings.push_back(ignored(key, "it does not apply to this network load balancer"));
  }
  return options;
}

LoadBalancerWarning ignored(std::string_view annotation, std::string_view why) {
  return {"LoadBalancerAnnotationIgnored",
          fmt::format("{}{} is not honoured: {}", annotation_prefix, annotation, why)};
}

std::string why_declined(const LoadBalancerSpec& spec) {
  const auto type = Annotations(spec).take("type");
  if (type == "nlb") return {};
  if (type == "external" || type == "nlb-ip") {
    return fmt::format("{}type is '{}', which is for the AWS Load Balancer Controller",
                       annotation_prefix, type);
  }
  return fmt::format(
      "it asks for a classic load balancer, which Davit does not make; for a network load "
      "balancer, set {}type to nlb",
      annotation_prefix);
}

}  // namespace davit::ec2::nlb
