#pragma once

#include <davit/cloud/capabilities.hpp>

// What a provider checks before it deletes. Each `require_` fails with `Code::not_mine`.
namespace davit {

/// Why `id` is not for this provider and these credentials, if so. It does not judge the location.
inline std::optional<NotMine> foreign_to(std::string_view provider, const Scope& credentials,
                                         const InstanceIdentifier& id) {
  if (!id.provider.empty() && id.provider != provider) {
    return NotMine{fmt::format("it belongs to provider '{}'", id.provider)};
  }
  if (!id.scope || *id.scope == credentials) return std::nullopt;
  return NotMine{fmt::format("it belongs to {}, and the credentials are for {}",
                             id.scope->to_string(), credentials.to_string())};
}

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

/// Both capabilities, with `remove_if_found` standing in for `remove_owned`.
class ConfirmingOwnedResources : public OwnedResources, public ConfirmedRemoval {
 public:
  Task<void> remove_owned(OwnedResource resource) final;
};

}  // namespace davit
