#include "link.hpp"

#include <algorithm>

namespace davit::simulation {
namespace {

/// How long the replies that a frozen process holds are ahead of its timers.
constexpr Duration head_start = 1ms;

class ProcessClock final : public Clock {
 public:
  ProcessClock(std::shared_ptr<Clock> truth, Duration skew, std::shared_ptr<TimePoint> resumes)
      : truth_(std::move(truth)), skew_(skew), resumes_(std::move(resumes)) {}

  [[nodiscard]] TimePoint now() const override { return truth_->now(); }
  [[nodiscard]] WallTime wall_now() const override { return truth_->wall_now() + skew_; }

  std::unique_ptr<Alarm> call_at(TimePoint when, std::function<void()> action) override {
    auto alarm = std::make_unique<ProcessAlarm>();
    alarm->truth = truth_.get();
    alarm->resumes = resumes_;
    alarm->action = std::move(action);
    alarm->set(when);
    return alarm;
  }

 private:
  struct ProcessAlarm final : Alarm {
    void set(TimePoint when) {
      pending = truth->call_at(when, [this] {
        if (truth->now() < *resumes) return set(*resumes);
        std::exchange(action, nullptr)();
      });
    }

    Clock* truth = nullptr;
    std::shared_ptr<TimePoint> resumes;
    std::function<void()> action;
    std::unique_ptr<Alarm> pending;
  };

  std::shared_ptr<Clock> truth_;
  Duration skew_;
  std::shared_ptr<TimePoint> resumes_;
};

}  // namespace

std::shared_ptr<Link> Link::make(World& world, std::string who, bool fragile) {
  auto link = std::make_shared<Link>(Link{.world = &world, .who = who, .fragile = fragile});
  auto& context = link->context = world.loop.context();
  context.log = world.journal.logger(std::move(who));
  context.metrics = std::make_shared<Metrics>();
  context.write_fence = std::make_shared<WriteFence>();
  if (!fragile) return link;

  Duration skew{};
  if (world.strikes(faults::clock_ahead)) {
    skew = world.between(patience, 5min);
  } else if (world.strikes(faults::clock_skew)) {
    skew = world.between(-2s, 2s);
  }
  world.greatest_skew = std::max(world.greatest_skew, skew);
  context.clock = std::make_shared<ProcessClock>(context.clock, skew, link->timers_resume);
  return link;
}

void Link::risk_freeze() {
  if (!fragile || is_frozen() || !world->strikes(faults::freeze)) return;
  const auto time = world->between(1s, 3 * patience);
  *timers_resume = world->now() + time;
  world->was_frozen = true;
  world->faults_end = std::max(world->faults_end, *timers_resume);
  world->journal.note(who, "is frozen for {}", format_duration(time));
}

Task<void> Link::await_reply(Duration latency) const {
  auto& clock = world->clock();
  if (latency > Duration::zero()) DAVIT_CO_CHECK(co_await clock.sleep_for(latency));
  while (clock.now() < *timers_resume - head_start) {
    DAVIT_CO_CHECK(co_await clock.sleep_until(*timers_resume - head_start));
  }
  co_return ok();
}

}  // namespace davit::simulation
