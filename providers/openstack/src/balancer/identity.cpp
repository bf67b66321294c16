#include "identity.hpp"

#include <davit/core/text.hpp>

#include "../marks.hpp"

namespace davit::openstack::balancer {
namespace {

constexpr std::string_view service_prefix = "kube_service_";
constexpr std::string_view address_phrase = "Floating IP for Kubernetes external service ";

std::string cut(const std::string& text) { return text.substr(0, longest_name); }

/// The digest says which Service of a shared balancer has the mark, even once that Service is gone.
std::string mark_tag(const OwnerMark& mark, std::string_view name) {
  return fmt::format("{}:{}", mark_as_description(mark), text::stable_hash(name));
}

std::optional<OwnerMark> mark_in_tag(std::string_view tag) {
  return mark_in_description(tag.substr(0, tag.rfind(':')));
}

/// Namespaces and Services have no '_' in their names.
bool names_service(std::string_view name, std::string_view service) {
  return names_a_service(name) && name.ends_with("_" + text::replace_all(service, "/", "_"));
}

std::string passed_on_suffix(const Balancer& balancer) {
  return ", left to load balancer " + balancer.id;
}

Strings names_on(const Balancer& balancer) {
  auto names = balancer.tags;
  names.push_back(balancer.name);
  std::erase_if(names, std::not_fn(names_a_service));
  return names;
}

}  // namespace

Identity Identity::of(const LoadBalancerSpec& spec, OwnerMark mark) {
  if (spec.name.empty()) return {.mark = std::move(mark)};
  const auto& space = spec.namespace_name;
  return {
      .mark = std::move(mark),
      .name = cut(fmt::format("{}{}_{}_{}", service_prefix, spec.cluster_name, space, spec.name)),
      .old_name = spec.uid.empty() ? "" : "a" + text::replace_all(spec.uid, "-", "").substr(0, 31),
      .group_name = cut(fmt::format("lb-sg-{}-{}-{}", spec.uid, space, spec.name)),
      .service = fmt::format("{}/{}", space, spec.name),
      .cluster_name = spec.cluster_name};
}

std::string Identity::balancer_description() const {
  return cut(fmt::format("Kubernetes external service {} from cluster {}", service, cluster_name));
}

std::string Identity::address_description() const {
  return cut(fmt::format("{}{} from cluster {}", address_phrase, service, cluster_name));
}

std::string Identity::group_description() const {
  return cut(fmt::format("Security Group for {} Service LoadBalancer in cluster {}", service,
                         cluster_name));
}

std::string Identity::kept_description() const {
  return "Kept from Kubernetes service " + (service.empty() ? mark.owner : service);
}

std::string child_name(std::string_view kind, std::size_t index, std::string_view name) {
  return cut(fmt::format("{}_{}_{}", kind, index, name));
}

bool is_child_name(std::string_view given, std::string_view kind, std::string_view name) {
  const auto digits = text::leading_digits(given.substr(std::min(given.size(), kind.size() + 1)));
  const auto index = text::parse_number<std::size_t>(digits);
  return index && !name.empty() && given == child_name(kind, *index, name);
}

bool names_a_service(std::string_view text) { return text.starts_with(service_prefix); }

std::vector<Claim> claims_on(const Balancer& balancer) {
  std::vector<Claim> claims;
  for (const auto& tag : balancer.tags) {
    const auto mark = mark_in_tag(tag);
    if (!mark) continue;
    auto& claim = claims.emplace_back(*mark, "", tag);
    for (const auto& name : names_on(balancer)) {
      if (tag == mark_tag(*mark, name)) claim.name = name;
    }
  }
  // The description stays when its Service leaves, so it counts only where there are no tags.
  const auto mark = mark_in_suffix(balancer.description);
  if (mark && claims.empty() && std::ranges::none_of(balancer.tags, names_a_service)) {
    claims.emplace_back(*mark, names_a_service(balancer.name) ? balancer.name : "", "");
  }
  return claims;
}

Share share_in(const Balancer& balancer, const Identity& who, bool recorded) {
  Share share{.name = who.name, .creator = mark_in_suffix(balancer.description) == who.mark};
  for (const auto& claim : claims_on(balancer)) {
    if (claim.mark == who.mark) {
      share.marked = true;
      if (!claim.name.empty()) share.name = claim.name;
    } else if (claim.name == who.name || (claim.mark.cluster != who.mark.cluster && !recorded)) {
      share.foreign = claim;
    }
  }
  if (share.marked) share.foreign.reset();
  const bool named =
      !balancer.name.empty() && (balancer.name == share.name || balancer.name == who.old_name);
  share.owner = share.creator || named;
  for (const auto& tag : balancer.tags) {
    if (names_a_service(tag) && tag != share.name) share.others.push_back(tag);
  }
  // In the older layout the owner has no tag.
  const bool by_name = has(balancer.tags, share.name) || (named && share.others.empty());
  share.joined = share.marked || (by_name && !share.foreign);
  return share;
}

std::string earlier_name_on(const Balancer& balancer, const Identity& who) {
  const auto names = names_on(balancer);
  const auto found = std::ranges::find_if(
      names, [&](const std::string& name) { return names_service(name, who.service); });
  return found == names.end() || has(names, who.name) ? "" : *found;
}

bool is_of_another_cluster(const Balancer& balancer, const Identity& who) {
  return names_a_service(balancer.name) &&
         !balancer.name.starts_with(fmt::format("{}{}_", service_prefix, who.cluster_name)) &&
         std::ranges::none_of(claims_on(balancer), [&](const Claim& claim) {
           return claim.mark.cluster == who.mark.cluster;
         });
}

bool is_made_for_a_service(const Balancer& balancer, const Share& share) {
  return share.owner || names_a_service(balancer.name);
}

bool is_own(const Listener& listener, const Share& share) {
  if (std::ranges::any_of(listener.tags, names_a_service)) return has(listener.tags, share.name);
  return is_child_name(listener.name, "listener", share.name) ||
         (share.owner && listener.tags.empty());
}

Strings tags_with(const Balancer& balancer, const std::string& name, const OwnerMark& mark) {
  auto tags = tags_without(balancer, name, mark);
  // An owner in the older layout must count too, or the last tag to go would take its balancer.
  if (names_a_service(balancer.name) && balancer.name != name &&
      std::ranges::none_of(balancer.tags, names_a_service)) {
    tags.push_back(balancer.name);
  }
  tags.push_back(name);
  tags.push_back(mark_tag(mark, name));
  std::ranges::sort(tags);
  return tags;
}

Strings tags_without(const Balancer& balancer, const std::string& name, const OwnerMark& mark) {
  auto tags = balancer.tags;
  std::erase_if(tags, [&](const auto& tag) { return tag == name || mark_in_tag(tag) == mark; });
  return tags;
}

bool is_made_for_a_service(const FloatingIpRecord& address) {
  return address.description.starts_with(address_phrase);
}

bool is_made_for(const FloatingIpRecord& address, const Identity& who, const Balancer& balancer) {
  if (!is_made_for_a_service(address)) return false;
  const auto rest = std::string_view(address.description).substr(address_phrase.size());
  const auto service = rest.substr(0, rest.find(' '));
  return service == who.service || names_service(balancer.name, service);
}

std::string passed_on_description(const FloatingIpRecord& address, const Identity& who,
                                  const Balancer& balancer) {
  auto description = without_mark_suffix(address.description);
  // The mark may have cut a long name short.
  if (description != address.description && !who.name.empty()) {
    description = who.address_description();
  }
  const bool older = address.created && balancer.created && address.created < balancer.created;
  if (!older || is_passed_on(address, balancer)) return description;
  const auto suffix = passed_on_suffix(balancer);
  return text::abbreviate(description, longest_name - suffix.size()) + suffix;
}

bool is_passed_on(const FloatingIpRecord& address, const Balancer& balancer) {
  return address.description.ends_with(passed_on_suffix(balancer));
}

}  // namespace davit::openstack::balancer
