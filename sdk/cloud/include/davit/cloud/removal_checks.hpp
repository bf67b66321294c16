#pragma once

#include <davit/cloud/capabilities.hpp>

// What a provider checks before it deletes `resource`. Each fails with `Code::not_mine`.
namespace davit {

inline Result<void> require_in_scope(const OwnedResource& resource, const Scope& credentials) {
  if (resource.scope == credentials) return ok();
  return fail(Code::not_mine, "{} belongs to {}, and the credentials are for {}", resource.id,
              resource.scope.to_string(), credentials.to_string());
}

/// `mark` and `copy_of` are what the cloud shows for it now.
inline Result<void> require_owned(const OwnedResource& resource,
                                  const std::optional<OwnerMark>& mark,
                                  std::string_view copy_of = {}) {
  if (mark != resource.owner) {
    return fail(Code::not_mine, "{} does not bear the mark of owner {}", resource.id,
                resource.owner.owner);
  }
  if (copy_of.empty()) return ok();
  return fail(Code::not_mine, "{} is a user's copy of {}", resource.id, copy_of);
}

}  // namespace davit
