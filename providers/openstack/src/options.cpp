#include "options.hpp"

#include <array>

#include <davit/cloud/address.hpp>
#include <davit/core/text.hpp>

#include "nova_limits.hpp"

namespace davit::openstack {
namespace {

Result<json::Value> option_as_text(std::string_view text) { return json::Value(text); }

Result<json::Value> option_as_flag(std::string_view text) {
  const auto flag = text::parse_bool(text);
  if (!flag) return fail(Code::invalid_argument, "'{}' is neither true nor false", text);
  return json::Value(*flag);
}

Result<json::Value> option_as_description(std::string_view text) {
  DAVIT_CHECK(check_description(text));
  return json::Value(text);
}

Result<json::Value> option_as_tags(std::string_view text) {
  auto tags = text::split(text, ',');
  for (auto& tag : tags) tag = text::trim(tag);
  DAVIT_CHECK(check_tags(tags));
  return json::Value(json::Array(tags.begin(), tags.end()));
}

Result<json::Value> option_as_address_pairs(std::string_view text) {
  json::Array pairs;
  for (const auto piece : text::split(text, ',')) {
    const auto address = text::trim(piece);
    if (!IpAddress::parse(address) && !Cidr::parse(address)) {
      return fail(Code::invalid_argument, "'{}' is no IP address or CIDR", address);
    }
    pairs.emplace_back(json::Object()).as_object()["ip_address"] = address;
  }
  return json::Value(std::move(pairs));
}

struct KnownOption {
  std::string_view key;
  json::Object CreateOptions::* request;
  std::string_view member;
  Result<json::Value> (*read)(std::string_view);
  int microversion = 0;
};

// No option reaches a server's metadata or a port's description, which hold the owner mark.
constexpr std::array<KnownOption, 6> known_options{{
    {"allowed_address_pairs", &CreateOptions::port, "allowed_address_pairs",
     option_as_address_pairs},
    {"config_drive", &CreateOptions::server, "config_drive", option_as_flag},
    {"description", &CreateOptions::server, "description", option_as_description, 19},
    {"port_security", &CreateOptions::port, "port_security_enabled", option_as_flag},
    {"tags", &CreateOptions::server, "tags", option_as_tags, tags_microversion},
    {"vnic_type", &CreateOptions::port, "binding:vnic_type", option_as_text},
}};

Result<KnownOption> known_option(std::string_view key) {
  std::vector<std::string> keys;
  for (const auto& option : known_options) {
    if (option.key == key) return option;
    keys.emplace_back(option.key);
  }
  return fail(Code::invalid_argument, "OpenStack has no option '{}'; its options are: {}", key,
              text::join(keys, ", "));
}

}  // namespace

Result<CreateOptions> read_options(const InstanceSpec& spec, int microversion) {
  CreateOptions options;
  for (const auto& [key, text] : spec.options) {
    DAVIT_TRY(const auto option, known_option(key));
    auto value = option.read(text);
    if (!value) return fail(value.error().within(fmt::format("option '{}'", key)));
    if (microversion < option.microversion) {
      return fail(Code::unsupported, "option '{}' needs compute microversion 2.{}", key,
                  option.microversion);
    }
    (options.*option.request)[option.member] = *std::move(value);
  }

  const auto* security = options.port.if_contains("port_security_enabled");
  if (security != nullptr && !security->as_bool() &&
      (!spec.security_groups.empty() || options.port.contains("allowed_address_pairs"))) {
    return fail(Code::invalid_argument,
                "option 'port_security' is false, which rules out security_groups and option "
                "'allowed_address_pairs'");
  }
  return options;
}

bool add_tag(CreateOptions& options, std::string_view tag) {
  auto& tags = options.server.emplace("tags", json::Array()).first->value().as_array();
  if (tags.size() == most_tags) return false;
  tags.emplace_back(tag);
  return true;
}

}  // namespace davit::openstack
