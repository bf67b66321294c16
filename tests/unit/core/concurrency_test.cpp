#include <stdexcept>

#include <boost/asio/bind_cancellation_slot.hpp>
#include <boost/asio/co_spawn.hpp>
#include <boost/asio/detached.hpp>
#include <boost/asio/io_context.hpp>

#include <davit/core/concurrency.hpp>
#include <davit/core/rate_limiter.hpp>
#include <davit/core/sync.hpp>
#include <davit/testing/actions.hpp>
#include <davit/testing/matchers.hpp>
#include <davit/testing/simulation.hpp>

namespace davit::testing {
namespace {

using namespace std::chrono_literals;
using ::testing::ElementsAre;

class Concurrency : public ::testing::Test {
 protected:
  Task<int> answer_after(Duration delay) {
    DAVIT_CO_CHECK(co_await sim.clock().sleep_for(delay));
    co_return 42;
  }

  static Task<void> end_at_once() { co_return ok(); }

  Task<void> fail_after(Duration delay) {
    DAVIT_CO_CHECK(co_await sim.clock().sleep_for(delay));
    co_return fail(Code::conflict, "lost");
  }

  Task<void> sleep_and_note_the_end(Duration delay) {
    auto slept = co_await sim.clock().sleep_for(delay);
    ends.push_back(sim.elapsed());
    co_return slept;
  }

  Task<void> fail_when_cancelled() {
    std::ignore = co_await sim.clock().sleep_for(1h);
    co_return fail(Code::unavailable, "cut off");
  }

  Task<void> ignore_errors_for_ever() {
    for (;;) std::ignore = co_await sim.clock().sleep_for(1s);
  }

  Task<void> hold(Semaphore& semaphore, Duration span) {
    DAVIT_CO_TRY(const auto permit, co_await semaphore.acquire());
    co_return co_await sleep_and_note_the_end(span);
  }

  Task<void> pass(RateLimiter& limiter) {
    DAVIT_CO_CHECK(co_await limiter.wait());
    ends.push_back(sim.elapsed());
    co_return ok();
  }

  template <class... Tasks>
  static Task<void> all_of(Tasks... each) {
    std::vector<Task<void>> tasks;
    (tasks.push_back(std::move(each)), ...);
    return run_all(std::move(tasks));
  }

  Simulation sim;
  std::vector<Duration> ends;
};

Task<int> throw_logic_error() {
  throw std::logic_error("broken provider");
  co_return 0;
}

TEST_F(Concurrency, ADeadlineLetsATimelyAnswerThrough) {
  EXPECT_THAT(sim.run(with_deadline(sim.clock(), 5s, answer_after(2s))), IsOkAnd(42));
  EXPECT_EQ(sim.elapsed(), 2s);
}

TEST_F(Concurrency, ADeadlineEndsALateTask) {
  EXPECT_THAT(sim.run(with_deadline(sim.clock(), 5s, answer_after(1h))),
              FailsWith(Code::deadline_exceeded, "5s"));
  EXPECT_EQ(sim.elapsed(), 5s);
}

TEST_F(Concurrency, ADeadlineEndsATaskThatIgnoresErrors) {
  EXPECT_THAT(sim.run(with_deadline(sim.clock(), 5s, ignore_errors_for_ever())),
              FailsWith(Code::deadline_exceeded));
}

TEST_F(Concurrency, AnExceptionBecomesAnError) {
  EXPECT_THAT(sim.run(with_deadline(sim.clock(), 5s, throw_logic_error())),
              FailsWith(Code::internal, "broken provider"));
}

TEST_F(Concurrency, CancellationPassesThroughNestedDeadlines) {
  auto running = sim.start(
      with_deadline(sim.clock(), 1h, with_deadline(sim.clock(), 2h, sleep_and_note_the_end(3h))));
  sim.run_for(1s);
  running.stop();
  EXPECT_THAT(running.result(), ::testing::Optional(FailsWith(Code::cancelled)));
  EXPECT_THAT(ends, ElementsAre(1s));
}

TEST_F(Concurrency, ATaskCancelledBeforeItStartsNeverRuns) {
  sim.start(sleep_and_note_the_end(0s)).stop();
  sim.run_for(1s);
  EXPECT_THAT(ends, ElementsAre());
}

TEST_F(Concurrency, RunAllWaitsForEveryTask) {
  EXPECT_THAT(sim.run(all_of(sleep_and_note_the_end(3s), sleep_and_note_the_end(1s))), IsOk());
  EXPECT_THAT(ends, ElementsAre(1s, 3s));
}

TEST_F(Concurrency, TheFirstErrorCancelsTheOthersAndWaitsForThem) {
  EXPECT_THAT(sim.run(all_of(sleep_and_note_the_end(1h), fail_after(2s))),
              FailsWith(Code::conflict));
  EXPECT_THAT(ends, ElementsAre(2s));
}

TEST_F(Concurrency, RunFirstEndsWithTheWinner) {
  EXPECT_THAT(sim.run(run_first(ignore_errors_for_ever(), sleep_and_note_the_end(2500ms))), IsOk());
  EXPECT_EQ(sim.elapsed(), 2500ms);
}

TEST_F(Concurrency, RunFirstIgnoresHowTheLoserEnds) {
  EXPECT_THAT(sim.run(run_first(sleep_and_note_the_end(1s), fail_when_cancelled())), IsOk());
}

TEST_F(Concurrency, StoppingAnIdleGroupLeavesItsNextRunAlone) {
  TaskGroup group;
  group.stop();
  EXPECT_THAT(sim.run(group.run(fail_after(1s))), FailsWith(Code::conflict));
}

TEST_F(Concurrency, ASemaphoreAdmitsInOrder) {
  Semaphore two(2);
  EXPECT_THAT(sim.run(all_of(hold(two, 5s), hold(two, 1s), hold(two, 1s), hold(two, 1s))), IsOk());
  EXPECT_THAT(ends, ElementsAre(1s, 2s, 3s, 5s));
  EXPECT_EQ(two.in_use(), 0U);
}

TEST_F(Concurrency, APermitHandedToACancelledWaiterPassesOn) {
  Semaphore one(1);
  auto permit = sim.run(one.acquire()).value();
  auto quitter = sim.start(hold(one, 1h));
  const auto stayer = sim.start(hold(one, 1s));
  sim.run_due();
  permit.reset();
  quitter.stop();
  sim.run_for(1min);
  EXPECT_THAT(ends, ElementsAre(1s));
  EXPECT_EQ(one.in_use(), 0U);
}

TEST_F(Concurrency, ARateLimitAllowsItsBurstAndThenPaces) {
  RateLimiter limiter(sim.context().clock, {.per_second = 10, .burst = 2});
  EXPECT_THAT(sim.run(all_of(pass(limiter), pass(limiter), pass(limiter), pass(limiter))), IsOk());
  EXPECT_THAT(ends, ElementsAre(0s, 0s, 100ms, 200ms));
}

TEST_F(Concurrency, APauseHoldsCallersThatAlreadyWait) {
  RateLimiter limiter(sim.context().clock, {.per_second = 1});
  const auto callers = sim.start(all_of(pass(limiter), pass(limiter)));
  sim.run_due();
  limiter.pause_for(30s);
  sim.run_for(1min);
  EXPECT_THAT(ends, ElementsAre(0s, 30s));
}

TEST_F(Concurrency, ATaskThatNeverSuspendsMayWinARace) {
  EXPECT_THAT(sim.run(run_first(end_at_once(), fail_after(1s))), IsOk());
  EXPECT_THAT(sim.run(run_first(fail_after(1s), end_at_once())), IsOk());
}

TEST_F(Concurrency, MockActionsReturnFailAndHang) {
  ::testing::MockFunction<Task<int>(std::string)> call;
  EXPECT_CALL(call, Call)
      .WillOnce(CoReturn(7))
      .WillOnce(CoFail(Code::throttled))
      .WillOnce(CoHang());
  EXPECT_THAT(sim.run(call.Call("a")), IsOkAnd(7));
  EXPECT_THAT(sim.run(call.Call("b")), FailsWith(Code::throttled));
  EXPECT_THAT(sim.run(call.Call("c")), FailsWith(Code::deadline_exceeded));
}

Task<void> hold_and_wait(Semaphore& section, Signal never, std::shared_ptr<int> held) {
  DAVIT_CO_TRY(const auto permit, co_await section.acquire());
  ++*held;
  co_return co_await never.wait();
}

TEST(RealTime, WaitingTasksAreFreedWithTheirLoop) {
  const auto held = std::make_shared<int>(0);
  Semaphore section(1);
  const Signal never;
  Job job;
  {
    boost::asio::io_context io;
    job = spawn(io.get_executor(), run_first(hold_and_wait(section, never, held),
                                             hold_and_wait(section, never, held)));
    io.poll();
    EXPECT_EQ(*held, 1);
    EXPECT_EQ(held.use_count(), 3);
  }
  EXPECT_EQ(held.use_count(), 1);
  EXPECT_EQ(section.in_use(), 0);
  EXPECT_FALSE(job.running());
  never.notify_all();
}

TEST(RealTime, AWaitingTaskMayOutliveItsCancellationSignal) {
  const auto held = std::make_shared<int>(0);
  Semaphore section(1);
  {
    boost::asio::io_context io;
    boost::asio::cancellation_signal cancellation;
    boost::asio::co_spawn(
        io, hold_and_wait(section, Signal(), held),
        boost::asio::bind_cancellation_slot(cancellation.slot(), boost::asio::detached));
    io.poll();
    EXPECT_EQ(*held, 1);
  }
  EXPECT_EQ(held.use_count(), 1);
}

TEST(RealTime, ADeadlineEndsALateTask) {
  RealTimeLoop loop;
  const Signal never;
  EXPECT_THAT(loop.run(with_deadline(loop.clock(), 0s, never.wait())),
              FailsWith(Code::deadline_exceeded));
}

}  // namespace
}  // namespace davit::testing
