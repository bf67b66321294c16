#include <boost/asio/this_coro.hpp>
#include <boost/intrusive/list.hpp>

#include <davit/core/sync.hpp>

#include "parking.hpp"

namespace davit {
namespace detail {

namespace asio = boost::asio;
namespace intrusive = boost::intrusive;

/// Tasks that wait, in order of arrival.
class WaitList {
 public:
  struct Waiter : intrusive::list_base_hook<intrusive::link_mode<intrusive::auto_unlink>> {
    ParkingSpot spot;
    /// Handed over on waking, and released with the waiter if that was cancelled meanwhile.
    Semaphore::Permit permit;
  };

  /// Ends when `waiter` is woken or its task is cancelled.
  asio::awaitable<void> park(Waiter& waiter) {
    waiters_.push_back(waiter);
    return waiter.spot.wait();
  }

  [[nodiscard]] bool empty() const { return waiters_.empty(); }

  void wake_first(Semaphore::Permit permit) {
    auto& waiter = waiters_.front();
    waiters_.pop_front();
    waiter.permit = std::move(permit);
    waiter.spot.wake();
  }

 private:
  intrusive::list<Waiter, intrusive::constant_time_size<false>> waiters_;
};

struct SemaphoreState {
  std::size_t permits = 0;
  std::size_t in_use = 0;
  WaitList waiters;
};

}  // namespace detail

namespace {

Result<void> check_not_cancelled(const boost::asio::cancellation_state& cancellation) {
  if (cancellation.cancelled() == boost::asio::cancellation_type::none) return ok();
  return fail(Code::cancelled, "cancelled");
}

Semaphore::Permit issue_permit(const std::shared_ptr<detail::SemaphoreState>& state) {
  return {state.get(), [state](const void* /*same_state*/) {
            if (state->waiters.empty()) {
              --state->in_use;
            } else {
              state->waiters.wake_first(issue_permit(state));
            }
          }};
}

// Thousands of tasks may wait in these two, so neither calls another coroutine.

Task<Semaphore::Permit> acquire_from(std::shared_ptr<detail::SemaphoreState> state) {
  if (state->in_use < state->permits) {
    ++state->in_use;
    co_return issue_permit(state);
  }
  detail::WaitList::Waiter waiter;
  co_await state->waiters.park(waiter);
  DAVIT_CO_CHECK(check_not_cancelled(co_await boost::asio::this_coro::cancellation_state));
  co_return std::move(waiter.permit);
}

Task<void> wait_in(std::shared_ptr<detail::WaitList> list) {
  detail::WaitList::Waiter waiter;
  co_await list->park(waiter);
  co_return check_not_cancelled(co_await boost::asio::this_coro::cancellation_state);
}

}  // namespace

Signal::Signal() : waiters_(std::make_shared<detail::WaitList>()) {}

Task<void> Signal::wait() const { return wait_in(waiters_); }

void Signal::notify_all() const {
  while (!waiters_->empty()) waiters_->wake_first(nullptr);
}

Semaphore::Semaphore(std::size_t permits) : state_(std::make_shared<detail::SemaphoreState>()) {
  state_->permits = permits;
}

Task<Semaphore::Permit> Semaphore::acquire() { return acquire_from(state_); }

std::size_t Semaphore::in_use() const { return state_->in_use; }

}  // namespace davit
