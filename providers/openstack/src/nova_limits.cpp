#include "nova_limits.hpp"

#include <algorithm>

#include <davit/core/text.hpp>

namespace davit::openstack {
namespace {

constexpr std::size_t longest_text = 255;
constexpr std::size_t longest_tag = 60;
/// Nova takes 65,535 bytes of base64.
constexpr std::size_t most_user_data = std::size_t{65'535} / 4 * 3;

/// Nova counts characters, not bytes.
Result<void> check_length(std::string_view field, std::string_view text, std::size_t longest) {
  if (!text::is_valid_utf8(text)) {
    return fail(Code::invalid_argument, "{} is not UTF-8", field);
  }
  const auto length = text::characters_in(text);
  if (length <= longest) return ok();
  return fail(Code::invalid_argument, "{} has {} characters, and Nova takes at most {}", field,
              length, longest);
}

Result<void> check_printable(std::string_view field, std::string_view text) {
  DAVIT_CHECK(check_length(field, text, longest_text));
  const auto is_refused = [](unsigned char byte) {
    return byte < ' ' || byte == 0x7F || byte >= 0xF0;
  };
  if (std::ranges::none_of(text, is_refused)) return ok();
  return fail(Code::invalid_argument,
              "{} has a control character or one beyond U+FFFF, and Nova takes neither", field);
}

bool is_metadata_key(std::string_view key) {
  constexpr std::string_view allowed =
      "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789-_:. ";
  return key.size() <= longest_text && key.find_first_not_of(allowed) == std::string_view::npos;
}

}  // namespace

Result<void> check_nova_limits(const InstanceSpec& spec) {
  DAVIT_CHECK(check_printable("name", spec.name));
  if (text::trim(spec.name) != spec.name) {
    return fail(Code::invalid_argument, "name '{}' starts or ends with a space", spec.name);
  }
  for (const auto& [key, value] : spec.metadata) {
    if (!is_metadata_key(key)) {
      return fail(Code::invalid_argument,
                  "metadata key '{}' must be at most {} letters, digits, spaces, '-', '_', ':' or "
                  "'.'",
                  key, longest_text);
    }
    DAVIT_CHECK(check_length(fmt::format("metadata '{}'", key), value, longest_text));
  }
  if (const auto size = spec.user_data.reveal().size(); size > most_user_data) {
    return fail(Code::invalid_argument, "user_data has {} bytes, and Nova takes at most {}", size,
                most_user_data);
  }
  return ok();
}

Result<void> check_description(std::string_view description) {
  return check_printable("it", description);
}

Result<void> check_tags(const std::vector<std::string_view>& tags) {
  if (tags.size() > most_tags) {
    return fail(Code::invalid_argument, "there are {} tags, and Nova takes at most {}", tags.size(),
                most_tags);
  }
  for (const auto tag : tags) {
    if (tag.empty() || tag.contains('/')) {
      return fail(Code::invalid_argument, "tag '{}' is empty or has a '/'", tag);
    }
    DAVIT_CHECK(check_length(fmt::format("tag '{}'", tag), tag, longest_tag));
  }
  return ok();
}

}  // namespace davit::openstack
