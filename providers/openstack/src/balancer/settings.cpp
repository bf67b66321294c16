#include "settings.hpp"

#include <algorithm>
#include <array>
#include <variant>

#include <davit/core/text.hpp>

namespace davit::openstack::balancer {
namespace {

using std::chrono::seconds;
using Values = std::map<std::string, std::string>;

constexpr std::string_view annotation_prefix = "loadbalancer.openstack.org/";
constexpr const char* internal_annotation =
    "service.beta.kubernetes.io/openstack-internal-load-balancer";
constexpr const char* annotation_ignored = "LoadBalancerAnnotationIgnored";

struct Option {
  /// Either may be empty.
  std::string_view key;
  std::string_view annotation;
  std::variant<bool Settings::*, int Settings::*, std::optional<int> Settings::*,
               seconds Settings::*, std::string Settings::*>
      field;
  bool in_class = false;
  /// An empty annotation undoes the key. Otherwise it counts as absent.
  bool clearable = false;
};

constexpr auto all_options = std::to_array<Option>({
    {"enabled", "", &Settings::enabled},
    {"lb-version", "", &Settings::api_version},
    {"lb-provider", "", &Settings::provider},
    {"provider-requires-serial-api-calls", "", &Settings::serial},
    {"cascade-delete", "", &Settings::cascade},
    {"max-shared-lb", "", &Settings::max_shared},
    {"manage-security-groups", "", &Settings::manage_groups},
    {"", "load-balancer-id", &Settings::balancer_id},
    {"subnet-id", "subnet-id", &Settings::subnet_id, true},
    {"network-id", "network-id", &Settings::network_id, true},
    {"", "port-id", &Settings::port_id},
    {"member-subnet-id", "member-subnet-id", &Settings::member_subnet_id, true},
    {"flavor-id", "flavor-id", &Settings::flavor_id, false, true},
    {"availability-zone", "availability-zone", &Settings::zone, false, true},
    {"internal-lb", "", &Settings::internal},
    {"floating-network-id", "floating-network-id", &Settings::floating_network_id, true, true},
    {"floating-subnet-id", "floating-subnet-id", &Settings::floating_subnet_id, true},
    {"floating-subnet", "floating-subnet", &Settings::floating_subnet, true},
    {"floating-subnet-tags", "floating-subnet-tags", &Settings::floating_subnet_tags, true},
    {"", "keep-floatingip", &Settings::keep_floating_ip},
    {"lb-method", "lb-method", &Settings::method},
    {"node-selector", "node-selector", &Settings::node_selector, false, true},
    {"create-monitor", "enable-health-monitor", &Settings::monitor},
    {"monitor-delay", "health-monitor-delay", &Settings::monitor_delay},
    {"monitor-timeout", "health-monitor-timeout", &Settings::monitor_timeout},
    {"monitor-max-retries", "health-monitor-max-retries", &Settings::monitor_retries},
    {"monitor-max-retries-down", "health-monitor-max-retries-down",
     &Settings::monitor_retries_down},
    {"", "connection-limit", &Settings::connection_limit},
    {"", "timeout-client-data", &Settings::timeout_client_data},
    {"", "timeout-member-data", &Settings::timeout_member_data},
    {"", "timeout-member-connect", &Settings::timeout_member_connect},
    {"", "timeout-tcp-inspect", &Settings::timeout_tcp_inspect},
    {"", "proxy-protocol", &Settings::proxy_protocol},
    {"", "x-forwarded-for", &Settings::forwarded_for},
    {"default-tls-container-ref", "default-tls-container-ref", &Settings::tls_reference, false,
     true},
    {"container-store", "", &Settings::container_store},
    {"enable-ingress-hostname", "", &Settings::ingress_hostname},
    {"ingress-hostname-suffix", "", &Settings::ingress_hostname_suffix},
    {"", "hostname", &Settings::hostname},
});

/// Each call stores the value, or else gives what it should have been.
struct Assign {
  Settings* settings;
  std::string_view value;
  bool is_key = false;

  // Upstream passes over an annotation such as "True", so to obey it would change a balancer that
  // is taken over.
  std::string_view operator()(bool Settings::* field) const {
    const auto parsed = kit::parse_switch(value);
    if (!parsed || (!is_key && value != "true" && value != "false")) return "true or false";
    settings->*field = *parsed;
    return {};
  }
  std::string_view operator()(seconds Settings::* field) const {
    const auto parsed = parse_duration(is_key ? std::string(value) : fmt::format("{}s", value));
    if (is_key && !parsed) return "a duration such as 5s";
    if (!parsed || (!is_key && !text::parse_number<int>(value))) return "a whole number of seconds";
    settings->*field = std::chrono::duration_cast<seconds>(*parsed);
    return {};
  }
  std::string_view operator()(std::string Settings::* field) const {
    settings->*field = text::trim(value);
    return {};
  }
  template <class Number>
  std::string_view operator()(Number Settings::* field) const {
    const auto parsed = text::parse_number<int>(value);
    if (!parsed) return "a whole number";
    settings->*field = *parsed;
    return {};
  }
};

const Option* option_for_key(std::string_view key, bool in_class) {
  const auto* found = std::ranges::find_if(all_options, [&](const Option& option) {
    return !option.key.empty() && kit::same_key(option.key, key) && (option.in_class || !in_class);
  });
  return found != all_options.end() ? found : nullptr;
}

Result<void> apply_key(Settings& settings, std::string_view key, std::string_view value,
                       bool in_class) {
  const auto* option = option_for_key(key, in_class);
  if (option == nullptr) return fail(Code::invalid_argument, "there is no key '{}'", key);
  if (value.empty()) return ok();
  auto expected = std::visit(Assign{&settings, value, true}, option->field);
  if (option->key == "lb-version" && value != "v2") expected = "v2";
  if (expected.empty()) return ok();
  return fail(Code::invalid_argument, "{} must be {}", option->key, expected);
}

template <class... Args>
void invalidate(Settings& settings, fmt::format_string<Args...> format, Args&&... args) {
  if (!settings.valid) return;
  settings.valid = fail(Code::invalid_argument, format, std::forward<Args>(args)...);
}

void apply_keys(Settings& settings, const Values& keys, bool in_class) {
  for (const auto& [key, value] : keys) {
    const auto applied = apply_key(settings, key, value, in_class);
    if (!applied) invalidate(settings, "the configuration: {}", applied.error().message);
  }
}

void warn_of_annotation(Settings& settings, std::string_view name, std::string_view why) {
  settings.warnings.emplace_back(annotation_ignored, fmt::format("annotation {} {}", name, why));
}

void apply_annotations(Settings& settings, const Values& annotations) {
  for (const auto& [full_name, value] : annotations) {
    if (!full_name.starts_with(annotation_prefix)) continue;
    const auto name = full_name.substr(annotation_prefix.size());
    if (name == "class" || name == "load-balancer-address") continue;
    const auto* option = std::ranges::find(all_options, name, &Option::annotation);
    if (option == all_options.end()) {
      warn_of_annotation(settings, full_name, "is unknown, and is ignored");
      continue;
    }
    const bool is_text = std::holds_alternative<std::string Settings::*>(option->field);
    if (is_text && text::trim(value).empty() && !option->clearable) continue;
    const auto expected = std::visit(Assign{&settings, value}, option->field);
    if (expected.empty()) continue;
    // A typo must not cost an address.
    const bool keeps = name == "keep-floatingip";
    settings.keep_floating_ip = settings.keep_floating_ip || keeps;
    warn_of_annotation(
        settings, full_name,
        fmt::format("must be {}, and {}", expected, keeps ? "counts as true" : "is ignored"));
  }
}

/// A typo here could publish what was meant to be internal, so it is an error.
void apply_internal_annotation(Settings& settings, const Values& annotations) {
  const auto given = annotations.find(internal_annotation);
  if (given == annotations.end()) return;
  const auto& value = given->second;
  if (settings.internal) {
    if (value != "true") warn_of_annotation(settings, given->first, "yields to internal-lb=true");
  } else if (value == "true" || value == "false") {
    settings.internal = value == "true";
  } else {
    invalidate(settings, "annotation {} must be true or false", given->first);
  }
}

/// The three ways to choose a subnet do not mix between a class, annotations and keys.
void take_floating_subnet(Settings& settings, const Settings& stronger) {
  const auto& id = stronger.floating_subnet_id;
  if (id.empty() && stronger.floating_subnet.empty() && stronger.floating_subnet_tags.empty()) {
    return;
  }
  settings.floating_subnet_id = id;
  settings.floating_subnet = id.empty() ? stronger.floating_subnet : "";
  settings.floating_subnet_tags = id.empty() ? stronger.floating_subnet_tags : "";
}

void check_values(Settings& settings) {
  auto& proxy = settings.proxy_protocol;
  const auto given = std::exchange(proxy, "");
  if (given == "true" || given == "v1" || given == "v2") {
    proxy = given == "v2" ? "PROXYV2" : "PROXY";
  } else if (!given.empty() && given != "false") {
    warn_of_annotation(settings, annotation("proxy-protocol"),
                       "must be true, false, v1 or v2, and is ignored");
  }
  if (!proxy.empty() && settings.forwarded_for) {
    invalidate(settings, "annotations {} and {} exclude each other", annotation("proxy-protocol"),
               annotation("x-forwarded-for"));
  }
  auto& id = settings.balancer_id = text::to_lower(settings.balancer_id);
  if (!std::ranges::all_of(id, text::is_dns_character)) {
    invalidate(settings, "annotation {} must be an id", annotation("load-balancer-id"));
    id.clear();
  }
}

Result<void> read_config_entry(const kit::ini::Entry& entry, const Option& option, Values& keys) {
  DAVIT_TRY(auto value, entry.value);
  if (entry.bare && std::holds_alternative<bool Settings::*>(option.field)) value = "true";
  Settings unused;
  const auto applied = apply_key(unused, option.key, value, false);
  if (!applied) return kit::fail_at(entry.place, "{}", applied.error().message);
  keys[std::string(option.key)] = std::move(value);
  return ok();
}

}  // namespace

std::string annotation(std::string_view name) {
  return fmt::format("{}{}", annotation_prefix, name);
}

Settings read_settings(const LoadBalancerConfig& config, const Values& annotations) {
  Settings settings;
  if (!config.fault.empty()) invalidate(settings, "{}", config.fault);
  apply_keys(settings, config.keys, false);
  const auto of_keys = settings;

  Settings of_class;
  const auto chosen = annotations.find(annotation("class"));
  if (chosen != annotations.end() && !chosen->second.empty()) {
    if (const auto found = config.classes.find(chosen->second); found != config.classes.end()) {
      apply_keys(settings, found->second, true);
      apply_keys(of_class, found->second, true);
    } else {
      invalidate(settings, "annotation {}: the configuration has no [LoadBalancerClass \"{}\"]",
                 chosen->first, chosen->second);
    }
  }
  Settings of_annotations;
  apply_annotations(of_annotations, annotations);
  apply_annotations(settings, annotations);
  apply_internal_annotation(settings, annotations);

  // For the floating IP a class comes first, so that it can hold its Services to a network.
  take_floating_subnet(settings, of_keys);
  take_floating_subnet(settings, of_annotations);
  take_floating_subnet(settings, of_class);
  if (!of_class.floating_network_id.empty()) {
    settings.floating_network_id = of_class.floating_network_id;
  }
  for (const auto& option : all_options) {
    if (!option.key.starts_with("floating-")) continue;
    const auto field = std::get<std::string Settings::*>(option.field);
    if (!(of_annotations.*field).empty() && of_annotations.*field != settings.*field) {
      warn_of_annotation(settings, annotation(option.annotation),
                         "yields to the class, or to floating-subnet-id");
    }
  }
  if (settings.member_subnet_id.empty()) settings.member_subnet_id = of_keys.subnet_id;
  settings.configured_method = of_keys.method;
  check_values(settings);
  return settings;
}

void read_config_section(const kit::ini::Section& section, LoadBalancerConfig& config,
                         kit::Warnings& warnings) {
  const bool is_class = !kit::same_key(section.name, "LoadBalancer");
  if (is_class == section.subsection.empty()) {
    warnings.push_back(kit::say_at(section.place, "a [{}] section {} a name is ignored",
                                   section.name, is_class ? "without" : "with"));
    return;
  }
  auto& keys = is_class ? config.classes[section.subsection] : config.keys;
  for (const auto& entry : section.entries) {
    const auto* option = option_for_key(entry.key, is_class);
    if (option == nullptr) {
      warnings.push_back(entry.unknown_key_warning());
    } else if (const auto read = read_config_entry(entry, *option, keys); !read) {
      if (config.fault.empty()) config.fault = read.error().message;
      warnings.push_back(read.error().message + "; no load balancer can be made or changed");
    } else if (const auto value = entry.value.value_or("");
               option->key == "lb-provider" &&
               !kit::is_among(value, {"", "amphora", "amphorav2", "octavia", "ovn", "f5"})) {
      warnings.push_back(
          kit::say_at(entry.place, "lb-provider is unknown, and treated as amphora"));
    }
  }
}

}  // namespace davit::openstack::balancer
