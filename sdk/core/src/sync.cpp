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

  /// `T` is `Semaphore::Permit`, or `void` for one who needs none.
  template <class T>
  static Task<T> park(std::shared_ptr<WaitList> list) {
    Waiter waiter;
    list->waiters_.push_back(waiter);
    co_await waiter.spot.wait();
    const auto cancellation = co_await asio::this_coro::cancellation_state;
    if (cancellation.cancelled() != asio::cancellation_type::none) {
      co_return fail(Code::cancelled, "cancelled");
    }
    if constexpr (std::is_void_v<T>) {
      co_return ok();
    } else {
      co_return std::move(waiter.permit);
    }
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
  std::shared_ptr<WaitList> waiters = std::make_shared<WaitList>();
};

}  // namespace detail

namespace {

Semaphore::Permit issue_permit(const std::shared_ptr<detail::SemaphoreState>& state) {
  return {state.get(), [state](const void* /*same_state*/) {
            if (state->waiters->empty()) {
              --state->in_use;
            } else {
              state->waiters->wake_first(issue_permit(state));
            }
          }};
}

Task<Semaphore::Permit> acquire_from(std::shared_ptr<detail::SemaphoreState> state) {
  if (state->in_use >= state->permits)
    co_return co_await detail::WaitList::park<Semaphore::Permit>(state->waiters);
  ++state->in_use;
  co_return issue_permit(state);
}

}  // namespace

Signal::Signal() : waiters_(std::make_shared<detail::WaitList>()) {}

Task<void> Signal::wait() const { return detail::WaitList::park<void>(waiters_); }

void Signal::notify_all() const {
  while (!waiters_->empty()) waiters_->wake_first(nullptr);
}

Semaphore::Semaphore(std::size_t permits) : state_(std::make_shared<detail::SemaphoreState>()) {
  state_->permits = permits;
}

Task<Semaphore::Permit> Semaphore::acquire() { return acquire_from(state_); }

std::size_t Semaphore::in_use() const { return state_->in_use; }

}  // namespace davit
