#include "definition_check.hpp"

#include <chrono>

namespace davit::runtime {
namespace {

constexpr kube::Resource definitions{.group = "apiextensions.k8s.io",
                                     .version = "v1",
                                     .plural = "customresourcedefinitions",
                                     .kind = "CustomResourceDefinition"};

/// Timestamps have whole seconds, and may come from the clocks of different API servers.
constexpr Duration timestamp_tolerance = std::chrono::seconds(5);

bool is_built_in(std::string_view group) {
  return !group.contains('.') || group.ends_with(".k8s.io");
}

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

}  // namespace

Task<std::string> find_deleted_definition(kube::Client client, kube::Resource resource,
                                          kube::ObjectMeta metadata) {
  if (!resource.group.contains('.')) co_return "";
  const auto name = fmt::format("{}.{}", resource.plural, resource.group);
  const auto found = co_await client.get({.resource = definitions, .key = {.name = name}});
  if (!found && found.error().code != Code::not_found) co_return fail(found.error());
  if (!found) co_return is_built_in(resource.group) ? "" : name;
  const auto definition = kube::ObjectMeta::from_json(found->root()["metadata"]);
  co_return may_have_caused_deletion(definition, metadata) ? name : "";
}

}  // namespace davit::runtime
