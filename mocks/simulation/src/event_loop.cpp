#include <algorithm>
#include <sstream>

#include <boost/asio/executor_work_guard.hpp>
#include <boost/asio/io_context.hpp>

#include <davit/testing/event_loop.hpp>

#include "recorded_metrics.hpp"

namespace davit::testing {

using namespace std::chrono_literals;

struct EventLoop::Parts {
  // Before `io`, because the tasks that it frees may still log.
  std::ostringstream logs;
  boost::asio::io_context io{1};
  boost::asio::executor_work_guard<boost::asio::io_context::executor_type> work{io.get_executor()};
  std::shared_ptr<RecordedMetrics> metrics = std::make_shared<RecordedMetrics>();
  Context context;
  TimePoint start;
  Duration patience{};
};

EventLoop::EventLoop(const std::function<std::shared_ptr<Clock>(Executor)>& make_clock,
                     std::shared_ptr<Random> random, Duration patience)
    : parts_(std::make_unique<Parts>()) {
  const auto clock = make_clock(parts_->io.get_executor());
  parts_->context = {
      .executor = parts_->io.get_executor(),
      .clock = clock,
      .log = make_stream_logger(parts_->logs, clock, LogLevel::trace, LogFormat::text),
      .metrics = parts_->metrics,
      .random = std::move(random)};
  parts_->start = clock->now();
  parts_->patience = patience;
}

// Jobs that were cancelled by their owners' destructors get to unwind.
EventLoop::~EventLoop() { run_ready(); }

const Context& EventLoop::context() const { return parts_->context; }
Duration EventLoop::elapsed() const { return clock().now() - parts_->start; }
std::string EventLoop::logs() const { return parts_->logs.str(); }
std::string EventLoop::metrics() const { return parts_->metrics->render(); }

bool EventLoop::run_ready() { return parts_->io.poll() > 0; }
void EventLoop::run_next(Duration limit) { parts_->io.run_one_for(limit); }

bool EventLoop::run_until(const std::function<bool()>& condition, Duration limit) {
  const auto end = clock().after(limit);
  while (!condition()) {
    if (clock().now() >= end) {
      run_ready();
      return condition();
    }
    step(end);
  }
  return true;
}

EventLoop::Background EventLoop::start(Task<void> task) {
  Background background;
  background.loop_ = this;
  background.result_ = std::make_shared<std::optional<Result<void>>>();
  background.job_ =
      spawn(context().executor, std::move(task),
            [slot = background.result_](Result<void> result) { *slot = std::move(result); });
  return background;
}

Result<void> EventLoop::finish(Task<void> task) {
  const auto background = start(std::move(task));
  std::ignore = run_until([&] { return background.result().has_value(); }, parts_->patience);
  if (auto result = background.result()) return *std::move(result);
  return fail(Code::deadline_exceeded, "the task had not ended after {}",
              format_duration(parts_->patience));
}

EventLoop::Background& EventLoop::Background::operator=(Background&& other) noexcept {
  stop();
  loop_ = other.loop_;
  job_ = std::move(other.job_);
  result_ = std::move(other.result_);
  return *this;
}

EventLoop::Background::~Background() { stop(); }

void EventLoop::Background::stop() {
  if (!job_.running()) return;
  job_.cancel();
  std::ignore = loop_->run_until([this] { return !job_.running(); }, loop_->parts_->patience);
}

std::optional<Result<void>> EventLoop::Background::result() const {
  return result_ ? *result_ : std::nullopt;
}

RealTimeLoop::RealTimeLoop() : EventLoop(make_system_clock, make_system_random(), 5min) {}

void RealTimeLoop::step(TimePoint limit) {
  // The condition may depend on another process, which wakes no handler here.
  constexpr Duration recheck = 50ms;
  run_next(std::min(limit - clock().now(), recheck));
  run_ready();
}

}  // namespace davit::testing
