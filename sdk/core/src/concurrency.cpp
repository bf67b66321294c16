#include <cstdint>
#include <exception>
#include <map>

#include <boost/asio/cancellation_signal.hpp>
#include <boost/asio/co_spawn.hpp>
#include <boost/asio/post.hpp>

#include <davit/core/concurrency.hpp>
#include <davit/core/detail/exception.hpp>

#include "parking.hpp"

namespace davit {

namespace asio = boost::asio;

struct detail::JobState {
  asio::cancellation_signal cancellation;
  bool started = false;
  bool cancelled = false;
  bool finished = false;
};

namespace {

Result<void> result_of_throw(const std::exception_ptr& exception, bool cancelled) {
  if (cancelled) return fail(Code::cancelled, "cancelled");
  return fail(detail::error_from(exception));
}

/// Unlike `bind_cancellation_slot`, this names no executor. Asio then cancels at once, where it
/// would otherwise post a pointer that may dangle by the time it is used.
struct JobCompletion {
  using cancellation_slot_type = asio::cancellation_slot;
  [[nodiscard]] cancellation_slot_type get_cancellation_slot() const noexcept {
    return job->cancellation.slot();
  }

  void operator()(const std::exception_ptr& exception, Result<void> result) const {
    job->finished = true;
    if (on_done)
      on_done(exception ? result_of_throw(exception, job->cancelled) : std::move(result));
  }

  std::shared_ptr<detail::JobState> job;
  std::function<void(Result<void>)> on_done;
};

/// Asio awaits once more after a task that never suspended. Had the task cancelled itself, that
/// would throw out of `io_context::run`.
Task<void> end_quietly(Task<void> task, const detail::JobState& job) {
  Result<void> result;
  try {
    result = co_await std::move(task);
  } catch (...) {
    result = result_of_throw(std::current_exception(), job.cancelled);
  }
  co_await asio::this_coro::throw_if_cancelled(false);
  co_return result;
}

Task<void> add_each(TaskGroup& group, std::vector<Task<void>> tasks) {
  for (auto& task : tasks) group.add(std::move(task));
  co_return ok();
}

Task<void> then_stop(TaskGroup& group, Task<void> task, bool& won) {
  auto result = co_await std::move(task);
  if (won) co_return ok();
  if (!result) co_return result;
  won = true;
  group.stop();
  co_return ok();
}

Task<void> race(TaskGroup& group, Task<void> one, Task<void> other, bool& won) {
  group.add(then_stop(group, std::move(other), won));
  co_return co_await then_stop(group, std::move(one), won);
}

}  // namespace

Job& Job::operator=(Job&& other) noexcept {
  if (this != &other) {
    cancel();
    state_ = std::move(other.state_);
  }
  return *this;
}

Job::~Job() { cancel(); }

void Job::cancel() {
  if (!running() || std::exchange(state_->cancelled, true)) return;
  if (state_->started) state_->cancellation.emit(asio::cancellation_type::terminal);
}

void Job::detach() { state_.reset(); }

bool Job::running() const { return state_ && !state_->finished; }

Job spawn(const Executor& executor, Task<void> task, std::function<void(Result<void>)> on_done) {
  Job job;
  auto state = job.state_ = std::make_shared<detail::JobState>();
  // An `io_context` that is destroyed drops the handler uncalled. That ends the job too, and a
  // later `cancel` must not reach into the freed task.
  const std::shared_ptr<detail::JobState> alive(
      state.get(), [state](detail::JobState* /*same_state*/) { state->finished = true; });

  asio::post(executor, [executor, task = std::move(task),
                        finish = JobCompletion{alive, std::move(on_done)}]() mutable {
    if (finish.job->cancelled) {
      finish(nullptr, fail(Code::cancelled, "cancelled"));
      return;
    }
    finish.job->started = true;
    auto whole = end_quietly(std::move(task), *finish.job);
    asio::co_spawn(executor, std::move(whole), std::move(finish));
  });
  return job;
}

struct TaskGroup::State {
  /// Both are set while `run` is in progress.
  detail::ParkingSpot* all_ended = nullptr;
  const Executor* executor = nullptr;
  std::map<std::uint64_t, Job> members;
  std::uint64_t next_member = 0;
  bool stopping = false;
  Result<void> result;

  void stop() {
    stopping = true;
    for (auto& [number, member] : members) member.cancel();
  }

  void end_member(std::uint64_t number, Result<void> outcome) {
    members.erase(number);
    if (!outcome && result && !(stopping && outcome.error().code == Code::cancelled)) {
      result = std::move(outcome);
      stop();
    }
    if (members.empty() && all_ended != nullptr) all_ended->wake();
  }
};

TaskGroup::TaskGroup() : state_(std::make_shared<State>()) {}

Task<void> TaskGroup::run(Task<void> body) {
  const auto executor = co_await asio::this_coro::executor;
  const auto cancellation = co_await asio::this_coro::cancellation_state;
  const bool throws_if_cancelled = co_await asio::this_coro::throw_if_cancelled();
  // Members borrow from our caller, so we wait for them even when cancelled.
  co_await asio::this_coro::throw_if_cancelled(false);

  detail::ParkingSpot all_ended;
  state_->all_ended = &all_ended;
  state_->executor = &executor;
  add(std::move(body));
  bool cancelled = false;
  while (!state_->members.empty()) {
    co_await all_ended.wait();
    cancelled = cancellation.cancelled() != asio::cancellation_type::none;
    if (cancelled) stop();
  }
  auto result = std::move(state_->result);
  *state_ = State();

  co_await asio::this_coro::throw_if_cancelled(throws_if_cancelled);
  if (cancelled && result) co_return fail(Code::cancelled, "cancelled");
  co_return result;
}

void TaskGroup::add(Task<void> task) {
  if (state_->stopping || state_->all_ended == nullptr) return;
  const auto number = state_->next_member++;
  auto on_done = [group = std::weak_ptr(state_), number](Result<void> outcome) {
    if (const auto state = group.lock()) state->end_member(number, std::move(outcome));
  };
  state_->members.emplace(number, spawn(*state_->executor, std::move(task), std::move(on_done)));
}

void TaskGroup::stop() {
  if (state_->all_ended != nullptr) state_->stop();
}

Task<void> run_all(std::vector<Task<void>> tasks) {
  TaskGroup group;
  co_return co_await group.run(add_each(group, std::move(tasks)));
}

Task<void> run_first(Task<void> one, Task<void> other) {
  TaskGroup group;
  bool won = false;
  co_return co_await group.run(race(group, std::move(one), std::move(other), won));
}

Task<void> detail::limit_time(Clock& clock, Duration limit, Task<void> task) {
  TaskGroup group;
  bool expired = false;
  const auto alarm = clock.call_at(clock.after(limit), [&] {
    expired = true;
    group.stop();
  });
  auto result = co_await group.run(std::move(task));
  if (expired) co_return fail(Code::deadline_exceeded, "no answer in {}", format_duration(limit));
  co_return result;
}

}  // namespace davit
