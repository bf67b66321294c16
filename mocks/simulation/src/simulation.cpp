#include <algorithm>
#include <map>

#include <boost/asio/post.hpp>

#include <davit/testing/simulation.hpp>

namespace davit::testing {
namespace {

class VirtualClock final : public Clock {
 public:
  explicit VirtualClock(Executor executor) : executor_(std::move(executor)) {}

  [[nodiscard]] TimePoint now() const override { return now_; }
  [[nodiscard]] bool is_virtual() const override { return true; }

  [[nodiscard]] WallTime wall_now() const override {
    return std::chrono::sys_days(std::chrono::year(2030) / 1 / 1) + (now_ - start);
  }

  std::unique_ptr<Alarm> call_at(TimePoint when, std::function<void()> action) override {
    const Slot slot(std::max(when, now_), next_number_++);
    schedule_->emplace(slot, std::move(action));
    return std::make_unique<VirtualAlarm>(schedule_, slot);
  }

  /// Moves to the first alarm and posts it. If that is later than `limit`, moves to `limit`.
  bool advance(TimePoint limit) {
    if (schedule_->empty() || schedule_->begin()->first.first > limit) {
      now_ = std::max(now_, limit);
      return false;
    }
    const auto slot = schedule_->begin()->first;
    now_ = slot.first;
    boost::asio::post(executor_, [schedule = schedule_, slot] {
      if (const auto due = schedule->extract(slot)) due.mapped()();
    });
    return true;
  }

 private:
  /// Alarms of one instant ring in the order in which they were set.
  using Slot = std::pair<TimePoint, std::uint64_t>;
  using Schedule = std::map<Slot, std::function<void()>>;

  class VirtualAlarm final : public Alarm {
   public:
    VirtualAlarm(std::shared_ptr<Schedule> schedule, Slot slot)
        : schedule_(std::move(schedule)), slot_(std::move(slot)) {}
    // The action is freed only after the map is whole again: it may own other alarms.
    ~VirtualAlarm() override { std::ignore = schedule_->extract(slot_); }

   private:
    std::shared_ptr<Schedule> schedule_;
    Slot slot_;
  };

  // Not zero, so that a default TimePoint lies in the past as it does on a real clock.
  static constexpr TimePoint start{std::chrono::hours(1)};

  Executor executor_;
  TimePoint now_ = start;
  std::shared_ptr<Schedule> schedule_ = std::make_shared<Schedule>();
  std::uint64_t next_number_ = 0;
};

}  // namespace

Simulation::Simulation(std::uint64_t seed)
    : EventLoop(
          [](Executor executor) { return std::make_shared<VirtualClock>(std::move(executor)); },
          make_seeded_random(seed), std::chrono::weeks(1)) {}

void Simulation::run_for(Duration span) {
  const auto end = clock().after(span);
  do {
    run_ready();
  } while (dynamic_cast<VirtualClock&>(clock()).advance(end));
}

void Simulation::step(TimePoint limit) {
  if (run_ready()) return;
  dynamic_cast<VirtualClock&>(clock()).advance(limit);
  run_ready();
  // No step follows the last instant, so all of its alarms ring now.
  if (clock().now() >= limit) run_due();
}

}  // namespace davit::testing
