#include "parking.hpp"

#include <mutex>

#include <boost/asio/execution_context.hpp>
#include <boost/asio/post.hpp>
#include <boost/asio/use_awaitable.hpp>

namespace davit::detail {

namespace asio = boost::asio;

/// The occupied spots of one `io_context`, which several strands may share.
class ParkingLot final : public asio::execution_context::service {
 public:
  using key_type = ParkingLot;

  explicit ParkingLot(asio::execution_context& context) : service(context) {}

  void enter(ParkingSpot& spot) {
    const std::scoped_lock lock(mutex_);
    spots_.push_back(spot);
    spot.lot_ = this;
  }

  std::move_only_function<void()> leave(ParkingSpot& spot) {
    const std::scoped_lock lock(mutex_);
    spots_.erase(spots_.iterator_to(spot));
    spot.lot_ = nullptr;
    return std::exchange(spot.post_task_, nullptr);
  }

 private:
  void shutdown() override {
    while (!spots_.empty()) {
      spots_.front().cancellation_.clear();
      leave(spots_.front());
    }
  }

  std::mutex mutex_;
  boost::intrusive::list<ParkingSpot> spots_;
};

asio::awaitable<void> ParkingSpot::wait() {
  return asio::async_initiate<const asio::use_awaitable_t<>, void()>(
      [](auto task, ParkingSpot* spot) {
        auto& context = asio::query(task.get_executor(), asio::execution::context);
        spot->cancellation_ = task.get_cancellation_slot();
        if (spot->cancellation_.is_connected()) {
          spot->cancellation_.assign([spot](asio::cancellation_type /*kind*/) { spot->wake(); });
        }
        spot->post_task_ = [task = std::move(task)]() mutable { asio::post(std::move(task)); };
        asio::use_service<ParkingLot>(context).enter(*spot);
      },
      asio::use_awaitable, this);
}

void ParkingSpot::wake() {
  if (lot_ != nullptr) lot_->leave (*this)();
}

}  // namespace davit::detail
