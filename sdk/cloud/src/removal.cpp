#include "removal.hpp"

#include <algorithm>
#include <tuple>

#include "creation.hpp"

namespace davit::detail {
namespace {

OwnedResource as_resource(const InstanceStatus& instance, const OwnerMark& mark) {
  return {.kind = ResourceKind::instance,
          .id = instance.identifier().id,
          .name = instance.name(),
          .owner = mark,
          .scope = instance.scope(),
          .created = instance.fields().created};
}

void sort_for_removal(std::vector<OwnedResource>& resources) {
  const auto order = [](const OwnedResource& one) { return std::tie(one.kind, one.id); };
  std::ranges::sort(resources, {}, order);
  const auto repeats = std::ranges::unique(resources, {}, order);
  resources.erase(repeats.begin(), repeats.end());
}

/// All that is left. A list may miss the recorded instance, so that is asked for by itself.
Task<std::vector<OwnedResource>> find_remains(SharedCaller caller, Ownership ownership,
                                              std::optional<InstanceIdentifier> instance) {
  const auto& mark = ownership.mark;
  const OwnerFilter filter{.cluster = mark.cluster, .owner = mark.owner};
  DAVIT_CO_CHECK(co_await require_scope(caller, ownership.scope));
  DAVIT_CO_TRY(auto remains, co_await list_marked(caller, filter));
  if (instance) {
    DAVIT_CO_TRY(const auto lookup, co_await find_alone(caller, *instance));
    if (const auto* foreign = std::get_if<NotMine>(&lookup)) {
      co_return fail(Code::not_mine, "{}", foreign->reason);
    }
    if (const auto* found = std::get_if<InstanceStatus>(&lookup)) {
      if (found->fields().owner != mark) {
        co_return fail(Code::failed_precondition,
                       "instance {} does not bear the owner mark {}/{}, so it is left alone",
                       instance->id, mark.cluster, mark.owner);
      }
      remains.push_back(as_resource(*found, mark));
    }
  }
  DAVIT_CO_CHECK(co_await require_scope(caller, ownership.scope));
  sort_for_removal(remains);
  co_return remains;
}

/// Gives the reason why one of them cannot go yet, if there is any.
Task<std::optional<Pending>> remove_each(SharedCaller caller,
                                         std::vector<OwnedResource> resources) {
  std::optional<Pending> obstacle;
  for (const auto& resource : resources) {
    const auto removed = co_await remove_marked(caller, resource);
    if (removed) continue;
    if (removed.error().code != Code::failed_precondition) co_return fail(removed.error());
    obstacle = Pending{removed.error().message};
  }
  co_return obstacle;
}

}  // namespace

Task<std::vector<OwnedResource>> list_marked(SharedCaller caller, OwnerFilter filter) {
  std::vector<OwnedResource> resources;
  if (caller->offers<OwnedResources>()) {
    DAVIT_CO_TRY(resources, co_await caller->call("list_owned", CallKind::reading,
                                                  &OwnedResources::list_owned, filter));
  }
  const InstanceFilter instance_filter{
      .owner = OwnerMark{.cluster = filter.cluster, .owner = filter.owner}};
  DAVIT_CO_TRY(const auto instances, co_await list_matching(caller, instance_filter));
  for (const auto& instance : instances) {
    if (const auto& mark = instance.fields().owner) {
      resources.push_back(as_resource(instance, *mark));
    }
  }
  std::erase_if(resources, [&](const OwnedResource& resource) {
    return !resource.owner.validate() || !filter.passes(resource.owner);
  });
  sort_for_removal(resources);
  co_return resources;
}

Task<void> remove_marked(SharedCaller caller, OwnedResource resource) {
  DAVIT_CO_CHECK(resource.owner.validate());
  if (resource.kind == ResourceKind::instance) {
    const InstanceIdentifier id{
        .provider = caller->provider_name(), .id = resource.id, .scope = resource.scope};
    co_return co_await destroy_instance(caller, id);
  }
  DAVIT_CO_CHECK(co_await require_scope(caller, resource.scope));
  co_return co_await caller->call("remove_owned", CallKind::changing, &OwnedResources::remove_owned,
                                  resource);
}

Task<Removal> advance_removal(SharedCaller caller, Ownership ownership,
                              std::optional<InstanceIdentifier> instance) {
  // An empty member of a filter matches any mark.
  DAVIT_CO_CHECK(ownership.mark.validate());
  if (instance && !instance->scope) instance->scope = ownership.scope;
  if (instance && !ownership.scope) ownership.scope = instance->scope;
  const bool settled = time_to_settle(*caller, ownership) == Duration::zero();

  std::optional<ResourceKind> asked;
  for (;;) {
    DAVIT_CO_TRY(auto remains, co_await find_remains(caller, ownership, instance));
    if (remains.empty()) break;
    const auto first = remains.front();
    if (asked && first.kind <= *asked) {
      co_return Pending{fmt::format("{} {} is being deleted", to_string(first.kind), first.id)};
    }
    asked = first.kind;
    std::erase_if(remains, [&](const OwnedResource& one) { return one.kind != first.kind; });
    DAVIT_CO_TRY(const auto obstacle, co_await remove_each(caller, std::move(remains)));
    if (obstacle) co_return *obstacle;
  }
  if (!settled) co_return unsettled();
  co_return Removed();
}

}  // namespace davit::detail
