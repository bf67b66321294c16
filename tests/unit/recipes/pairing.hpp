#pragma once

#include <chrono>
#include <functional>
#include <optional>
#include <stop_token>
#include <string>
#include <vector>

#include <davit/cloud/cloud.hpp>
#include <davit/http/transport.hpp>
#include <davit/testing/simulation.hpp>

// Runs a story once for every pairing of a crash and a fault, each at any outside call.
namespace davit::testing::pairing {

enum class Effect { read, change, save };

enum class Mishap {
  crash_before,
  crash_after,
  /// No effect, and an error that ends the program.
  refusal,
  /// No effect, and an error that does not say so.
  lost_request,
  lost_reply,
  /// The call fails, and has its effect when the settle time is nearly over.
  late_effect,
  /// The call has its effect twice.
  resend,
  hang,
  throttle,
  not_found_once,
  /// These three begin with the call, and last for most of the settle time.
  not_found_for_long,
  lists_empty_for_long,
  /// Whatever is made from now on takes that long to show.
  lag,
};

struct PlannedMishap {
  Mishap what = Mishap::crash_before;
  /// Counts the outside calls of all processes, from 0.
  std::size_t call = 0;
};

struct OutsideCall {
  Effect effect = Effect::read;
  std::string name;
};

/// Short waits have fewer polls, each of which is a place for a mishap.
inline constexpr CloudOptions quick_options{.request_timeout = std::chrono::seconds(5),
                                            .settle_time = std::chrono::seconds(10)};

/// One run of a story: its time, its plan, and the calls so far.
class Run {
 public:
  Run(std::vector<PlannedMishap> plan, CloudOptions options);

  Simulation sim;
  /// The simulation's, with no logs or metrics, which would take most of the time.
  Context context;
  CloudOptions options;
  /// Set by the cloud, to begin a fault that is a state of the cloud, or with false to end it.
  std::function<void(Mishap, bool)> switch_fault;

  [[nodiscard]] Duration long_time() const { return options.settle_time * 9 / 10; }
  [[nodiscard]] const std::vector<OutsideCall>& calls() const { return calls_; }

  /// A crash requests the stop, and from then on that process reaches nothing.
  std::stop_token start_process();
  /// Later calls meet no mishap, and are not counted.
  void end_mishaps() { counting_ = false; }

  /// Makes a call of the process, and lets befall it what is planned.
  template <class T>
  Task<T> pass(std::stop_token process, OutsideCall call, std::function<Task<T>()> send) {
    std::optional<Result<T>> reply;
    const auto error = co_await strike(
        std::move(process), std::move(call),
        [&] { return davit::detail::store_result(send(), reply); },
        [send] { return drop_reply(send); });
    if (reply && !*reply) co_return *std::move(reply);
    DAVIT_CO_CHECK(error);
    co_return std::move(reply).value_or(fail(Code::internal, "no reply"));
  }

  /// The same for a save that blocks.
  Result<void> save(const std::function<void()>& write);

  /// Passes on the requests of the process. With `only_saves`, only those that write.
  std::shared_ptr<http::Transport> wrap(std::stop_token process,
                                        std::shared_ptr<http::Transport> inner, bool only_saves);

 private:
  template <class T>
  static Task<void> drop_reply(std::function<Task<T>()> send) {
    std::ignore = co_await send();
    co_return ok();
  }

  /// The crash and the fault for the next call.
  std::pair<std::optional<Mishap>, std::optional<Mishap>> count(OutsideCall call);
  Task<void> strike(std::stop_token process, OutsideCall call, std::function<Task<void>()> send,
                    std::function<Task<void>()> send_unheard);
  Task<void> suffer(std::optional<Mishap> fault, const std::function<Task<void>()>& send,
                    const std::function<Task<void>()>& send_unheard);
  Task<void> land_late(std::function<Task<void>()> send);

  std::vector<PlannedMishap> plan_;
  std::vector<OutsideCall> calls_;
  bool counting_ = true;
  std::stop_source process_;
  std::unique_ptr<Alarm> end_of_fault_;
  Job late_call_;
};

/// It gives what went wrong, or nothing.
using Story = std::function<std::string(Run&)>;

/// Fails the test for each plan that the story does not survive, and gives the number of runs. It
/// tries a sample, or all with DAVIT_PAIRINGS=all.
int try_each_mishap(const Story& story, const CloudOptions& options);
/// Only the pairings that begin with `first`, so that they can be spread over several tests. The
/// sample has every `stride`th place for each of the two.
int try_each_pairing(const Story& story, Mishap first, int stride = 11);

std::vector<Mishap> all_mishaps();
std::string name_of(Mishap mishap);

}  // namespace davit::testing::pairing
