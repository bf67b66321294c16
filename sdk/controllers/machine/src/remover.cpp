#include "remover.hpp"

#include <algorithm>

namespace davit::machine {
namespace {

constexpr std::string_view delete_failed = "InstanceDeleteFailed";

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
  if (!record.may_own_anything()) co_return std::nullopt;
  std::optional<Pending> pending;
  for (std::optional<ResourceKind> asked; !pending;) {
    const auto began = clock_->now();
    const bool settled = cloud_.time_to_settle(record.ownership()) == Duration::zero();
    const auto seen = co_await lookout_->observe_for_removal(record);
    if (auto verdict = obstacle(seen)) co_return verdict;
    auto remains = co_await find_remains(record, *seen);
    if (!remains) co_return verdict_on_error(remains.error(), delete_failed);
    if (remains->empty()) {
      pending = doubt(record, began, settled);
      waits_.erase(record.mark.owner);
      if (!pending) co_return std::nullopt;
      break;
    }
    const auto first = remains->front();
    // Parts must outlast their instance: it is their removal that shows it to be gone.
    if (!settled && record.create_attempt && first.kind > ResourceKind::instance) {
      pending = Pending{"The new instance is not listed yet"};
      break;
    }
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
  co_return wait_for(record.mark.owner, pending.value_or(Pending()), waiting_reason);
}

Verdict Remover::wait_for(const std::string& owner, Pending pending,
                          std::string_view waiting_reason) {
  constexpr Duration patience = std::chrono::minutes(5);
  auto& wait = waits_[owner];
  if (wait.reason != pending.reason) wait = {.reason = pending.reason, .since = clock_->now()};
  if (clock_->now() - wait.since >= patience) {
    return verdict_on_error({.code = Code::failed_precondition,
                             .message = fmt::format("No progress for over {}: {}",
                                                    format_duration(patience), pending.reason)},
                            delete_failed);
  }
  return {.reason = waiting_reason,
          .message = std::move(pending.reason),
          .next = runtime::Requeue::after(options_.poll_period)};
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
  auto& ledger = record.ledger;
  // Lists that hide a live instance and all else will have hidden its ports.
  if (seen.instance && remains.empty()) ledger.expect(ResourceKind::port, 1);
  // A list may miss the recorded instance.
  if (const auto& found = seen.instance;
      found && std::ranges::count(remains, found->identifier().id, &OwnedResource::id) == 0) {
    remains.push_back({.kind = ResourceKind::instance,
                       .id = found->identifier().id,
                       .owner = record.mark,
                       .scope = found->scope()});
    std::ranges::sort(remains, {}, &OwnedResource::kind);
  }

  const auto instance = record.identifier(cloud_);
  if (instance || record.create_attempt) ledger.expect(ResourceKind::instance, 1);
  if (remains.empty()) co_return remains;
  empty_searches_.end_spell(record.mark.owner, ledger.empty_since);
  ledger.note_listed(needing_a_request(remains, seen));
  // It has long been absent, from a cloud that does show the rest.
  if (instance && seen.presence == Presence::lost) {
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

std::optional<Pending> Remover::doubt(InstanceRecord& record, TimePoint asked, bool settled) {
  auto& ledger = record.ledger;
  const auto missing = ledger.unaccounted();
  if (!missing) {
    if (settled) return std::nullopt;
    return Pending{"The outcome of an earlier request is not yet known"};
  }
  const auto left = empty_searches_.note_denial(record.mark.owner, ledger.empty_since, asked);
  if (settled && left == Duration::zero()) return std::nullopt;
  const auto end = clock_->wall_now() + std::max(left - (clock_->now() - asked),
                                                 cloud_.time_to_settle(record.ownership()));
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
