#include <davit/kube/api.hpp>
#include <davit/kube/ownership.hpp>

#include "hold_checks.hpp"

namespace davit::runtime {
namespace {

bool may_have_caused_deletion(const kube::ObjectMeta& definition, const kube::ObjectMeta& object) {
  const auto deleted = object.deletion_timestamp.value_or(WallTime());
  // Objects outlive a CRD that is forced away, and show again under the next one.
  if (const auto made = definition.creation_timestamp;
      made && object.creation_timestamp < made && deleted <= *made + timestamp_tolerance) {
    return true;
  }
  return definition.deletion_timestamp &&
         deleted >= *definition.deletion_timestamp - timestamp_tolerance;
}

/// The name of the CRD, if it is gone or its deletion may have caused the object's.
Task<std::string> check_definition(kube::Client client, kube::Resource resource,
                                   kube::ObjectMeta object, bool may_lack_one) {
  const auto name = resource.crd_name();
  DAVIT_CO_TRY(const auto definition, co_await kube::find_crd(client, resource));
  if (!definition) co_return may_lack_one ? "" : name;
  co_return may_have_caused_deletion(*definition, object) ? name : "";
}

/// All but its plural. It refers into `owner`.
kube::Resource kind_of_owner(const kube::OwnerReference& owner) {
  const std::string_view api_version = owner.api_version;
  const auto slash = api_version.find('/');
  if (slash == std::string_view::npos) return {.version = api_version, .kind = owner.kind};
  return {.group = api_version.substr(0, slash),
          .version = api_version.substr(slash + 1),
          .kind = owner.kind};
}

/// The garbage collector deletes what was owned by the objects of a deleted CRD.
Task<std::string> check_owners_definition(kube::Client client, kube::OwnerReference owner,
                                          kube::ObjectMeta object) {
  auto resource = kind_of_owner(owner);
  if (!resource.group.contains('.')) co_return "";
  DAVIT_CO_TRY(const auto plural, co_await client.plural_of(resource));
  if (plural.empty()) co_return fmt::format("of its owner's kind {}", owner.kind);
  resource.plural = plural;
  // An aggregated API serves a kind without a CRD.
  co_return co_await check_definition(client, resource, std::move(object), true);
}

}  // namespace

Task<std::string> find_deleted_definition(kube::Client client, kube::Resource resource,
                                          kube::ObjectMeta metadata) {
  std::string found;
  if (resource.group.contains('.')) {
    const bool may_be_built_in = resource.group.ends_with(".k8s.io");
    DAVIT_CO_TRY(found, co_await check_definition(client, resource, metadata, may_be_built_in));
  }
  for (const auto& owner : metadata.owner_references) {
    if (!found.empty()) break;
    DAVIT_CO_TRY(found, co_await check_owners_definition(client, owner, metadata));
  }
  co_return found;
}

Task<bool> has_lost_controller(kube::Client client, kube::ObjectMeta metadata) {
  const auto* owner = kube::controller_of(metadata);
  if (owner == nullptr) co_return false;
  auto resource = kind_of_owner(*owner);
  DAVIT_CO_TRY(const auto plural, co_await client.plural_of(resource));
  if (plural.empty()) co_return true;
  resource.plural = plural;
  resource.namespaced = !metadata.ns.empty();
  const auto found = co_await client.get({.resource = resource, .key = {owner->name, metadata.ns}});
  if (!found && found.error().code != Code::not_found) co_return fail(found.error());
  co_return !found || found->root()["metadata"]["uid"].text() != owner->uid;
}

}  // namespace davit::runtime
