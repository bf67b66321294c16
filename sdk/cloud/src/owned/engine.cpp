#include <algorithm>
#include <list>

#include "pass.hpp"

namespace davit::owned {
namespace {

using namespace std::chrono_literals;

constexpr Duration remembered_for = 24h;

/// A removal that ended with a part unaccounted for.
struct Ended {
  std::shared_ptr<Driver> driver;
  Memory memory;
  Times at;
  TimePoint next_look;
  Duration lifetime;
};

/// Its `retry_after` is empty if waiting is of no use.
Progress as_seen_by_waiter(Progress progress, Duration waited) {
  using enum Progress::State;
  auto& state = progress.state;
  auto& pause = progress.retry_after;
  // No later call may come, to remove a duplicate that has yet to show.
  if (state == done && pause) {
    state = in_progress;
    progress.message += "; checking that nothing is left over";
  }
  // Quick at first, then easier on the cloud.
  if (state == in_progress && pause)
    pause = std::min(*pause, std::max<Duration>(waited / 4, 500ms));
  if (state != in_progress && state != settling && state != missing) pause.reset();
  return progress;
}

}  // namespace

Task<void> save_nowhere(Record /*record*/) { co_return ok(); }

std::shared_ptr<Memory> Memories::of(const OwnerMark& mark, TimePoint now) {
  if (now >= next_cleaning) {
    next_cleaning = now + 1h;
    destroyed.clear();
    std::erase_if(by_mark, [&](const auto& entry) {
      return entry.second.use_count() == 1 && now - entry.second->used > remembered_for;
    });
  }
  auto& memory = by_mark[mark];
  if (!memory) memory = std::make_shared<Memory>(Memory{.used = now});
  return memory;
}

struct Engine::Impl {
  Cloud cloud;
  Shared shared;
  /// Lives while `sweep` runs: after a pause, another process may know more.
  std::weak_ptr<std::list<Ended>> ended;

  [[nodiscard]] Clock& clock() const { return *shared.caller->context().clock; }

  static Task<Progress> run(std::shared_ptr<Impl> self, Goal goal, std::shared_ptr<Driver> driver,
                            Record& record, Save save) {
    DAVIT_CO_CHECK(record.mark.validate());
    const auto memory = self->cloud.memories().of(record.mark, self->clock().now());
    DAVIT_CO_TRY(const auto turn, co_await memory->turn.acquire());
    self->recall(*memory, record, goal);

    Save save_given;
    if (save) save_given = [&](Record newest) { return save(record = std::move(newest)); };
    Pass pass(self->shared, *driver, *memory, save_given);
    auto progress = co_await pass.run(goal);
    memory->used = self->clock().now();
    if (progress && progress->done() && goal == Goal::removed) {
      const auto ended = self->ended.lock();
      const auto times = self->shared.times();
      const auto lifetime =
          std::min(time_to_sweep(memory->record, times.settle_time), remembered_for);
      if (ended && lifetime > Duration::zero() && !self->shared.options.dry_run) {
        ended->push_back({driver, {.record = memory->record}, times, memory->used, lifetime});
      }
      memory->record = finished(memory->record);
    }
    record = memory->record;
    const bool cancelled = !progress && progress.error().code == Code::cancelled;
    if (!self->shared.options.save_results || cancelled) co_return progress;
    const auto saved = co_await pass.save_result();
    if (progress) DAVIT_CO_CHECK(saved);
    co_return progress;
  }

  static Task<void> wait(std::shared_ptr<Impl> self, Goal goal, std::shared_ptr<Driver> driver,
                         Record& record, Save save, WaitOptions options) {
    auto& clock = self->clock();
    const auto memory = self->cloud.memories().of(record.mark, clock.now());
    DAVIT_CO_TRY(const auto turn, co_await memory->turn_to_wait.acquire());
    const auto began = clock.now();
    Progress last;
    for (int failures = 0;;) {
      auto result = co_await run(self, goal, driver, record, save);
      if (!result && !is_transient(result.error().code) && !result.error().retry_after) {
        co_return fail(result.error());
      }
      failures = result ? 0 : failures + 1;
      const auto waited = clock.now() - began;
      auto progress = result ? as_seen_by_waiter(*std::move(result), waited)
                             : self->back_off(result.error(), failures);
      const bool changed = progress.state != last.state || progress.message != last.message;
      last = std::move(progress);
      if (changed && options.report) options.report(last);
      if (last.done()) co_return ok();
      if (!last.retry_after) co_return fail(Code::failed_precondition, "{}", last.message);
      if (waited >= options.timeout) {
        co_return fail(Code::deadline_exceeded, "not done after {}: {}",
                       format_duration(options.timeout), last.message);
      }
      DAVIT_CO_CHECK(
          co_await clock.sleep_for(std::min(*last.retry_after, options.timeout - waited)));
    }
  }

  [[nodiscard]] Progress back_off(const Error& error, int failures) const {
    const auto delay = Backoff{.first = 1s}.delay(failures, *shared.caller->context().random);
    return {.message = error.message,
            .retry_after = std::max(delay, error.retry_after.value_or(delay))};
  }

  /// Brings `stored` into `memory`, and keeps what a failed save or a stale read would lose.
  void recall(Memory& memory, const Record& stored, Goal goal) const {
    // A restore can undo the wish to remove, but what is gone must not be made again for that.
    const bool undone = std::exchange(memory.goal, goal) == Goal::removed && goal == Goal::present;
    if (undone || (stored != memory.stored && stored != memory.record)) {
      const auto remembered = std::exchange(memory.record, stored);
      const bool recent = clock().now() - memory.used <= shared.caller->settle_time();
      if (recent && !undone && remembered.scope) merge(memory.record, remembered, goal);
    }
    memory.stored = stored;
  }

  /// Says whether to forget it.
  Task<bool> look_again(Ended& ended) {
    const auto memory = cloud.memories().of(ended.memory.record.mark, clock().now());
    DAVIT_CO_TRY(const auto turn, co_await memory->turn.acquire());
    if (memory->goal == Goal::present) co_return true;
    Pass pass(shared, *ended.driver, ended.memory, save_nowhere,
              ended.at.wall_now + ended.at.settle_time);
    const auto progress = co_await pass.run(Goal::removed);
    memory->used = clock().now();
    const auto age = clock().now() - ended.at.now;
    const bool removing = progress && progress->state == Progress::State::in_progress;
    ended.next_look =
        clock().after(removing ? Duration::zero() : std::max<Duration>(age / 4, 1min));
    co_return age > (progress && !removing ? ended.lifetime : remembered_for);
  }
};

Engine::Engine(Cloud cloud, EngineOptions options) {
  options.dry_run = options.dry_run || cloud.caller()->context().dry_run;
  Shared shared{.caller = cloud.caller(),
                .options = options,
                .creates = Semaphore(std::max<std::size_t>(options.max_concurrent_creates, 1))};
  impl_ = std::make_shared<Impl>(std::move(cloud), std::move(shared));
}

Task<Progress> Engine::ensure(std::shared_ptr<Driver> driver, Record& record, Save save) const {
  return Impl::run(impl_, Goal::present, std::move(driver), record, std::move(save));
}

Task<Progress> Engine::ensure_removed(std::shared_ptr<Driver> driver, Record& record,
                                      Save save) const {
  return Impl::run(impl_, Goal::removed, std::move(driver), record, std::move(save));
}

Task<Progress> Engine::observe(std::shared_ptr<Driver> driver, Record& record) const {
  return ensure(std::move(driver), record, nullptr);
}

Task<void> Engine::ensure_and_wait(std::shared_ptr<Driver> driver, Record& record, Save save,
                                   WaitOptions options) const {
  return Impl::wait(impl_, Goal::present, std::move(driver), record, std::move(save),
                    std::move(options));
}

Task<void> Engine::remove_and_wait(std::shared_ptr<Driver> driver, Record& record, Save save,
                                   WaitOptions options) const {
  return Impl::wait(impl_, Goal::removed, std::move(driver), record, std::move(save),
                    std::move(options));
}

Task<void> Engine::sweep() const {
  return [](std::shared_ptr<Impl> self) -> Task<void> {
    const auto ended = std::make_shared<std::list<Ended>>();
    self->ended = ended;
    for (;;) {
      DAVIT_CO_CHECK(co_await self->clock().sleep_for(30s));
      for (auto one = ended->begin(); one != ended->end();) {
        bool forget = false;
        if (one->next_look <= self->clock().now()) {
          DAVIT_CO_TRY(forget, co_await self->look_again(*one));
        }
        one = forget ? ended->erase(one) : std::next(one);
      }
    }
  }(impl_);
}

}  // namespace davit::owned
