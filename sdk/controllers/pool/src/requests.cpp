#include "requests.hpp"

#include <davit/kube/ownership.hpp>

namespace davit::pool {
namespace {

constexpr std::string_view applied_annotation = "davit.dev/applied-template";

/// Those of its template, less the marks for deletion. A roll replaces a marked Machine, so it
/// would never end if each new one had a mark.
kube::StringMap machine_annotations(const MachineSet& set) {
  auto annotations = set.spec.template_.metadata.annotations;
  annotations.erase(std::string(delete_annotation));
  annotations.erase(std::string(cluster_api_delete_annotation));
  return annotations;
}

template <class T>
Task<std::vector<std::shared_ptr<const T>>> list_of_cluster(kube::Client client, std::string ns,
                                                            std::string cluster_name) {
  DAVIT_CO_TRY(auto all, co_await kube::Api<T>(client).list({.ns = ns}));
  std::vector<std::shared_ptr<const T>> found;
  for (auto& one : all) {
    if (one.spec.cluster_name == cluster_name) found.push_back(std::make_shared<T>(std::move(one)));
  }
  co_return found;
}

template <class T>
Task<void> adopt(kube::Client client, const T& object, kube::Resource kind,
                 const kube::ObjectMeta& owner) {
  auto adopted = object;
  DAVIT_CO_CHECK(take(adopted.metadata, kind, owner));
  DAVIT_CO_CHECK(co_await kube::Api<T>(client).update(object, adopted, kube::Part::main));
  co_return ok();
}

}  // namespace

Task<Inventory> list_inventory(kube::Client client, std::string ns, std::string cluster_name) {
  // In this order, the set of each Machine is listed unless it is gone.
  DAVIT_CO_TRY(auto machines, co_await list_of_cluster<Machine>(client, ns, cluster_name));
  DAVIT_CO_TRY(auto sets, co_await list_of_cluster<MachineSet>(client, ns, cluster_name));
  co_return Inventory{.sets = std::move(sets), .machines = std::move(machines)};
}

Task<bool> remove_if_unchanged(kube::Client client, kube::Resource kind, kube::ObjectMeta object) {
  const auto removed =
      co_await client.remove({.resource = kind, .key = object.key()},
                             {.uid = object.uid, .resource_version = object.resource_version});
  if (removed) co_return true;
  const auto code = removed.error().code;
  if (code == Code::conflict || code == Code::not_found) co_return false;
  co_return fail(removed.error());
}

Result<void> take(kube::ObjectMeta& object, const kube::Resource& kind,
                  const kube::ObjectMeta& owner) {
  std::erase_if(object.owner_references, [](const auto& one) { return one.controller == true; });
  object.annotations[std::string(runtime::needs_owner_annotation)] = "true";
  return kube::set_owner(object, kind, owner);
}

Task<void> adopt_sets(kube::Client client, const Pool& pool, kube::ObjectMeta deployment) {
  for (const auto& set : pool.sets_to_adopt) {
    DAVIT_CO_CHECK(co_await adopt(client, *set, deployment_resource, deployment));
  }
  co_return ok();
}

Task<void> adopt_machines(kube::Client client, const Pool& pool) {
  Result<void> outcome;
  // One that is busy must not hold up the others.
  for (const auto& one : pool.machines_to_adopt) {
    auto adopted = co_await adopt(client, *one.machine, set_resource, one.set->metadata);
    if (!adopted && adopted.error().code != Code::conflict) co_return adopted;
    if (!adopted) outcome = std::move(adopted);
  }
  co_return outcome;
}

Task<bool> create_machine(kube::Client client, SetPointer set, Step::Creation creation,
                          std::string seed) {
  kube::ObjectMeta metadata{.name = creation.name,
                            .ns = set->metadata.ns,
                            .labels = machine_labels(*set),
                            .annotations = machine_annotations(*set)};
  metadata.annotations[std::string(applied_annotation)] = InPlaceFields(*set).text();
  metadata.annotations[std::string(machine::owner_seed_annotation)] = std::move(seed);
  DAVIT_CO_CHECK(take(metadata, set_resource, set->metadata));
  auto spec = set->spec.template_.spec.fields;
  spec["clusterName"] = set->spec.cluster_name;
  if (!creation.failure_domain.empty()) spec["failureDomain"] = creation.failure_domain;
  const auto created =
      co_await client.create({.resource = Machine::resource, .key = metadata.key()},
                             {{"metadata", metadata.to_json()}, {"spec", std::move(spec)}});
  if (!created && created.error().code != Code::already_exists) co_return fail(created.error());
  co_return created.has_value();
}

InPlaceFields::InPlaceFields(const MachineSet& set) {
  auto& metadata = fields_["metadata"].emplace_object();
  metadata["labels"] = kube::to_json(machine_labels(set));
  metadata["annotations"] = kube::to_json(machine_annotations(set));
  fields_["spec"] = set.spec.template_.spec.timeouts();
  text_ = json::write(fields_);
}

bool InPlaceFields::are_applied_to(const Machine& machine) const {
  return kube::value_of(machine.metadata.annotations, applied_annotation) == text_;
}

json::Object InPlaceFields::patch_for(const kube::ObjectMeta& machine) const {
  const auto applied =
      json::Document::parse(kube::value_of(machine.annotations, applied_annotation));
  const bool readable = applied && applied->root().is_object();
  auto wanted = fields_;
  wanted["metadata"].at("annotations").as_object()[applied_annotation] = text_;
  return json::merge_patch_between(
      readable ? applied->root().to_value().as_object() : json::Object(), wanted);
}

}  // namespace davit::pool
