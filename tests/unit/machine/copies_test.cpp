#include "site.hpp"

namespace davit::testing {
namespace {

using ::testing::UnorderedElementsAreArray;

/// A user's tool copies servers and volumes with their owner mark. The parameter is the name of
/// the copies, or empty to keep the original's.
class UsersCopies : public SiteTest, public ::testing::WithParamInterface<std::string> {
 protected:
  void copy_all_of(const std::string& name) {
    sim.run_for(10min);
    copies = {cloud->copy(cloud->instances().back().identifier().id, GetParam()),
              cloud->copy(id_of(name + "-root"), GetParam()),
              cloud->restore(id_of(name + "-data"), GetParam())};
  }

  void expect_only_the_copies_to_outlive(Handle& object, Duration limit) {
    object.remove();
    ASSERT_TRUE(await_removal(object, limit)) << object.condition("Deleting").message;
    sim.run_for(30min);
    EXPECT_THAT(cloud_ids(), UnorderedElementsAreArray(copies));
  }

  std::vector<std::string> copies;
};

TEST_P(UsersCopies, AreSparedAndReportedOnceAndHoldUpNoDeletion) {
  auto worker = add_running_machine(full_instance);
  copy_all_of("worker");
  sim.run_for(10min);
  cloud->behaviour().deletion_time = 20s;
  expect_only_the_copies_to_outlive(worker, 1min);

  std::vector<std::string> reported;
  for (const auto& event : server.list_json({"", "v1", "events", "Event", true})) {
    if (event.at("reason") != "ResourceSpared") continue;
    EXPECT_EQ(event.at("type"), "Warning");
    EXPECT_EQ(event.at("count"), 1);
    for (const auto& id : copies) {
      if (json::write(event).contains(id)) reported.push_back(id);
    }
  }
  EXPECT_THAT(reported, UnorderedElementsAreArray(copies));
}

TEST_P(UsersCopies, AreNotTakenForAnInstanceThatIsLost) {
  auto worker = add_running_machine(full_instance);
  copy_all_of("worker");
  cloud->erase_instance("vm-00001");
  sim.run_for(10min);
  EXPECT_EQ(worker.text("/status/phase"), "Failed");
  expect_only_the_copies_to_outlive(worker, 3min);
}

TEST_P(UsersCopies, AreSparedByAMachineThatWasRestoredFromABackup) {
  auto worker = add_running_machine(full_instance);
  copy_all_of("worker");
  const auto saved = worker.object();
  crash();
  worker.lose();
  add_saved(machine_resource, saved);
  start();
  ASSERT_TRUE(await_ready(worker));
  expect_only_the_copies_to_outlive(worker, 1min);
}

TEST_P(UsersCopies, OfAnEarlierBastionAreNeverTakenForALaterOne) {
  auto cluster = add_cluster(fmt::format(R"({{"bastion": {}}})", full_instance));
  start();
  ASSERT_TRUE(await_ready(cluster));
  copy_all_of("prod-bastion");
  for (const auto* flavor : {"large", "huge"}) {
    cluster.patch(
        fmt::format(R"({{"spec": {{"bastion": {{"instance": {{"flavor": "{}"}}}}}}}})", flavor));
    sim.run_for(1min);
    EXPECT_EQ(cluster.reason("BastionReady"), "InstanceRunning");
    EXPECT_EQ(cloud->instances().back().fields().machine_type, flavor);
    restart();
  }
  expect_only_the_copies_to_outlive(cluster, 1min);
}

INSTANTIATE_TEST_SUITE_P(Named, UsersCopies, ::testing::Values("", "backup"), [](const auto& name) {
  return name.param.empty() ? "Alike" : "Otherwise";
});

}  // namespace
}  // namespace davit::testing
