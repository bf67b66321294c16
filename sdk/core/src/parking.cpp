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
    while (!spots_.empty()) leave(spots_.front());
  }

  std::mutex mutex_;
  boost::intrusive::list<ParkingSpot> spots_;
};

class ParkingSpot::Canceller {
 public:
  explicit Canceller(ParkingSpot* spot) : spot_(spot) {}
  Canceller(const Canceller&) = delete;
  Canceller& operator=(const Canceller&) = delete;
  ~Canceller() { spot_->cancellation_ = {}; }

  void operator()(asio::cancellation_type /*kind*/) const { spot_->wake(); }

 private:
  ParkingSpot* spot_;
};

ParkingSpot::~ParkingSpot() { asio::cancellation_slot(cancellation_).clear(); }

asio::awaitable<void> ParkingSpot::wait() {
  return asio::async_initiate<const asio::use_awaitable_t<>, void()>(
      [](auto task, ParkingSpot* spot) {
        auto& context = asio::query(task.get_executor(), asio::execution::context);
        if (auto slot = task.get_cancellation_slot(); slot.is_connected()) {
          slot.template emplace<Canceller>(spot);
          spot->cancellation_ = slot;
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
