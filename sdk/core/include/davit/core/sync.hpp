#pragma once

#include <cstddef>
#include <memory>

#include <davit/core/task.hpp>

namespace davit {

namespace detail {
class WaitList;
struct SemaphoreState;
}  // namespace detail

/// A condition variable for the tasks of one executor. It keeps no notification, so wait in a
/// loop over the condition. Copies share their waiters.
class Signal {
 public:
  Signal();

  /// Fails only with `Code::cancelled`.
  [[nodiscard]] Task<void> wait() const;
  void notify_all() const;

 private:
  std::shared_ptr<detail::WaitList> waiters_;
};

/// Bounds how many tasks are inside a section, and admits them in order of arrival. Copies share
/// their permits.
class Semaphore {
 public:
  /// Leaves the section when its last copy is destroyed. It may outlive the semaphore.
  using Permit = std::shared_ptr<const void>;

  explicit Semaphore(std::size_t permits);

  /// Fails only with `Code::cancelled`.
  [[nodiscard]] Task<Permit> acquire();
  [[nodiscard]] std::size_t in_use() const;

 private:
  std::shared_ptr<detail::SemaphoreState> state_;
};

}  // namespace davit
