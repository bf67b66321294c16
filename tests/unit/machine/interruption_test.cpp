#include "site.hpp"

namespace davit::testing {
namespace {

constexpr Duration call_latency = 10ms;

enum class Story { create, abandon, remove, replace_bastion, remove_bastion };
enum class Peer { cloud, api_server };
enum class Mishap { crash_before, crash_after, lost_reply };

/// One telling of a story, in which one outside call may go wrong.
class Telling : public Site {
 public:
  explicit Telling(Story story) : story_(story) {
    set_scene();
    cloud->behaviour() = {.latency = call_latency, .lag = 8s, .boot_time = 4s, .deletion_time = 4s};
    server.set_latency(call_latency);
    cloud->clear_calls();
    server.clear_calls();
    start();
  }

  [[nodiscard]] int calls_to(Peer peer) const {
    return static_cast<int>(peer == Peer::cloud ? cloud->calls().size() : server.calls().size());
  }

  /// Says whether the story has as many calls as that.
  bool strike(Peer peer, int call, Mishap mishap) {
    if (mishap != Mishap::crash_before && peer == Peer::cloud) {
      cloud->inject({.kind = Fault::Kind::commit_then_fail, .skip = call});
    } else if (mishap != Mishap::crash_before) {
      server.inject({.kind = ApiFault::Kind::lose_reply, .skip = call});
    }
    EXPECT_TRUE(play([&] { return calls_to(peer) > call; }));
    if (calls_to(peer) <= call) return false;
    if (mishap == Mishap::lost_reply) return true;
    // The call has its effect within its latency, and no later call does.
    if (mishap == Mishap::crash_after) sim.run_for(call_latency);
    restart();
    return true;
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
      if (sim.run_until(interrupted, 3s) || is_over()) return true;
      EXPECT_LE(cloud->instances().size(), 1);
      if (story_ != Story::remove) continue;
      finish_terminating_pods();
      if (node() && subject_.reason("Deleting") == "WaitingForVolumeDetach") {
        edit_node([](kube::Node& edited) { edited.status.volumes_attached.clear(); });
      }
    }
    return false;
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
};

void interrupt_every_call(Story story) {
  for (const auto peer : {Peer::cloud, Peer::api_server}) {
    for (const auto mishap : {Mishap::crash_before, Mishap::crash_after, Mishap::lost_reply}) {
      int call = 0;
      for (; !::testing::Test::HasFailure(); ++call) {
        SCOPED_TRACE(fmt::format("peer {}, mishap {}, call {}", std::to_underlying(peer),
                                 std::to_underlying(mishap), call));
        Telling telling(story);
        const bool struck = telling.strike(peer, call, mishap);
        telling.expect_the_right_ending();
        if (!struck) break;
      }
      EXPECT_GT(call, 5);
    }
  }
}

TEST(AtEveryCall, ACreateEndsWithOneInstance) { interrupt_every_call(Story::create); }
TEST(AtEveryCall, ACreateThatIsThenDeletedLeavesNothing) { interrupt_every_call(Story::abandon); }
TEST(AtEveryCall, ADeleteLeavesNothing) { interrupt_every_call(Story::remove); }
TEST(AtEveryCall, ABastionIsReplacedOnce) { interrupt_every_call(Story::replace_bastion); }
TEST(AtEveryCall, ADeletedBastionLeavesNothing) { interrupt_every_call(Story::remove_bastion); }

}  // namespace
}  // namespace davit::testing
