#include "spec_fingerprint.hpp"

#include <algorithm>
#include <set>

#include <davit/core/text.hpp>

#include "flags.hpp"

namespace davit::command {
namespace {

struct FlagHash {
  std::string flag;
  std::string hash;
};

constexpr const char* pool_key = "x-davit-pool";
/// "port=2,volume=1".
constexpr const char* parts_key = "x-davit-parts";

/// Too short to give user data away.
std::string short_hash(std::string_view value) {
  constexpr std::size_t digits = 6;
  const auto hash = text::stable_hash(value);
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

InstanceSpec with_fingerprint(InstanceSpec spec, const std::optional<FloatingIpSpec>& floating_ip,
                              const std::vector<owned::Slot>& parts) {
  std::vector<std::string> words;
  for (auto& [flag, hash] : hashes_of(spec)) words.push_back(std::move(hash));
  spec.metadata[fingerprint_key] = text::join(words, "-");
  std::map<std::string_view, int> counts;
  for (const auto& part : parts) ++counts[part.kind];
  counts.erase(to_string(ResourceKind::instance));
  if (floating_ip && floating_ip->address.empty()) {
    counts[to_string(ResourceKind::floating_ip)] = 1;
    if (!floating_ip->pool.empty()) spec.metadata[pool_key] = short_hash(floating_ip->pool);
  }
  words.clear();
  for (const auto& [kind, count] : counts) words.push_back(fmt::format("{}={}", kind, count));
  if (!words.empty()) spec.metadata[parts_key] = text::join(words, ",");
  return spec;
}

std::vector<std::string> kinds_made_for(const InstanceStatus& instance) {
  const auto& fields = instance.fields();
  if (!fields.metadata.contains(fingerprint_key) &&
      std::ranges::count(fields.addresses, AddressType::external_ip, &InstanceAddress::type) > 0) {
    return {std::string(to_string(ResourceKind::floating_ip))};
  }
  const auto stored = fields.metadata.find(parts_key);
  if (stored == fields.metadata.end()) return {};
  constexpr std::size_t most = 1000;  // Anyone may edit metadata.
  std::vector<std::string> kinds;
  for (const auto word : text::split(stored->second, ',')) {
    for (const auto kind : {ResourceKind::floating_ip, ResourceKind::port, ResourceKind::volume,
                            ResourceKind::other}) {
      const auto prefix = fmt::format("{}=", to_string(kind));
      if (!word.starts_with(prefix)) continue;
      const auto count = parse_count(word.substr(prefix.size())).value_or(0);
      kinds.insert(kinds.end(), std::min(count, most), std::string(to_string(kind)));
    }
  }
  return kinds;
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
  const auto then = text::split(stored->second, '-');
  const auto now = hashes_of(spec);
  for (std::size_t at = 0; at < std::min(then.size(), now.size()); ++at) {
    const auto& [flag, hash] = now[at];
    const bool is_so_anyway = (flag == "--flavor" && has_type) || (flag == "--zone" && has_zone);
    if (hash != then[at] && !is_so_anyway) flags.push_back(flag);
  }
  return flags;
}

}  // namespace davit::command
