#include "batcher.hpp"

#include <algorithm>
#include <map>
#include <set>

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

/// One batch of a `PagedLookup`.
struct Batcher::PageWork {
  /// Those that no plan has dealt with yet.
  std::multimap<std::pair<By, std::string>, std::weak_ptr<Waiter>> unplanned;
  std::deque<std::pair<PageRequest, Waiters>> pages;
  std::optional<Error> failure;

  Waiters take(const LookupBatch& batch) {
    Waiters taken;
    for (const auto by : {By::id, By::name}) {
      for (const auto& key : by == By::id ? batch.ids : batch.names) {
        while (const auto node = unplanned.extract({by, key})) taken.push_back(node.mapped());
      }
    }
    return taken;
  }

  [[nodiscard]] bool timed_out() const {
    return failure && failure->code == Code::deadline_exceeded;
  }

  Result<void> note(const Error& error) {
    if (error.code == Code::cancelled) return fail(error);
    if (!timed_out()) failure = error;
    return ok();
  }
};

Batcher::Batcher(SharedCaller caller, CallKind kind, std::size_t singles)
    : caller_(std::move(caller)),
      kind_(kind),
      singles_(std::max<std::size_t>(singles, 1)),
      timed_out_singles_(std::max<std::size_t>(singles / 4, 1)),
      pages_at_once_(std::max<std::size_t>(singles / (kind == CallKind::polling ? 4 : 2), 1)) {}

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
  const auto job = std::make_shared<Job>(
      spawn(caller_->context().executor, run_batch(shared_from_this(), waiters),
            [waiters](Result<void> result) {
              if (!result) answer_all(waiters, fail(std::move(result).error()));
            }));
  for (const auto& entry : waiters) {
    if (const auto waiter = entry.lock()) waiter->job = job;
  }
}

Task<void> Batcher::run_batch(std::shared_ptr<Batcher> self, Waiters waiters) {
  const auto& caller = self->caller_;
  auto reading =
      caller->offers<PagedLookup>() ? self->read_in_pages(waiters) : self->read_at_once(waiters);
  if (const auto read = co_await std::move(reading); !read) {
    const auto& error = read.error();
    const auto left = batch_for(waiters);
    if (error.code == Code::cancelled || error.code == Code::throttled || left == LookupBatch()) {
      co_return fail(error);
    }
    // Probes tell a cloud that is down, which must not be stormed, from a list that is broken.
    const auto patience = error.code == Code::deadline_exceeded
                              ? std::min(caller->options().request_timeout / 4, longest_probing)
                              : Duration::max();
    const auto probed =
        co_await with_deadline(*caller->context().clock, patience, singles_work(caller, left));
    if (!probed.value_or(false)) co_return fail(error);
    caller->context().log->warning("a batch of lookups failed, so each is made singly",
                                   {{"error", error.message}});
  }
  answer_all(waiters, Turn());
  co_return ok();
}

Task<void> Batcher::read_at_once(const Waiters& waiters) {
  const auto batch = batch_for(waiters);
  if (batch == LookupBatch()) co_return ok();
  DAVIT_CO_TRY(const auto instances,
               co_await caller_->call("find_many", kind_, &BatchLookup::find_many, batch));
  share_out(instances, waiters, Turn{.matches = std::vector<InstanceStatus>()});
  co_return ok();
}

Task<void> Batcher::read_in_pages(const Waiters& waiters) {
  PageWork work;
  for (const auto& entry : waiters) {
    if (const auto one = entry.lock()) work.unplanned.emplace(std::pair(one->by, one->key), entry);
  }
  std::vector<Task<void>> planning;
  for (auto& selection : caller_->capability<PagedLookup>()->select(batch_for(waiters))) {
    planning.push_back(plan_pages(std::move(selection), work));
  }
  DAVIT_CO_CHECK(co_await run_all(std::move(planning)));

  std::vector<Task<void>> readers;
  while (readers.size() < std::min(work.pages.size(), pages_at_once_)) {
    readers.push_back(read_pages(work));
  }
  DAVIT_CO_CHECK(co_await run_all(std::move(readers)));
  co_return work.failure ? fail(*work.failure) : ok();
}

Task<void> Batcher::plan_pages(FilteredBatch selection, PageWork& work) {
  const auto costs = caller_->capability<PagedLookup>()->list_costs();
  const auto limit =
      brief_list_limit(selection.batch.ids.size() + selection.batch.names.size(), costs);
  Result<BriefList> list;
  if (limit > 0) {
    list = co_await caller_->call("list_briefly", kind_, &PagedLookup::list_briefly,
                                  selection.filter, limit);
  }
  if (!list) co_return work.note(list.error());
  auto plan = plan_lookups(selection, *list, costs);
  answer_all(work.take(plan.singles), Turn());
  answer_all(work.take({.names = std::move(plan.unlisted_names)}),
             Turn{.matches = std::vector<InstanceStatus>()});
  for (auto& [request, batch] : plan.pages) {
    work.pages.emplace_back(std::move(request), work.take(batch));
  }
  co_return ok();
}

Task<void> Batcher::read_pages(PageWork& work) {
  // It queues anew for each page, so that a small batch need not wait for the end of a large one.
  while (!work.pages.empty()) {
    const auto queued_at = caller_->context().clock->now();
    DAVIT_CO_TRY(const auto permit, co_await pages_.acquire());
    if (work.pages.empty() || work.timed_out()) break;
    if (const auto up = caller_->check_answering(queued_at); !up) co_return work.note(up.error());
    const auto page = std::move(work.pages.front());
    work.pages.pop_front();
    auto shown = co_await caller_->call("read_page", kind_, &PagedLookup::read_page, page.first);
    if (!shown) {
      DAVIT_CO_CHECK(work.note(shown.error()));
      continue;
    }
    // A new namesake must not stand in for an instance that has slipped out of the page.
    std::erase_if(*shown, [&](const InstanceStatus& one) {
      return std::ranges::count(page.first.ids, one.identifier().id) == 0;
    });
    share_out(*shown, page.second, Turn());
  }
  co_return ok();
}

LookupBatch Batcher::batch_for(const Waiters& waiters) {
  std::set<std::string> ids;
  std::set<std::string> names;
  for (const auto& entry : waiters) {
    const auto waiter = entry.lock();
    if (waiter && !waiter->turn) (waiter->by == By::id ? ids : names).insert(waiter->key);
  }
  return {.ids = {ids.begin(), ids.end()}, .names = {names.begin(), names.end()}};
}

void Batcher::share_out(const std::vector<InstanceStatus>& instances, const Waiters& waiters,
                        const Turn& if_unmatched) {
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
    waiter->answer(matches.empty() ? if_unmatched : Turn{.matches = std::move(matches)});
  }
}

void Batcher::answer_all(const Waiters& waiters, const Result<Turn>& turn) {
  for (const auto& entry : waiters) {
    if (const auto waiter = entry.lock()) waiter->answer(turn);
  }
}

}  // namespace davit::detail
