#include <algorithm>
#include <csignal>

#include <davit/kube/api.hpp>
#include <davit/kube/config.hpp>

#include "cluster.hpp"

namespace davit::testing {
namespace {

using ::testing::AllOf;
using ::testing::ContainsRegex;
using ::testing::HasSubstr;
using ::testing::IsEmpty;

TEST_F(UpdateCluster, FiveNodesRollTwoAtATimeAlthoughTheControllerIsKilled) {
  const std::vector<std::string> names{"n1", "n2", "n3", "n4", "n5"};
  set_policy("{maxConcurrent: 2}");
  for (const auto& name : names) {
    add_node(name);
    start_agent(name);
  }
  add_pod("web", "n4");
  start_manager();
  const auto down = [&] {
    std::vector<std::string> found;
    std::ranges::copy_if(names, std::back_inserter(found),
                         [&](const auto& name) { return is_down(name); });
    EXPECT_LE(found.size(), 2U);
    return found;
  };

  ASSERT_TRUE(eventually([&] { return down().size() == 2; }));
  const auto first_two = down();
  EXPECT_TRUE(node(first_two[0]).spec.unschedulable);
  EXPECT_THAT(updates(), AllOf(HasSubstr("Slots in use: 2 of 2"),
                               ContainsRegex(first_two[0] + " +Rebooting +[0-9ms]+ +1 +2 +0")));
  manager->signal(SIGKILL);
  ASSERT_EQ(manager->wait(), 128 + SIGKILL);
  boot(first_two[0]);
  start_manager();

  // One slot is still taken by a Node that the dead manager admitted.
  ASSERT_TRUE(eventually([&] { return is_complete(first_two[0]) && down().size() == 2; }));
  ASSERT_TRUE(eventually([&] {
    for (const auto& name : down()) boot(name);
    return std::ranges::all_of(names, [&](const auto& name) {
      return is_complete(name) && !node(name).spec.unschedulable;
    });
  }));
  EXPECT_EQ(most_at_once, 2);
  for (const auto& name : names) EXPECT_EQ(history(name), "stage 2\nreboot 2\n") << name;
  EXPECT_THAT(bed().kubectl({"get", "pods", "-o", "name"}), IsEmpty());
  EXPECT_THAT(updates({"-o", "json"}), HasSubstr(R"("phase": "UpToDate")"));

  agents.at("n1").signal(SIGTERM);
  EXPECT_EQ(agents.at("n1").wait(), 0);
}

TEST_F(UpdateCluster, AnOptOutRemovesTheShadowOfACompleteABlockedAndAWaitingNode) {
  const std::vector<std::string> names{"complete", "draining", "waiting", "yet-to-go"};
  EXPECT_THAT(updates({"pause"}), HasSubstr("is paused"));
  set_policy("{loadBalancerWait: 1s}");
  for (const auto& name : names) {
    add_node(name);
    start_agent(name);
  }
  block_drain_of("draining");
  bed().kubectl({"cordon", "waiting"});
  std::map<std::string, kube::Node> before;
  for (const auto& name : names) before[name] = node(name);
  start_manager();
  ASSERT_TRUE(eventually([&] {
    return std::ranges::none_of(
        names, [&](const auto& name) { return shadow(name).status.current_version.empty(); });
  }));
  EXPECT_THAT(updates({"resume"}), HasSubstr("may go on"));

  ASSERT_TRUE(eventually([&] { return is_down("complete"); }));
  boot("complete");
  ASSERT_TRUE(eventually([&] {
    return shadow("draining").spec.blocked.value_or(update::Cause()).reason == "DrainBlocked";
  }));
  EXPECT_THAT(updates(), AllOf(ContainsRegex("DrainBlocked for [0-9ms]+: pod default/db.*keep-db"),
                               ContainsRegex("waiting +Waiting .*AtCapacity")));
  EXPECT_TRUE(node("draining").metadata.labels.contains(update::exclusion_label));

  for (const std::string name : {"waiting", "complete", "draining"}) {
    const auto others = shadows.size() - 1;
    opt_out(name);
    ASSERT_TRUE(eventually([&] { return !shadows.find({.name = name}); })) << name;
    EXPECT_EQ(shadows.size(), others);
    const auto after = node(name);
    EXPECT_EQ(after.metadata.uid, before[name].metadata.uid);
    EXPECT_EQ(after.spec, before[name].spec) << name;
    EXPECT_EQ(after.metadata.annotations, before[name].metadata.annotations);
    EXPECT_THAT(after.metadata.labels, IsEmpty());
  }

  ASSERT_TRUE(eventually([&] { return is_down("yet-to-go"); }));
  boot("yet-to-go");
  ASSERT_TRUE(eventually([&] { return is_complete("yet-to-go"); }));
  EXPECT_EQ(shadows.size(), 1U);
  EXPECT_EQ(history("draining"), "stage 2\n");
  EXPECT_EQ(bed().kubectl({"get", "pods", "-o", "name"}), "pod/db\n");
  EXPECT_TRUE(eventually([&] {
    const auto events = bed().kubectl(
        {"get", "events", "-A", "-o", "name", "--field-selector=reason=ShadowDeleted"});
    return std::ranges::count(events, '\n') == 3;
  }));
}

TEST_F(UpdateCluster, CordonsOutlastBadHealthAStrippedAnnotationAndALostRollout) {
  // A slot is held for `settle` if the controller misses the one second of monitoring.
  set_policy("{timeouts: {monitor: 1s, settle: 1s}}");
  for (const auto* name : {"a-sick", "b-stripped", "c-last"}) {
    add_node(name);
    start_agent(name);
  }
  const auto sickness = files.write("a-sick/unhealthy", "");
  const auto blocker = [&](const std::string& name) {
    return shadow(name).spec.blocked.value_or(update::Cause()).reason;
  };
  updates({"pause"});
  start_manager();
  ASSERT_TRUE(eventually([&] {
    return std::ranges::count_if(shadows.list(), &update::NodeShadow::agent_is_idle) == 3;
  }));
  updates({"resume"});
  ASSERT_TRUE(eventually([&] { return is_down("a-sick"); }));
  boot("a-sick");
  ASSERT_TRUE(eventually([&] { return is_down("b-stripped"); }));
  EXPECT_TRUE(node("a-sick").spec.unschedulable);

  bed().kubectl({"annotate", "node", "b-stripped", std::string(update::cordoned_annotation) + "-"});
  boot("b-stripped");
  ASSERT_TRUE(eventually([&] { return blocker("b-stripped") == "CordonKept"; }));
  std::filesystem::remove(sickness);
  ASSERT_TRUE(eventually([&] { return !node("a-sick").spec.unschedulable; }));

  bed().kubectl({"delete", "noderollout", "default", "--wait=false"});
  ASSERT_TRUE(eventually([&] { return updates().contains("created paused"); }));
  bed().kubectl({"uncordon", "b-stripped"});
  bed().kubectl({"get", "lease", "-n", "kube-system", "davit-node-updates"});
  EXPECT_THAT(history("c-last"), IsEmpty());
  updates({"resume"});
  EXPECT_TRUE(eventually([&] { return is_down("c-last"); }));
}

TEST_F(UpdateCluster, AnAgentMayWriteOnlyItsOwnShadowsStatus) {
  for (const std::string name : {"own", "other"}) {
    add_node(name);
    bed().kubectl(
        {"create", "-f", "-"},
        "apiVersion: davit.dev/v1alpha1\nkind: NodeShadow\nmetadata: {name: " + name + "}");
  }
  add_pod("agent", "own", "davit-agent", "kube-system");
  const auto in_pod =
      kubeconfig("davit-agent", {"--bound-object-kind=Pod", "--bound-object-name=agent"});
  const auto write = [&](const std::string& config, const std::string& name, kube::Part part) {
    const auto loaded = kube::load_config({.kubeconfig = config}).value();
    kube::Api<update::NodeShadow> api(kube::connect(loop.context(), loaded).value());
    const auto before = loop.run(api.get({.name = name})).value();
    auto after = before;
    after.spec.state = update::State::rebooted;
    after.status.current_version = "9";
    return loop.run(api.update(before, after, part));
  };

  const auto refused = FailsWith(Code::permission_denied, "may write only its own Node's shadow");
  EXPECT_THAT(write(in_pod, "own", kube::Part::status), IsOk());
  EXPECT_THAT(write(in_pod, "other", kube::Part::status), refused);
  EXPECT_THAT(write(kubeconfig("davit-agent"), "other", kube::Part::status), refused);
  EXPECT_THAT(write(in_pod, "own", kube::Part::main), FailsWith(Code::permission_denied));
  ASSERT_TRUE(eventually([&] { return shadow("own").status.current_version == "9"; }));
  EXPECT_THAT(shadow("other").status.current_version, IsEmpty());
}

TEST_F(UpdateCluster, TheServerTakesTheExamplesAndRefusesABadPolicy) {
  bed().kubectl({"apply", "--dry-run=server", "-f",
                 source_path("tools/manifests/updates/examples").string()});
  const auto refusal = [](const std::string& name, const std::string& spec) {
    const auto object = fmt::format(
        "apiVersion: davit.dev/v1alpha1\nkind: NodeRollout\nmetadata: {{name: {}}}\nspec: {}", name,
        spec);
    return bed().try_kubectl({"create", "-f", "-"}, object).errors;
  };
  EXPECT_THAT(refusal("second", "{}"), HasSubstr("named default"));
  EXPECT_THAT(refusal("default", "{windows: [{start: '25:00', end: '01:00'}]}"),
              HasSubstr("spec.windows[0].start"));
  EXPECT_THAT(refusal("default", "{windows: [{start: '01:00', end: '01:00'}]}"),
              HasSubstr("start and end are equal"));
  EXPECT_THAT(refusal("default", "{timeouts: {drain: soon}}"), HasSubstr("spec.timeouts.drain"));

  EXPECT_THAT(updates({"pin", "-"}), HasSubstr("is no version"));
  updates({"pin", "1.2.3"});
  EXPECT_THAT(updates(), HasSubstr("Pinned to 1.2.3."));
  updates({"unpin"});
  EXPECT_THAT(updates(),
              AllOf(HasSubstr("Failures: 0 of 3.\n"), HasSubstr("No Node has opted in")));
}

}  // namespace
}  // namespace davit::testing
