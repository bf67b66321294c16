#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <utility>
#include <vector>

#include <davit/core/clock.hpp>
#include <davit/core/task.hpp>

namespace davit {

namespace detail {

struct JobState;

Task<void> limit_time(Clock& clock, Duration limit, Task<void> task);

template <class T>
Task<void> store_result(Task<T> task, std::optional<Result<T>>& slot) {
  auto result = co_await std::move(task);
  slot.emplace(std::move(result));
  if (!*slot) co_return fail(slot->error());
  co_return ok();
}

}  // namespace detail

/// For a caller that wants only to know whether `task` succeeds.
template <class T>
Task<void> without_value(Task<T> task) {
  DAVIT_CO_CHECK(co_await std::move(task));
  co_return ok();
}

/// A task running in the background. Destroying the handle cancels the task but cannot wait for
/// it, so the task must own what it uses. Prefer `run_all` and `run_first`, which do wait.
class Job {
 public:
  Job() = default;
  Job(Job&& other) noexcept = default;
  Job& operator=(Job&& other) noexcept;
  ~Job();

  void cancel();
  /// Lets the task run on without a handle.
  void detach();
  [[nodiscard]] bool running() const;

 private:
  friend Job spawn(const Executor&, Task<void>, std::function<void(Result<void>)>);

  std::shared_ptr<detail::JobState> state_;
};

/// Starts `task` after the caller next yields. `on_done` gets its result, with an exception
/// turned into an error.
[[nodiscard]] Job spawn(const Executor& executor, Task<void> task,
                        std::function<void(Result<void>)> on_done = nullptr);

/// A changing set of tasks that end before `run` does, so they may borrow from its caller.
class TaskGroup {
 public:
  TaskGroup();
  TaskGroup(const TaskGroup&) = delete;
  TaskGroup& operator=(const TaskGroup&) = delete;

  /// Runs `body` as the first member, and waits for every member. The first error cancels the
  /// others and is the result. Cancelling `run` cancels them all.
  Task<void> run(Task<void> body);
  /// Adds a member. Call it only from a member.
  void add(Task<void> task);
  /// Cancels every member. Their `Code::cancelled` does not count as an error.
  void stop();

 private:
  struct State;
  std::shared_ptr<State> state_;
};

/// Runs the tasks side by side until all have ended. The first error cancels the others.
Task<void> run_all(std::vector<Task<void>> tasks);

/// Runs both until one ends, cancels the other, waits for it, and gives the first one's result.
Task<void> run_first(Task<void> one, Task<void> other);

/// Cancels `task` after `limit`, waits for it, and fails with `Code::deadline_exceeded` unless it
/// has succeeded all the same. An exception from `task` becomes `Code::internal`.
template <class T>
Task<T> with_deadline(Clock& clock, Duration limit, Task<T> task) {
  std::optional<Result<T>> slot;
  const auto ended =
      co_await detail::limit_time(clock, limit, detail::store_result(std::move(task), slot));
  // A result that arrived while we were giving up still counts: its effect has happened.
  if (slot && *slot) co_return *std::move(slot);
  co_return ended ? fail(Code::cancelled, "cancelled") : fail(ended.error());
}

}  // namespace davit
