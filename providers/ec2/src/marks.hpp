#pragma once

#include <davit/ec2/provider.hpp>

#include "query.hpp"

// What an owner mark becomes on EC2. Resources outlive releases, so none of it may change.
namespace davit::ec2 {

inline constexpr std::string_view tags_were_dropped =
    "EC2, or a proxy before it, dropped the tags that are the owner mark";

Tags mark_as_tags(const OwnerMark& mark);
std::optional<OwnerMark> mark_in_tags(const Tags& tags);

inline constexpr std::string_view cluster_tag_prefix = "kubernetes.io/cluster/";
/// That and the configured id.
std::string cluster_tag_key(const Config& config);
/// The older tag, whose value is the id.
inline constexpr const char* legacy_cluster_tag = "KubernetesCluster";
/// Either of the two. False for an empty id.
bool has_cluster_tag(const Tags& tags, const std::string& cluster_id);

/// Asks for at least the resources whose mark passes.
Call describe_marked(std::string action, const OwnerFilter& filter);

/// A client token stays spent for a day or more after its instance has ended, so a mark has a
/// series of them. Every process walks that series in the same order.
inline constexpr int tokens_per_mark = 32;

Result<std::string> client_token(const OwnerMark& mark, int number);
bool is_client_token_of(const OwnerMark& mark, std::string_view token);

}  // namespace davit::ec2
