#include "remover.hpp"

#include <algorithm>

#include "status_fields.hpp"

namespace davit::machine {
namespace {

constexpr std::string_view delete_failed = "InstanceDeleteFailed";

/// The start of the wait that an empty search must outlast, if there is one.
std::optional<WallTime> doubted_since(const InstanceRecord& record) {
  return std::max(record.ownership().unsettled_attempt, record.ledger.empty_since);
}

/// A cloud deletes attached volumes with their instance, so those may vanish unasked.
std::vector<OwnedResource> needing_a_request(std::vector<OwnedResource> remains,
                                             const Sighting& seen) {
  const bool dying = seen.instance && seen.instance->state() == InstanceState::deleting;
  std::erase_if(remains, [&](const OwnedResource& one) {
    return one.kind == ResourceKind::volume && (dying || !one.attached_to.empty());
  });
  return remains;
}

}  // namespace

Task<std::optional<Verdict>> Remover::advance(InstanceRecord& record,
                                              std::string_view waiting_reason) {
  if (!record.scope && !record.identifier()) co_return std::nullopt;
  discount_gap(record);
  std::optional<Pending> pending;
  for (std::optional<ResourceKind> asked; !pending;) {
    const bool patient = time_to_trust(cloud_, doubted_since(record)) == Duration::zero();
    const auto seen = co_await observe_for_removal(cloud_, *clock_, record);
    if (auto verdict = obstacle(seen)) co_return verdict;
    auto remains = co_await find_remains(record, *seen);
    if (!remains) co_return verdict_on_error(remains.error(), delete_failed);
    if (remains->empty()) {
      pending = doubt(record, patient);
      if (!pending) co_return std::nullopt;
      break;
    }
    const auto first = remains->front();
    if (asked && first.kind <= *asked) {
      pending = Pending{fmt::format("{} {} is being deleted", to_string(first.kind), first.id)};
      break;
    }
    asked = first.kind;
    std::erase_if(*remains, [&](const OwnedResource& one) { return one.kind != first.kind; });
    const auto refusal = co_await remove_each(*std::move(remains), record.ledger);
    if (!refusal) co_return verdict_on_error(refusal.error(), delete_failed);
    pending = *refusal;
  }
  co_return Verdict{.reason = waiting_reason,
                    .message = pending.value_or(Pending()).reason,
                    .next = runtime::Requeue::after(options_.poll_period)};
}

void Remover::discount_gap(InstanceRecord& record) {
  auto& stored = record.ledger.empty_since;
  if (!stored) return;
  const auto now = clock_->now();
  const Vigil fresh{.since = storable_now(*clock_), .last_search = now};
  auto& vigil = vigils_.try_emplace(record.mark.owner, fresh).first->second;
  const auto gap = std::chrono::floor<std::chrono::microseconds>(
      std::max(now - vigil.last_search - (2 * options_.poll_period), Duration::zero()));
  vigil.since += gap;
  vigil.last_search += gap;
  stored = std::max(*stored, vigil.since);
}

Task<std::vector<OwnedResource>> Remover::find_remains(InstanceRecord& record, Sighting seen) {
  // An empty member of a filter matches any mark.
  DAVIT_CO_CHECK(record.mark.validate());
  const OwnerFilter filter{.cluster = record.mark.cluster, .owner = record.mark.owner};
  DAVIT_CO_TRY(auto remains, co_await cloud_.list_owned(filter));
  if (record.scope) {
    // The credentials may have been swapped since the sighting.
    DAVIT_CO_TRY(const auto scope, co_await cloud_.scope());
    if (scope != record.scope) {
      co_return fail(Code::not_mine, "the credentials are now for {}", scope.to_string());
    }
  }
  // A list may miss the recorded instance.
  if (const auto& found = seen.instance;
      found && std::ranges::count(remains, found->identifier().id, &OwnedResource::id) == 0) {
    remains.push_back({.kind = ResourceKind::instance,
                       .id = found->identifier().id,
                       .owner = record.mark,
                       .scope = found->scope()});
    std::ranges::sort(remains, {}, &OwnedResource::kind);
  }

  auto& ledger = record.ledger;
  const auto instance = record.identifier();
  if (instance || record.create_attempt) ledger.expect(ResourceKind::instance, 1);
  if (remains.empty()) co_return remains;
  ledger.empty_since.reset();
  vigils_.erase(record.mark.owner);
  ledger.note_listed(needing_a_request(remains, seen));
  // It has long been absent, from a cloud that does show the rest.
  if (instance && seen.presence == Presence::gone) {
    ledger.note_deleted(ResourceKind::instance, instance->id);
  }
  co_return remains;
}

Task<std::optional<Pending>> Remover::remove_each(std::vector<OwnedResource> resources,
                                                  Ledger& ledger) {
  std::optional<Pending> refusal;
  for (const auto& resource : resources) {
    const auto removed = co_await cloud_.remove_owned(resource);
    if (removed) {
      ledger.note_deleted(resource.kind, resource.id);
    } else if (removed.error().code == Code::failed_precondition) {
      refusal = Pending{removed.error().message};
    } else {
      co_return fail(removed.error());
    }
  }
  co_return refusal;
}

std::optional<Pending> Remover::doubt(InstanceRecord& record, bool patient) {
  auto& ledger = record.ledger;
  const auto missing = ledger.unaccounted();
  if (missing && !ledger.empty_since) {
    ledger.empty_since = storable_now(*clock_);
    patient = false;
    // A vigil outlives its removal, since the write that ends the removal may fail.
    const auto long_ago = clock_->now() - std::chrono::days(1);
    std::erase_if(vigils_, [&](const auto& entry) { return entry.second.last_search < long_ago; });
  }
  if (ledger.empty_since) {
    vigils_[record.mark.owner] = {.since = *ledger.empty_since, .last_search = clock_->now()};
  }
  if (patient) return std::nullopt;
  if (!missing) return Pending{"The outcome of an earlier request is not yet known"};
  const auto end = clock_->wall_now() + time_to_trust(cloud_, doubted_since(record));
  return Pending{fmt::format(
      "The cloud shows nothing with the owner mark, but has not been seen to delete every {} that "
      "may bear it; searching on until {}",
      to_string(*missing), format_timestamp(end))};
}

std::optional<Verdict> Remover::obstacle(const Result<Sighting>& seen) const {
  if (!seen) return verdict_on_error(seen.error(), reasons::cloud_error);
  const bool elsewhere = seen->presence == Presence::elsewhere;
  if (!elsewhere && seen->presence != Presence::unmarked) return std::nullopt;
  return Verdict{.kind = elsewhere ? Verdict::Kind::unknown : Verdict::Kind::hindered,
                 .reason = elsewhere ? reasons::other_scope : reasons::not_owned,
                 .message = seen->description,
                 .next = runtime::Requeue::after(options_.retry_period)};
}

}  // namespace davit::machine
