#pragma once

#include <optional>
#include <string>

#include <davit/cloud/capabilities.hpp>

#include "query.hpp"

// What an owner mark becomes on EC2. Resources outlive releases, so none of it may change.
namespace davit::ec2 {

inline constexpr std::string_view tags_were_dropped =
    "EC2, or a proxy before it, dropped the tags that are the owner mark";

Tags mark_as_tags(const OwnerMark& mark);
std::optional<OwnerMark> mark_in_tags(const Tags& tags);

/// Narrows `call` to at least the resources whose mark passes.
void filter_by_mark(Call& call, const OwnerFilter& filter);

/// One of the mark's series of client tokens.
Result<std::string> client_token(const OwnerMark& mark, int number);

}  // namespace davit::ec2
