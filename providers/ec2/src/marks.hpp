#pragma once

#include <davit/ec2/provider.hpp>

#include "query.hpp"

// What an owner mark becomes on EC2. Resources outlive releases, so none of it may change.
namespace davit::ec2 {

inline constexpr std::string_view tags_were_dropped =
    "EC2, or a proxy before it, dropped the tags that are the owner mark";

Tags mark_as_tags(const OwnerMark& mark);
std::optional<OwnerMark> mark_in_tags(const Tags& tags);

/// "kubernetes.io/cluster/<id>".
std::string cluster_tag_key(const Config& config);

/// Asks for at least the resources whose mark passes.
Call describe_marked(std::string action, const OwnerFilter& filter);

/// One of the mark's series of client tokens.
Result<std::string> client_token(const OwnerMark& mark, int number);

}  // namespace davit::ec2
