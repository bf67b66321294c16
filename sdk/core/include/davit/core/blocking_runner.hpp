#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <stop_token>
#include <type_traits>
#include <utility>

#include <davit/core/concurrency.hpp>
#include <davit/core/context.hpp>

namespace davit {

/// An event loop on a thread of its own, for code without coroutines. `run` and `call` may be used
/// from any other threads at once. Make, use and destroy what is built on `context()` only inside
/// them, and let every call return before the runner is destroyed.
class BlockingRunner {
 public:
  /// Each is called on the runner's thread only. Null drops the records.
  explicit BlockingRunner(std::shared_ptr<Logger> log = nullptr,
                          std::shared_ptr<Metrics> metrics = nullptr);
  BlockingRunner(const BlockingRunner&) = delete;
  BlockingRunner& operator=(const BlockingRunner&) = delete;
  ~BlockingRunner();

  [[nodiscard]] const Context& context() const;

  /// Calls `start` on the runner's thread, and waits for the `Task` that it gives:
  /// `runner.run([&] { return cloud.find(id); })`. A request to `stop` cancels the task.
  template <class Start>
  [[nodiscard]] typename std::invoke_result_t<Start&>::value_type run(
      Start start, const std::stop_token& stop = {}) {
    std::optional<typename std::invoke_result_t<Start&>::value_type> slot;
    DAVIT_CHECK(wait_for([&] { return detail::store_result(start(), slot); }, stop));
    return *std::move(slot);  // NOLINT(bugprone-unchecked-optional-access): set on success
  }

  /// Calls `action` on the runner's thread, and waits. An exception becomes `Code::internal`.
  [[nodiscard]] Result<void> call(const std::function<Result<void>()>& action);

 private:
  Result<void> wait_for(const std::function<Task<void>()>& start, const std::stop_token& stop);

  struct Impl;
  std::unique_ptr<Impl> impl_;
};

}  // namespace davit
