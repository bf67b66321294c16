#include "pass.hpp"

#include <algorithm>

namespace davit::owned {
namespace {

using namespace std::chrono_literals;

/// A process that was frozen wakes before its timers fire, and would send what it was about to.
Task<Step::Reply> send_before(const Context& context, TimePoint deadline, const Step& step) {
  const auto fence = context.write_fence->add_deadline(deadline);
  co_return co_await step.send();
}

}  // namespace

Times times_of(const ProviderCaller& caller, const EngineOptions& options,
               std::optional<TimePoint> asked) {
  const auto& clock = *caller.context().clock;
  return {.asked = asked.value_or(clock.now()),
          .now = clock.now(),
          .wall_now = json::storable(clock.wall_now()),
          .settle_time = caller.settle_time(),
          .poll_period = options.poll_period,
          .missing_period = options.missing_period};
}

Task<Progress> Pass::run(Goal goal) {
  auto task = goal == Goal::present ? ensure() : ensure_removed();
  DAVIT_CO_TRY(auto progress, co_await std::move(task));
  for (const auto& part : facts_.spared) {
    if (!memory_->reported_as_spared.insert(part.id).second) continue;
    context().log->warning(
        "sparing a resource that bears an owner mark and is not known to be ours",
        {{"kind", part.kind}, {"id", part.id}, {"name", part.name}});
  }
  progress.spared = facts_.spared;
  const bool unsure = progress.done() && goal == Goal::present && save_ &&
                      may_have_duplicates(memory_->record, memory_->timers, facts_, times_);
  progress.retry_after =
      time_to_retry(progress, goal, unsure, memory_->record, memory_->timers, shared_->times());
  if (progress.done() && removal_is_due_ && !unsure) progress.retry_after = times_.missing_period;
  co_return progress;
}

Task<Progress> Pass::ensure() {
  auto& record = memory_->record;
  if (!save_ && record.parts.empty() && !record.recovered && memory_->found_nothing &&
      context().clock->now() - *memory_->found_nothing < 5min) {
    co_return Progress{.message = "nothing has been made"};  // Only a restore can hide something.
  }
  // Of many new resources, only those whose turn it is are searched for.
  if (save_ && record.parts.empty()) {
    DAVIT_CO_TRY(const auto queued, co_await take_turn());
    if (queued) co_return *queued;
  }
  DAVIT_CO_CHECK(co_await observe(Goal::present));
  if (auto duplicates = duplicates_to_remove(record, facts_); save_ && !duplicates.empty()) {
    context().log->warning("destroying a duplicate",
                           {{"kind", duplicates.front().kind}, {"id", duplicates.front().id}});
    DAVIT_CO_CHECK(co_await remove(std::move(duplicates)));
  }
  if (auto unwanted = unwanted_to_remove(record, facts_, *driver_); !unwanted.empty()) {
    DAVIT_CO_TRY(const auto refusal, co_await remove(std::move(unwanted)));
    if (refusal && refusal->state == Progress::State::dry_run) co_return *refusal;
    removal_is_due_ = refusal.has_value();  // A part in use holds up nothing else.
  }
  auto& timers = memory_->timers;
  if (auto obstacle =
          obstacle_to_ensure(record, timers, facts_, driver_->replaces_lost(), times_)) {
    co_return *std::move(obstacle);
  }
  DAVIT_CO_TRY(auto next, driver_->next(record));
  if (const auto* step = std::get_if<Step>(&next)) {
    DAVIT_CO_TRY(auto obstacle, obstacle_to_step(record, timers, facts_, *step, times_));
    if (!obstacle) obstacle = hold_back(step->description);
    if (!obstacle && !step->makes.empty()) {
      DAVIT_CO_TRY(obstacle, co_await take_turn());
    }
    if (obstacle) co_return *std::move(obstacle);
    const auto reply = co_await send(*step);
    if (!reply) co_return fail(reply.error().within(step->description));
    if (const auto* pending = std::get_if<Pending>(&*reply)) {
      co_return Progress{.message = pending->reason};
    }
    DAVIT_CO_TRY(next, driver_->next(record));
  }
  // Each step follows an observation of its own.
  if (const auto* step = std::get_if<Step>(&next)) {
    co_return Progress{.message = "about to " + step->description, .retry_after = 100ms};
  }
  co_return std::get<Progress>(std::move(next));
}

Task<Progress> Pass::ensure_removed() {
  constexpr Duration patience = 5min;
  std::optional<Progress> delayed;
  for (std::set<std::string> asked; !delayed;) {
    DAVIT_CO_CHECK(co_await observe(Goal::removed));
    auto plan = decide_removal(memory_->record, memory_->timers, facts_, times_);
    if (auto* progress = std::get_if<Progress>(&plan)) {
      memory_->delay = {};
      co_return std::move(*progress);
    }
    auto& parts = std::get<std::vector<Part>>(plan);
    delayed = {.message = fmt::format("{} {} is being deleted", parts[0].kind, parts[0].id)};
    std::erase_if(parts, [](const Part& part) { return part.deleting; });
    if (parts.empty() || !asked.insert(parts[0].kind).second) break;
    DAVIT_CO_TRY(delayed, co_await remove(std::move(parts)));
  }
  auto progress = delayed.value_or(Progress());
  auto& [reason, since] = memory_->delay;
  if (std::exchange(reason, progress.message) != progress.message) since = times_.now;
  if (times_.now - since < patience || progress.state == Progress::State::dry_run)
    co_return progress;
  co_return fail(Error{
      .code = Code::failed_precondition,
      .message = fmt::format("no progress for over {}: {}", format_duration(patience), reason),
      .retry_after = shared_->options.poll_period});
}

Task<void> Pass::observe(Goal goal) {
  auto& record = memory_->record;
  const auto asked = context().clock->now();
  const auto depth = depth_for(record, memory_->timers, goal, *driver_, shared_->times(asked));
  DAVIT_CO_TRY(const auto scope,
               co_await davit::detail::current_scope(shared_->caller, record.scope));
  auto scoped = record;
  scoped.scope = scope;
  DAVIT_CO_TRY(auto seen, co_await driver_->observe(std::move(scoped), depth));
  // The credentials may have been swapped meanwhile.
  DAVIT_CO_CHECK(co_await davit::detail::require_scope(shared_->caller, scope));
  std::erase_if(seen.parts, [&](const Part& part) {
    return part.created > horizon_ && entry_with_id(record, part.id) == nullptr;
  });
  times_ = shared_->times(asked);
  if (depth != Depth::lookup) memory_->searched = true;
  memory_->found_nothing = !save_ && seen.parts.empty() ? std::optional(asked) : std::nullopt;
  if (!seen.parts.empty() || (save_ && goal == Goal::present)) record.scope = scope;
  facts_ = note_observation(record, memory_->timers, *driver_, std::move(seen), depth, times_);
  co_return ok();
}

Task<std::optional<Progress>> Pass::take_turn() {
  if (turn_) co_return std::nullopt;
  auto turn = co_await with_deadline(*context().clock, 30s, shared_->creates.acquire());
  if (turn || turn.error().code != Code::deadline_exceeded) {
    DAVIT_CO_TRY(turn_, std::move(turn));
    co_return std::nullopt;
  }
  const std::string words = "waiting for other creates to end";
  if (shared_->last_outage.empty()) co_return Progress{.message = words};
  co_return fail(Code::unreachable, "{}; the last one failed: {}", words, shared_->last_outage);
}

// Another process waits the settle time from when it reads the attempt. So the call begins within
// an eighth of that, and sends nothing after three quarters.
Task<Step::Reply> Pass::send(const Step& step) {
  auto& record = memory_->record;
  const auto before = record;
  Times stored;
  bool sent = false;
  std::optional<Result<Step::Reply>> reply;
  // NOLINTNEXTLINE(cppcoreguidelines-avoid-capturing-lambda-coroutines): awaited below
  const std::function<Task<void>()> announce = [&]() -> Task<void> {
    stored = shared_->times();
    record = before_step(before, memory_->timers, facts_, step, stored);
    DAVIT_CO_CHECK(co_await save());
    if (context().clock->now() - stored.now <= stored.settle_time / 8) co_return ok();
    co_return fail(Code::unreachable, "not sent, since the record took too long to save");
  };
  const std::function<Task<void>()> attempt = [&] {
    sent = true;
    // What an exception or a deadline leaves.
    reply = fail(Code::internal, "no reply");
    return davit::detail::store_result(
        send_before(context(), stored.now + stored.settle_time / 4 * 3, step), reply);
  };
  const auto result =
      co_await shared_->caller->repeat(step.operation, CallKind::creating, attempt, announce);
  // Only the last reply tells the outcome, since earlier tries had no effect and a save has none.
  record = sent && reply
               ? after_step(record, before, memory_->timers, step, *reply, shared_->times())
               : before;
  if (sent) {
    shared_->last_outage =
        !result && is_transient(result.error().code) ? result.error().message : "";
  }
  DAVIT_CO_CHECK(result);
  co_return reply.value_or(fail(Code::internal, "no reply"));
}

Task<std::optional<Progress>> Pass::remove(std::vector<Part> parts) {
  auto& record = memory_->record;
  auto refusal = hold_back(fmt::format("delete {} {}", parts[0].kind, parts[0].id));
  if (refusal) co_return refusal;
  DAVIT_CO_CHECK(co_await save());
  for (const auto& part : parts) {
    const auto accepted =
        co_await driver_->remove(part, record.mark, record.scope.value_or(Scope()));
    if (!accepted && accepted.error().code != Code::failed_precondition) {
      co_return fail(accepted.error().within(fmt::format("delete {} '{}'", part.kind, part.id)));
    }
    // To credentials that were swapped meanwhile, anything is gone already.
    DAVIT_CO_CHECK(co_await davit::detail::require_scope(shared_->caller, record.scope));
    if (!accepted) refusal = Progress{.message = accepted.error().message};
    if (!accepted.value_or(false)) continue;
    note_removed(record, facts_, part.id);
    memory_->timers.deleted.insert(part.id);
  }
  co_return refusal;
}

Task<void> Pass::save() {
  save_failed_ = true;
  DAVIT_CO_CHECK(co_await save_(memory_->record));
  save_failed_ = false;
  memory_->stored = memory_->record;
  co_return ok();
}

Task<void> Pass::save_result() {
  if (!save_ || save_failed_ || shared_->options.dry_run || memory_->record == memory_->stored) {
    co_return ok();
  }
  co_return co_await save();
}

std::optional<Progress> Pass::hold_back(std::string_view change) const {
  if (!save_) return Progress{.message = fmt::format("the next step is to {}", change)};
  if (!shared_->options.dry_run) return std::nullopt;
  Progress progress{.state = Progress::State::dry_run,
                    .message = fmt::format("dry run: would {}", change)};
  context().log->info(progress.message, {{"owner", memory_->record.mark.owner}});
  return progress;
}

}  // namespace davit::owned
