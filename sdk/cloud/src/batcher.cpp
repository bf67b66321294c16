#include "batcher.hpp"

#include <algorithm>
#include <map>
#include <set>
#include <tuple>

#include <davit/core/text.hpp>

namespace davit::detail {
namespace {

/// After a batch has timed out, its lookups have waited a whole deadline already.
constexpr Duration longest_probing = std::chrono::seconds(5);

/// Whether single lookups work although a batch has failed, as when listing is forbidden. A few
/// are tried at random, so that no one instance decides for all.
Task<bool> singles_work(SharedCaller caller, LookupBatch batch) {
  constexpr int probes = 3;
  const auto pick = [&](const std::vector<std::string>& keys) {
    return keys[caller->context().random->next() % keys.size()];
  };
  if (batch.ids.empty()) {
    const InstanceFilter filter{.name = pick(batch.names)};
    const auto listed = co_await list_matching(caller, filter);
    co_return listed.has_value();
  }
  bool all_answered = true;
  for (int probe = 0; probe < probes; ++probe) {
    const InstanceIdentifier id{.id = pick(batch.ids)};
    const auto found = co_await find_alone(caller, id, CallKind::polling);
    // An absence says less, since it may take fewer services than a status does.
    if (found && std::holds_alternative<InstanceStatus>(*found)) co_return true;
    all_answered = all_answered && found.has_value();
  }
  co_return all_answered;
}

/// Never fails, so that it does not cancel what runs beside it.
Task<void> probe_singles(SharedCaller caller, LookupBatch batch, bool& work) {
  work = (co_await singles_work(std::move(caller), std::move(batch))).value_or(false);
  co_return ok();
}

}  // namespace

struct Batcher::Waiter {
  By by = By::id;
  std::string key;
  std::optional<Result<Turn>> turn;
  Signal answered;
  /// The job that will answer. It is cancelled when the last lookup that needs it has left.
  std::shared_ptr<Job> job;

  void answer(Result<Turn> result) {
    if (turn) return;
    turn = std::move(result);
    answered.notify_all();
  }
};

Batcher::Batcher(SharedCaller caller, CallKind kind, std::size_t singles)
    : caller_(std::move(caller)),
      kind_(kind),
      singles_(std::max<std::size_t>(singles, 1)),
      timed_out_singles_(std::max<std::size_t>(singles / 4, 1)) {}

Task<Lookup> Batcher::find_singly(InstanceIdentifier id, Semaphore::Permit permit,
                                  TimePoint queued_at) {
  Semaphore::Permit second_permit;
  if (timed_out_.contains(id.id)) {
    permit.reset();
    DAVIT_CO_TRY(second_permit, co_await timed_out_singles_.acquire());
  }
  if (!permit) {
    DAVIT_CO_TRY(permit, co_await singles_.acquire());
  }
  DAVIT_CO_CHECK(caller_->check_answering(queued_at));
  auto lookup = co_await find_alone(caller_, id, kind_);
  if (lookup) {
    timed_out_.erase(id.id);
  } else if (lookup.error().code == Code::deadline_exceeded) {
    timed_out_.insert(id.id);
  }
  co_return lookup;
}

Task<Batcher::Turn> Batcher::await_turn(By by, std::string key) {
  if (!caller_->offers<BatchLookup>()) co_return Turn();
  const auto waiter = std::make_shared<Waiter>();
  waiter->by = by;
  waiter->key = std::move(key);
  waiter->job = dispatcher_.lock();
  if (!waiter->job) {
    waiter->job = start_dispatcher();
    dispatcher_ = waiter->job;
  }
  queue_.push_back(waiter);
  while (!waiter->turn) DAVIT_CO_CHECK(co_await waiter->answered.wait());
  co_return *std::move(waiter->turn);
}

std::shared_ptr<Job> Batcher::start_dispatcher() {
  // Should it fail while lookups still wait for it, nobody else would answer them.
  const auto on_done = [weak = weak_from_this()](Result<void> result) {
    const auto self = weak.lock();
    const auto current = self ? self->dispatcher_.lock() : nullptr;
    if (result || !current || current->running()) return;
    self->dispatcher_.reset();
    answer_all(std::exchange(self->queue_, Waiters()), fail(std::move(result).error()));
  };
  return std::make_shared<Job>(
      spawn(caller_->context().executor, dispatch(shared_from_this()), on_done));
}

Task<void> Batcher::dispatch(std::shared_ptr<Batcher> self) {
  auto& caller = *self->caller_;
  auto& queue = self->queue_;
  DAVIT_CO_CHECK(co_await caller.context().clock->sleep_for(caller.options().batch_window));
  // The longest queue for which a batch is known to be no cheaper.
  std::size_t too_few = 1;
  Semaphore::Permit permit;
  while (!queue.empty()) {
    if (queue.size() > too_few) std::erase_if(queue, std::mem_fn(&Waiters::value_type::expired));
    if (const auto count = queue.size(); count > too_few) {
      const auto cost =
          co_await caller.call("batch_cost", CallKind::cached, &BatchLookup::batch_cost, count);
      if (!cost && cost.error().code == Code::cancelled) co_return fail(cost.error());
      if (!cost) {
        answer_all(std::exchange(queue, Waiters()), fail(cost.error()));
      } else if (*cost < static_cast<double>(count)) {
        self->start_batch();
      } else {
        too_few = count;
      }
    }
    if (queue.empty()) break;
    if (!permit) {
      // The queue may grow meanwhile, and is then judged again.
      DAVIT_CO_TRY(permit, co_await self->singles_.acquire());
      continue;
    }
    if (const auto next = queue.front().lock())
      next->answer(Turn{.permit = std::exchange(permit, nullptr)});
    queue.pop_front();
  }
  self->dispatcher_.reset();
  co_return ok();
}

void Batcher::start_batch() {
  const auto waiters = std::exchange(queue_, Waiters());
  const auto job =
      std::make_shared<Job>(spawn(caller_->context().executor, run_batch(caller_, kind_, waiters),
                                  [waiters](Result<void> result) {
                                    if (!result)
                                      answer_all(waiters, fail(std::move(result).error()));
                                  }));
  for (const auto& entry : waiters) {
    if (const auto waiter = entry.lock()) waiter->job = job;
  }
}

Task<void> Batcher::run_batch(SharedCaller caller, CallKind kind, Waiters waiters) {
  const auto batch = batch_for(waiters);
  if (batch == LookupBatch()) co_return ok();
  const auto instances = co_await caller->call("find_many", kind, &BatchLookup::find_many, batch);
  if (instances) {
    share_out(*instances, waiters);
    co_return ok();
  }
  const auto& error = instances.error();
  if (error.code == Code::cancelled) co_return fail(error);
  std::vector<Task<void>> checks;
  if (caller->offers<IdListing>() && !batch.ids.empty()) {
    checks.push_back(release_unlisted(caller, waiters));
  }
  // Probes tell a cloud that is down, which must not be stormed, from a list that is broken.
  bool fall_back = false;
  if (error.code != Code::throttled) checks.push_back(probe_singles(caller, batch, fall_back));
  const auto patience = error.code == Code::deadline_exceeded
                            ? std::min(caller->options().request_timeout / 4, longest_probing)
                            : Duration::max();
  std::ignore =
      co_await with_deadline(*caller->context().clock, patience, run_all(std::move(checks)));
  if (!fall_back) co_return fail(error);
  caller->context().log->warning("a batch of lookups failed, so each is made singly",
                                 {{"error", error.message}});
  answer_all(waiters, Turn());
  co_return ok();
}

Task<void> Batcher::release_unlisted(SharedCaller caller, Waiters waiters) {
  const auto ids = co_await caller->call("list_ids", CallKind::polling, &IdListing::list_ids);
  if (!ids) co_return ok();
  const std::set<std::string_view> listed(ids->begin(), ids->end());
  for (const auto& entry : waiters) {
    const auto waiter = entry.lock();
    if (waiter && waiter->by == By::id && !listed.contains(waiter->key)) waiter->answer(Turn());
  }
  co_return ok();
}

LookupBatch Batcher::batch_for(const Waiters& waiters) {
  std::set<std::string> ids;
  std::set<std::string> names;
  for (const auto& entry : waiters) {
    if (const auto waiter = entry.lock()) (waiter->by == By::id ? ids : names).insert(waiter->key);
  }
  return {.ids = {ids.begin(), ids.end()}, .names = {names.begin(), names.end()}};
}

void Batcher::share_out(const std::vector<InstanceStatus>& instances, const Waiters& waiters) {
  std::multimap<std::pair<By, std::string>, const InstanceStatus*> index;
  for (const auto& instance : instances) {
    index.emplace(std::pair(By::id, instance.identifier().id), &instance);
    index.emplace(std::pair(By::name, text::to_lower(instance.name())), &instance);
    for (const auto& alias : instance.fields().aliases) {
      index.emplace(std::pair(By::name, text::to_lower(alias)), &instance);
    }
  }
  for (const auto& entry : waiters) {
    const auto waiter = entry.lock();
    if (!waiter) continue;
    std::vector<InstanceStatus> matches;
    const auto key = waiter->by == By::id ? waiter->key : text::to_lower(waiter->key);
    for (auto [at, end] = index.equal_range({waiter->by, key}); at != end; ++at) {
      matches.push_back(*at->second);
    }
    waiter->answer(Turn{.matches = std::move(matches)});
  }
}

void Batcher::answer_all(const Waiters& waiters, const Result<Turn>& turn) {
  for (const auto& entry : waiters) {
    if (const auto waiter = entry.lock()) waiter->answer(turn);
  }
}

}  // namespace davit::detail
