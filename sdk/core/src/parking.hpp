#pragma once

#include <functional>

#include <boost/asio/cancellation_signal.hpp>
#include <boost/intrusive/list.hpp>

#include <davit/core/task.hpp>

namespace davit::detail {

class ParkingLot;

/// Where one task waits to be woken. A timer that never expires would do, but it costs a system
/// call on each turn of the event loop.
class ParkingSpot : public boost::intrusive::list_base_hook<> {
 public:
  ParkingSpot() = default;
  ParkingSpot(const ParkingSpot&) = delete;
  ParkingSpot& operator=(const ParkingSpot&) = delete;
  ~ParkingSpot();

  /// Ends after `wake`, or when the task is cancelled. A task that is still waiting when its
  /// `io_context` goes is freed with it.
  boost::asio::awaitable<void> wait();
  /// Does nothing unless a task is waiting. That task goes on after the caller next yields.
  void wake();

 private:
  friend class ParkingLot;
  class Canceller;

  ParkingLot* lot_ = nullptr;
  /// Connected only while it holds our `Canceller`: either may be destroyed first.
  boost::asio::cancellation_slot cancellation_;
  /// Owns the waiting task, which usually owns this spot.
  std::move_only_function<void()> post_task_;
};

}  // namespace davit::detail
