#include <davit/core/text.hpp>

#include "creation.hpp"

// What can be told of a spec with no request.
namespace davit::openstack {
namespace {

constexpr std::size_t longest_tag = 60;
constexpr std::size_t most_tags = 50;
/// Nova takes 65,535 bytes of base64.
constexpr std::size_t most_user_data = std::size_t{65'535} / 4 * 3;

/// Nova counts characters, not bytes.
Result<void> check_length(std::string_view field, std::string_view text, std::size_t longest) {
  if (!text::is_valid_utf8(text)) return fail(Code::invalid_argument, "{} is not UTF-8", field);
  const auto length = text::characters_in(text);
  if (length <= longest) return ok();
  return fail(Code::invalid_argument, "{} has {} characters, and Nova takes at most {}", field,
              length, longest);
}

Result<void> check_printable(std::string_view field, std::string_view text) {
  DAVIT_CHECK(check_length(field, text, longest_name));
  const auto is_refused = [](unsigned char byte) {
    return byte < ' ' || byte == 0x7F || byte >= 0xF0;
  };
  if (std::ranges::none_of(text, is_refused)) return ok();
  return fail(Code::invalid_argument,
              "{} has a control character or one beyond U+FFFF, and Nova takes neither", field);
}

Result<json::Value> option_as_text(std::string_view text) { return json::Value(text); }

Result<json::Value> option_as_flag(std::string_view text) {
  const auto flag = text::parse_bool(text);
  if (!flag) return fail(Code::invalid_argument, "'{}' is neither true nor false", text);
  return json::Value(*flag);
}

Result<json::Value> option_as_description(std::string_view text) {
  DAVIT_CHECK(check_printable("it", text));
  return json::Value(text);
}

Result<json::Value> option_as_tags(std::string_view text) {
  auto tags = text::split(text, ',');
  if (tags.size() > most_tags) {
    return fail(Code::invalid_argument, "there are {} tags, and Nova takes at most {}", tags.size(),
                most_tags);
  }
  for (auto& tag : tags) {
    tag = text::trim(tag);
    if (tag.empty() || tag.contains('/')) {
      return fail(Code::invalid_argument, "tag '{}' is empty or has a '/'", tag);
    }
    DAVIT_CHECK(check_length(fmt::format("tag '{}'", tag), tag, longest_tag));
  }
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
  const auto* found = std::ranges::find(known_options, key, &KnownOption::key);
  if (found != known_options.end()) return *found;
  return fail(Code::invalid_argument, "OpenStack has no option '{}'; its options are: {}", key,
              text::list(known_options, &KnownOption::key));
}

}  // namespace

Result<void> check_nova_limits(const InstanceSpec& spec) {
  DAVIT_CHECK(check_printable("name", spec.name));
  if (text::trim(spec.name) != spec.name) {
    return fail(Code::invalid_argument, "name '{}' starts or ends with a space", spec.name);
  }
  const auto fits_key = [](char c) { return text::is_label_character(c) || c == ':' || c == ' '; };
  for (const auto& [key, value] : spec.metadata) {
    if (key.size() > longest_name || !std::ranges::all_of(key, fits_key)) {
      return fail(Code::invalid_argument,
                  "metadata key '{}' must be at most {} letters, digits, spaces, '-', '_', ':' or "
                  "'.'",
                  key, longest_name);
    }
    DAVIT_CHECK(check_length(fmt::format("metadata '{}'", key), value, longest_name));
  }
  if (const auto size = spec.user_data.reveal().size(); size > most_user_data) {
    return fail(Code::invalid_argument, "user_data has {} bytes, and Nova takes at most {}", size,
                most_user_data);
  }
  return ok();
}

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

bool CreateOptions::add_tag(std::string_view tag) {
  auto& tags = server.emplace("tags", json::Array()).first->value().as_array();
  if (tags.size() == most_tags) return false;
  tags.emplace_back(tag);
  return true;
}

}  // namespace davit::openstack
