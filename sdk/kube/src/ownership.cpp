#include <algorithm>

#include <davit/kube/ownership.hpp>

namespace davit::kube {

const OwnerReference* controller_of(const ObjectMeta& object) {
  const auto found =
      std::ranges::find(object.owner_references, std::optional(true), &OwnerReference::controller);
  return found == object.owner_references.end() ? nullptr : &*found;
}

bool is_controlled_by(const ObjectMeta& object, const ObjectMeta& owner) {
  const auto* controller = controller_of(object);
  return controller != nullptr && controller->uid == owner.uid &&
         (owner.ns.empty() || owner.ns == object.ns);
}

bool refers_to(const OwnerReference& reference, const Resource& kind) {
  const auto slash = reference.api_version.find('/');
  const auto group = reference.api_version.substr(0, slash == std::string::npos ? 0 : slash);
  return reference.kind == kind.kind && group == kind.group;
}

Result<void> set_owner(ObjectMeta& object, const Resource& kind, const ObjectMeta& owner,
                       OwnerOptions options) {
  const auto refuse = [&](Code code, std::string_view why) {
    return fail(code, "{} '{}' cannot own '{}': {}", kind.kind, owner.key().to_string(),
                object.key().to_string(), why);
  };
  const auto is_same = [&](const OwnerReference& one) {
    return one.name == owner.name && refers_to(one, kind);
  };
  if (owner.uid.empty()) return refuse(Code::invalid_argument, "it has no UID; read it first");
  if (kind.namespaced && owner.ns != object.ns) {
    return refuse(Code::invalid_argument, "that is not in its namespace");
  }
  if (const auto* other = controller_of(object);
      options.controller && other != nullptr && !is_same(*other)) {
    return refuse(Code::already_exists,
                  fmt::format("{} '{}' controls that", other->kind, other->name));
  }
  auto& all = object.owner_references;
  const auto found = std::ranges::find_if(all, is_same);
  auto& reference = found != all.end() ? *found : all.emplace_back();
  reference = {kind.api_version(), std::string(kind.kind), owner.name, owner.uid};
  if (options.controller) reference.controller = true;
  if (options.block_owner_deletion) reference.block_owner_deletion = true;
  return ok();
}

void remove_owner(ObjectMeta& object, const ObjectMeta& owner) {
  std::erase_if(object.owner_references, [&](const auto& one) { return one.uid == owner.uid; });
}

}  // namespace davit::kube
