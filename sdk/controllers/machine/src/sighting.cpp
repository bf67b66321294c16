#include "sighting.hpp"

#include <algorithm>
#include <functional>

#include <davit/cloud/detail/seniority.hpp>

namespace davit::machine {
namespace {

Presence presence_in(InstanceState state) {
  switch (state) {
    case InstanceState::pending:
      return Presence::booting;
    case InstanceState::running:
      return Presence::running;
    case InstanceState::failed:
      return Presence::failed;
    case InstanceState::stopped:
    case InstanceState::deleting:
    case InstanceState::other:
      return Presence::idle;
  }
  std::unreachable();
}

Sighting out_of_reach(std::string_view reason) {
  return {
      .presence = Presence::elsewhere,
      .description = fmt::format(
          "The credentials in use cannot see the instance, so nothing is known of it: {}", reason)};
}

Sighting sighting_of(const InstanceStatus& instance, const OwnerMark& mark) {
  const auto& fields = instance.fields();
  if (fields.owner != mark) {
    return {.presence = Presence::unmarked,
            .description = fmt::format(
                "Instance {} does not bear the owner mark {}/{}, so it is left alone; restore the "
                "mark, or delete the instance yourself",
                fields.identifier.id, mark.cluster, mark.owner)};
  }
  return {
      .presence = presence_in(fields.state),
      .instance = instance,
      .description = fmt::format("Instance {} is {}{}{}", fields.identifier.id, fields.native_state,
                                 fields.fault.empty() ? "" : ": ", fields.fault)};
}

}  // namespace

Task<Sighting> Lookout::look_up(Find find, InstanceRecord& record) {
  const auto id = record.identifier(cloud_);
  if (!id) co_return Sighting();
  const bool settled = cloud_.time_to_settle(record.ownership()) == Duration::zero();
  const auto asked = clock_->now();
  DAVIT_CO_TRY(const auto lookup, co_await std::invoke(find, cloud_, *id));

  if (const auto* foreign = std::get_if<NotMine>(&lookup)) co_return out_of_reach(foreign->reason);
  if (const auto* instance = std::get_if<InstanceStatus>(&lookup)) {
    if (record.create_attempt) {
      // Lists that show the instance show what was made before it.
      record.ledger.forget(ResourceKind::port);
      record.ledger.forget(ResourceKind::volume);
    }
    record.create_attempt.reset();
    absences_.end_spell(record.mark.owner, record.absent_since);
    record.lost = false;
    co_return sighting_of(*instance, record.mark);
  }
  // A cloud that says why the instance ended is not merely slow to show it.
  const auto& reason = std::get<Absent>(lookup).reason;
  if (!reason.empty()) {
    record.lost = true;
    co_return Sighting{.presence = Presence::lost,
                       .description = fmt::format("Instance {} has ended, and is not replaced: {}",
                                                  id->id, reason)};
  }
  if (record.create_attempt && !settled) {
    co_return Sighting{.presence = Presence::unlisted,
                       .description = fmt::format("Instance {} is not listed yet", id->id)};
  }
  record.lost = record.lost || absences_.note_denial(record.mark.owner, record.absent_since,
                                                     asked) == Duration::zero();
  if (!record.lost) {
    co_return Sighting{
        .presence = Presence::missing,
        .description = fmt::format("The cloud cannot find instance {}; it counts as lost if that "
                                   "lasts, and is not replaced",
                                   id->id)};
  }
  co_return Sighting{
      .presence = Presence::lost,
      .description = fmt::format("Instance {} no longer exists, and is not replaced", id->id)};
}

Task<Sighting> Lookout::observe(InstanceRecord& record) { return look_up(&Cloud::find, record); }

Task<Sighting> Lookout::observe_for_removal(InstanceRecord& record) {
  if (record.may_own_anything() && !record.has_instance()) {
    DAVIT_CO_TRY(auto unreachable, co_await search_by_mark(record));
    if (unreachable) co_return *std::move(unreachable);
  }
  co_return co_await look_up(&Cloud::find_directly, record);
}

Task<std::optional<Sighting>> Lookout::search_by_mark(InstanceRecord& record) {
  const InstanceFilter by_mark{.owner = record.mark};
  DAVIT_CO_TRY(const auto scope, co_await cloud_.scope());
  if (const auto made_in = record.scope.value_or(scope); made_in != scope) {
    co_return out_of_reach(fmt::format("they are for {}, and it was ordered in {}",
                                       scope.to_string(), made_in.to_string()));
  }
  DAVIT_CO_TRY(const auto marked, co_await cloud_.list(by_mark));
  if (!marked.empty()) {
    record.scope = scope;
    const auto kept = std::ranges::min_element(marked, {}, detail::seniority);
    record.provider_id = kept->identifier().provider_id();
  }
  co_return std::nullopt;
}

Task<std::optional<InstanceRecord>> Lookout::find_unrecorded(
    OwnerFilter filter, std::function<bool(const OwnedResource&)> accept) {
  if (!cloud_.has(Capability::owned_resources)) co_return std::nullopt;
  DAVIT_CO_TRY(const auto resources, co_await cloud_.list_owned(std::move(filter)));
  for (const auto& resource : resources) {
    if (accept && !accept(resource)) continue;
    co_return InstanceRecord{
        .mark = resource.owner, .scope = resource.scope, .may_have_duplicates = true};
  }
  co_return std::nullopt;
}

}  // namespace davit::machine
