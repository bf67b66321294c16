#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <string>

#include <davit/core/concurrency.hpp>
#include <davit/core/context.hpp>

namespace davit::testing {

/// Runs tasks from plain test code. `Simulation` does so on virtual time, `RealTimeLoop` against
/// real servers. Declare the loop before whatever uses its context.
class EventLoop {
 public:
  /// A task in the background. Destroying the handle cancels the task and runs the loop until it
  /// has ended, so declare it after whatever the task uses.
  class Background {
   public:
    Background() = default;
    Background(Background&&) noexcept = default;
    Background& operator=(Background&& other) noexcept;
    ~Background();

    void stop();
    /// Empty while the task runs.
    [[nodiscard]] std::optional<Result<void>> result() const;

   private:
    friend EventLoop;
    EventLoop* loop_ = nullptr;
    Job job_;
    std::shared_ptr<std::optional<Result<void>>> result_;
  };

  EventLoop(const EventLoop&) = delete;
  EventLoop& operator=(const EventLoop&) = delete;
  virtual ~EventLoop();

  /// Its logger and metrics record everything, for `logs` and `metrics`.
  [[nodiscard]] const Context& context() const;
  [[nodiscard]] Clock& clock() const { return *context().clock; }
  [[nodiscard]] Duration elapsed() const;
  /// Every record so far, of every level, as text.
  [[nodiscard]] std::string logs() const;
  /// In Prometheus's text format.
  [[nodiscard]] std::string metrics() const;

  /// Runs `task` to its end. One that outlasts the loop's patience, a simulated week or five real
  /// minutes, fails with `Code::deadline_exceeded`.
  template <class T>
  Result<T> run(Task<T> task) {
    std::optional<Result<T>> slot;
    DAVIT_CHECK(finish(davit::detail::store_result(std::move(task), slot)));
    return *std::move(slot);  // NOLINT(bugprone-unchecked-optional-access): set on success
  }

  [[nodiscard]] Background start(Task<void> task);

  /// Runs until `condition` holds, and says whether it did within `limit`. The condition is
  /// called outside the loop, so it may itself call `run`.
  [[nodiscard]] bool run_until(const std::function<bool()>& condition, Duration limit);

 private:
  friend class RealTimeLoop;
  friend class Simulation;
  struct Parts;
  EventLoop(const std::function<std::shared_ptr<Clock>(Executor)>& make_clock,
            std::shared_ptr<Random> random, Duration patience);

  /// Runs every handler that is ready, and says whether there was any.
  bool run_ready();
  /// Blocks for one handler, at most for `limit`.
  void run_next(Duration limit);
  /// Makes some progress, without passing `limit`.
  virtual void step(TimePoint limit) = 0;
  Result<void> finish(Task<void> task);

  std::unique_ptr<Parts> parts_;
};

class RealTimeLoop final : public EventLoop {
 public:
  RealTimeLoop();

 private:
  void step(TimePoint limit) override;
};

}  // namespace davit::testing
