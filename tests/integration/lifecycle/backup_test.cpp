#include "lifecycle.hpp"

namespace davit::testing {
namespace {

using ::testing::AllOf;
using ::testing::HasSubstr;

TEST_F(Lifecycle, ASecondClusterRemovesNothingUntilItTakesOver) {
  const auto service = service_yaml("orders");
  ASSERT_TRUE(bring_up(cluster_yaml() + machine_yaml("example-a") + service));
  const auto before = outside();
  const auto ids = summarize(id_of);
  const auto backup = back_up();

  KubeBed second;
  TempDir second_files;
  apply_manifests(second);
  Process second_manager(manager_command(account_kubeconfig(second, second_files)));
  second.kubectl({"create", "secret", "generic", "orders-login", "--from-literal=token=change-me"});
  second.kubectl({"create", "-f", "-"}, backup);
  ASSERT_TRUE(all_become("OtherCluster", second)) << second_manager.output();

  second.kubectl({"delete", "davit", "--all", "--wait=false"});
  const auto held_message = [](json::View object) {
    return json::write(object["status"]["conditions"].to_value());
  };
  const auto remedies = AllOf(HasSubstr("davit take-over"), HasSubstr("davit.dev/abandon=true"));
  ASSERT_TRUE(eventually([&] {
    return ::testing::Value(summarize(held_message, second),
                            ::testing::Each(::testing::Pair(::testing::_, remedies)));
  }));
  annotate_all("davit.dev/abandon=true", second);
  ASSERT_TRUE(all_go(second)) << second_manager.output();
  EXPECT_EQ(outside(), before);
  EXPECT_EQ(broker_deletions(), 0);

  // The move itself: the first cluster lets go, and the second takes over.
  second.kubectl({"delete", "secret", "orders", "--ignore-not-found"});
  second.kubectl({"create", "-f", "-"}, backup);
  annotate_all("davit.dev/abandon=true");
  kube->kubectl({"delete", fmt::format("servicebrokers,{}", owners), "--all", "--all-namespaces",
                 "--wait=false"});
  ASSERT_TRUE(all_go());
  kube->kubectl({"delete", "secrets", "--all", "--timeout=30s"});
  const auto taken =
      run_to_end(davit_command({"take-over", "--kubeconfig", second.admin_kubeconfig()}));
  EXPECT_EQ(taken.exit_code, 0);
  EXPECT_THAT(taken.output, AllOf(HasSubstr("Machine default/example-a"),
                                  HasSubstr("ServiceInstance default/orders")));
  ASSERT_TRUE(all_become("Ready", second)) << second_manager.output();
  EXPECT_EQ(summarize(id_of, second), ids);
  EXPECT_EQ(outside(), before);
  EXPECT_EQ(broker_deletions(), 0);

  delete_everything(second);
  EXPECT_THAT(second_manager.output(), ::testing::Not(HasSubstr("forbidden")));
}

}  // namespace
}  // namespace davit::testing
