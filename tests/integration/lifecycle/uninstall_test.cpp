#include "lifecycle.hpp"

namespace davit::testing {
namespace {

using ::testing::AllOf;
using ::testing::HasSubstr;
using ::testing::IsEmpty;
using ::testing::SizeIs;

TEST_F(Lifecycle, UndoingTheInstallRemovesNothingOutsideUntilThatIsConfirmed) {
  const auto uninstall = [] {
    kube->kubectl({"delete", "--wait=false", "-f", "-"},
                  run_to_end(davit_command({"manifests"})).output);
  };
  const auto install = [] {
    apply_manifests(*kube);
    kubeconfig = account_kubeconfig(*kube, *files);
  };
  // Those with no objects go at once, and each install brings them back.
  const auto crds_go = [this] {
    return eventually(
        [] { return kube->kubectl({"get", "crds", "-ojsonpath={..deletionTimestamp}"}).empty(); });
  };
  ASSERT_TRUE(bring_up(cluster_yaml() + machine_yaml("example-a") + machine_yaml("example-b") +
                       service_yaml("orders") + service_yaml("users")));
  const auto before = outside();
  const auto ids = summarize(id_of);
  // Three security groups. The bastion has three parts, a Machine four and a service two.
  ASSERT_THAT(before, SizeIs(3 + 3 + 2 * 4 + 2 * 2));
  const auto expect_all_held = [&] {
    EXPECT_TRUE(all_become("CRDDeleted"));
    const auto remedies =
        AllOf(HasSubstr("davit.dev/abandon=true"), HasSubstr("davit.dev/confirm-deletion=true"));
    EXPECT_THAT(condition("machine/example-a", "Held", "message"), remedies);
    EXPECT_TRUE(eventually([&] { return ::testing::Value(manager->output(), remedies); }));
    EXPECT_EQ(outside(), before);
    EXPECT_EQ(broker_deletions(), 0);
  };

  // While the manager runs. Its watches outlast its rights, so it sees the objects go.
  uninstall();
  ASSERT_TRUE(eventually([&] { return manager->output().contains("confirm-deletion"); }));
  install();
  run_manager();
  expect_all_held();

  // The way to keep everything: save the objects, let go of them, and create them again.
  const auto backup = back_up();
  annotate_all("davit.dev/abandon=true");
  ASSERT_TRUE(crds_go());
  // The test plays the garbage collector.
  kube->kubectl({"delete", "secrets", "orders", "users", "--ignore-not-found"});
  apply_manifests(*kube);
  kube->kubectl({"create", "-f", "-"}, backup);
  ASSERT_TRUE(all_become("Ready"));
  EXPECT_EQ(summarize(id_of), ids);
  EXPECT_EQ(outside(), before);

  // While the manager is down.
  manager.reset();
  uninstall();
  install();
  run_manager();
  expect_all_held();

  annotate_all("davit.dev/confirm-deletion=true");
  ASSERT_TRUE(crds_go());
  EXPECT_THAT(outside(), IsEmpty());
  install();
  kube->kubectl({"delete", "secrets", "--all", "--timeout=30s"});
}

}  // namespace
}  // namespace davit::testing
