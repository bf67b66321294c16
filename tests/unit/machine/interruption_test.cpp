#include <cstdlib>
#include <iostream>
#include <sstream>

#include "site.hpp"
#include "support/files.hpp"

namespace davit::testing {
namespace {

constexpr Duration call_latency = 10ms;
constexpr Duration kubelet_period = 3s;

enum class Story { create, abandon, remove, replace_bastion, remove_bastion };
enum class Peer { cloud, api_server };
enum class Mishap { crash_before, crash_after, lost_reply };

/// One telling of a story, in which one outside call may go wrong.
class Telling : public Site {
 public:
  explicit Telling(Story story) : story_(story) {
    harness.options().cloud = {.request_timeout = 15s, .settle_time = 15s};
    set_scene();
    cloud->behaviour() = {.latency = call_latency, .lag = 8s, .boot_time = 4s, .deletion_time = 4s};
    server.set_latency(call_latency);
    cloud->clear_calls();
    server.clear_calls();
    start();
    next_round_ = sim.clock().after(kubelet_period);
  }

  /// Tells the story with no mishap.
  std::vector<TimePoint> rehearse(Peer peer) {
    EXPECT_TRUE(play());
    std::vector<TimePoint> times;
    const auto note = [&](const auto& calls) {
      for (const auto& call : calls) times.push_back(call.time);
    };
    peer == Peer::cloud ? note(cloud->calls()) : note(server.calls());
    expect_the_right_ending();
    return times;
  }

  void play_until_just_before(TimePoint when) {
    while (next_round_ < when) {
      sim.run_for(next_round_ - sim.clock().now());
      play_the_kubelet();
    }
    if (const auto left = when - sim.clock().now() - 1ns; left > 0s) sim.run_for(left);
  }

  [[nodiscard]] int calls_to(Peer peer) const {
    return static_cast<int>(peer == Peer::cloud ? cloud->calls().size() : server.calls().size());
  }

  void strike(Peer peer, int call, Mishap mishap) {
    ASSERT_LE(calls_to(peer), call) << "the call has been made already";
    if (mishap != Mishap::crash_before && peer == Peer::cloud) {
      cloud->inject({.kind = Fault::Kind::fail_after_effect, .skip = call - calls_to(peer)});
    } else if (mishap != Mishap::crash_before) {
      // The server picks a request's fault when it answers.
      const auto unanswered = std::ranges::count(server.calls(), 0, &ApiCall::status);
      server.inject({.kind = ApiFault::Kind::lose_reply,
                     .skip = call - calls_to(peer) + static_cast<int>(unanswered)});
    }
    EXPECT_TRUE(play([&] { return calls_to(peer) > call; }));
    ASSERT_GT(calls_to(peer), call) << "the story has strayed from its rehearsal";
    if (mishap == Mishap::lost_reply) return;
    // The call has its effect within its latency, and no later call does.
    if (mishap == Mishap::crash_after) sim.run_for(call_latency);
    crash();
  }

  /// All that outlives the controller's process.
  [[nodiscard]] std::string surviving_state() const {
    std::ostringstream state;
    state << std::chrono::floor<std::chrono::seconds>(sim.elapsed()).count();
    for (const auto& kind :
         {machine_resource, cluster_resource, kube::Node::resource, kube::Pod::resource}) {
      for (const auto& object : server.list_json(kind)) state << json::write(object);
    }
    for (const auto& one : cloud->instances()) state << one;
    for (const auto& one : cloud->resources()) state << one << one.attached_to;
    return state.str();
  }

  void expect_the_right_ending() {
    if (story_ == Story::abandon) {
      // The user gives up while the controller is down.
      crash();
      sim.run_for(10s);
      subject_.remove();
      abandoned_ = true;
      start();
    }
    ASSERT_TRUE(play()) << sim.logs();
    sim.run_for(15s);
    if (!subject_.exists()) {
      EXPECT_THAT(cloud_contents(), IsEmpty());
      EXPECT_EQ(node(), std::nullopt);
      EXPECT_THAT(server.list<kube::Pod>(), IsEmpty());
      return;
    }
    ASSERT_THAT(cloud->instances(), SizeIs(1));
    const auto id = cloud->instances().front().identifier();
    EXPECT_EQ(id.id, story_ == Story::replace_bastion ? "vm-00002" : "vm-00001");
    EXPECT_EQ(subject_.text("/metadata/annotations/davit.dev~1provider-id"), id.provider_id());
    EXPECT_THAT(cloud->resources(), SizeIs(story_ == Story::create ? 5 : 2));
  }

 private:
  void set_scene() {
    if (story_ == Story::create || story_ == Story::abandon) {
      add_cluster();
      subject_ = add_machine("worker", full_instance);
    } else if (story_ == Story::remove) {
      subject_ = add_running_machine(full_instance);
      add_pod("web");
      edit_node([](kube::Node& edited) { edited.status.volumes_attached = {"disk-1"}; });
    } else {
      subject_ = add_cluster(R"({"primaryNetwork": "main", "bastion": {"instance":
                                 {"image": "os", "flavor": "small", "floatingIP": {}}}})");
      start();
      sim.run_for(10s);
    }
    crash();
    if (story_ == Story::remove || story_ == Story::remove_bastion) subject_.remove();
    if (story_ == Story::replace_bastion) {
      subject_.patch(R"({"spec": {"bastion": {"instance": {"flavor": "large"}}}})");
    }
  }

  /// Runs until the story is over or `interrupt` holds, and plays the kubelet meanwhile.
  bool play(const std::function<bool()>& interrupt = nullptr) {
    const auto interrupted = [&] { return interrupt && interrupt(); };
    for (const auto end = sim.elapsed() + 20min; sim.elapsed() < end;) {
      if (sim.run_until(interrupted, std::max(next_round_ - sim.clock().now(), Duration::zero())) ||
          is_over()) {
        return true;
      }
      play_the_kubelet();
    }
    return false;
  }

  void play_the_kubelet() {
    next_round_ = sim.clock().after(kubelet_period);
    EXPECT_LE(cloud->instances().size(), 1);
    if (story_ != Story::remove) return;
    finish_terminating_pods();
    if (node() && subject_.reason("Deleting") == "WaitingForVolumeDetach") {
      edit_node([](kube::Node& edited) { edited.status.volumes_attached.clear(); });
    }
  }

  [[nodiscard]] bool is_over() const {
    if (story_ == Story::remove || story_ == Story::remove_bastion || abandoned_) {
      return !subject_.exists();
    }
    if (story_ == Story::create || story_ == Story::abandon) {
      return subject_.reason("InstanceReady") == "InstanceRunning";
    }
    return subject_.reason("BastionReady") == "InstanceRunning" &&
           cloud->count(Operation::create) > 0;
  }

  Story story_;
  Handle subject_{server, machine_resource, "worker"};
  bool abandoned_ = false;
  TimePoint next_round_;
};

/// For a forked process, of which GoogleTest shows only the standard error.
[[noreturn]] void branch_off(Telling& telling, Peer peer, int call, Mishap mishap,
                             TempDir& endings) {
  telling.strike(peer, call, mishap);
  if (mishap == Mishap::lost_reply) {
    telling.expect_the_right_ending();
  } else if (const auto state = std::to_string(std::hash<std::string>()(telling.surviving_state()));
             !std::filesystem::exists(endings.path() / state)) {
    // Crashes that leave the same state, as those around a read do, have the same sequel.
    endings.write(state, "");
    telling.start();
    telling.expect_the_right_ending();
  }
  const auto& result = *::testing::UnitTest::GetInstance()->current_test_info()->result();
  for (int part = 0; part < result.total_part_count(); ++part) {
    std::cerr << result.GetTestPartResult(part);
  }
  std::_Exit(result.Failed() ? 1 : 0);
}

/// Each mishap happens in a fork of one telling, so the way to it is simulated only once.
void interrupt_every_call(Story story) {
  GTEST_FLAG_SET(death_test_style, "fast");
  TempDir endings;
  for (const auto peer : {Peer::cloud, Peer::api_server}) {
    const auto times = Telling(story).rehearse(peer);
    EXPECT_GT(times.size(), 5);
    Telling telling(story);
    for (int call = 0; std::cmp_less(call, times.size()); ++call) {
      telling.play_until_just_before(times[call]);
      for (const auto mishap : {Mishap::crash_before, Mishap::crash_after, Mishap::lost_reply}) {
        ASSERT_EXIT(branch_off(telling, peer, call, mishap, endings), ::testing::ExitedWithCode(0),
                    "")
            << fmt::format("peer {}, mishap {}, call {}", std::to_underlying(peer),
                           std::to_underlying(mishap), call);
      }
    }
  }
}

// The suffix makes these run first, while the process is small and cheap to fork.
TEST(AtEveryCallDeathTest, ACreateEndsWithOneInstance) { interrupt_every_call(Story::create); }
TEST(AtEveryCallDeathTest, ACreateThatIsThenDeletedLeavesNothing) {
  interrupt_every_call(Story::abandon);
}
TEST(AtEveryCallDeathTest, ADeleteLeavesNothing) { interrupt_every_call(Story::remove); }
TEST(AtEveryCallDeathTest, ABastionIsReplacedOnce) { interrupt_every_call(Story::replace_bastion); }
TEST(AtEveryCallDeathTest, ADeletedBastionLeavesNothing) {
  interrupt_every_call(Story::remove_bastion);
}

}  // namespace
}  // namespace davit::testing
