#include "spec_fingerprint.hpp"

#include <algorithm>
#include <set>

#include <davit/core/detail/stable_hash.hpp>
#include <davit/core/detail/text.hpp>

namespace davit::command {
namespace {

struct FlagHash {
  std::string flag;
  std::string hash;
};

constexpr const char* pool_key = "x-davit-pool";

/// Too short to give user data away.
std::string short_hash(std::string_view value) {
  constexpr std::size_t digits = 6;
  const auto hash = davit::detail::stable_hash(value);
  return hash.substr(hash.size() - digits);
}

/// With its length, so that no two lists of words give the same text.
std::string counted(std::string_view word) { return fmt::format("{}:{}", word.size(), word); }

std::string counted_pairs(const std::map<std::string, std::string>& pairs) {
  std::string text;
  for (const auto& [key, value] : pairs) text += counted(key) + counted(value);
  return text;
}

/// Instances store these, so add only at the end.
std::vector<FlagHash> hashes_of(const InstanceSpec& spec) {
  std::string networks;
  for (const auto& interface : spec.interfaces) networks += counted(interface.network);
  std::string groups;
  for (const auto& group : std::set(spec.security_groups.begin(), spec.security_groups.end())) {
    groups += counted(group);
  }
  std::string volumes;
  for (const auto& volume : spec.extra_volumes) {
    volumes += counted(volume.name) + counted(std::to_string(volume.size_gib));
  }
  std::vector<FlagHash> hashes;
  const auto add = [&](std::string flag, std::string_view value) {
    hashes.push_back({.flag = std::move(flag), .hash = short_hash(value)});
  };
  add("--image", spec.image);
  add("--flavor", spec.machine_type);
  add("--zone", spec.zone);
  add("--network", networks);
  add("--security-group", groups);
  add("--key-pair", spec.key_pair);
  add("--server-group", spec.placement_group);
  add("--user-data", spec.user_data.reveal());
  add("--boot-volume", spec.boot_volume ? std::to_string(spec.boot_volume->size_gib) : "");
  add("--volume", volumes);
  add("--metadata", counted_pairs(spec.metadata));
  add("--option", counted_pairs(spec.options));
  return hashes;
}

}  // namespace

InstanceSpec with_fingerprint(InstanceSpec spec, std::string_view pool) {
  std::vector<std::string> words;
  for (auto& [flag, hash] : hashes_of(spec)) words.push_back(std::move(hash));
  spec.metadata[fingerprint_key] = davit::detail::join(words, "-");
  if (!pool.empty()) spec.metadata[pool_key] = short_hash(pool);
  return spec;
}

bool names_another_pool(const InstanceStatus& instance, std::string_view pool) {
  const auto& metadata = instance.fields().metadata;
  const auto stored = metadata.find(pool_key);
  return !pool.empty() && stored != metadata.end() && stored->second != short_hash(pool);
}

std::vector<std::string> differing_flags(const InstanceSpec& spec, const InstanceStatus& instance) {
  const auto& fields = instance.fields();
  const bool has_type =
      spec.machine_type == fields.machine_type || spec.machine_type == fields.machine_type_id;
  const bool has_zone = spec.zone == fields.zone;
  std::vector<std::string> flags;
  const auto stored = fields.metadata.find(fingerprint_key);
  if (stored == fields.metadata.end()) {
    if (!has_type) flags.emplace_back("--flavor");
    if (!has_zone && !spec.zone.empty()) flags.emplace_back("--zone");
    return flags;
  }
  const auto then = davit::detail::split(stored->second, '-');
  const auto now = hashes_of(spec);
  for (std::size_t at = 0; at < std::min(then.size(), now.size()); ++at) {
    const auto& [flag, hash] = now[at];
    const bool is_so_anyway = (flag == "--flavor" && has_type) || (flag == "--zone" && has_zone);
    if (hash != then[at] && !is_so_anyway) flags.push_back(flag);
  }
  return flags;
}

}  // namespace davit::command
