#include <davit/drain/drain.hpp>

#include "site.hpp"

namespace davit::testing {
namespace {

using Cause = drain::Blocker::Cause;

constexpr kube::Resource daemon_set_resource{.group = "apps",
                                             .version = "v1",
                                             .plural = "daemonsets",
                                             .kind = "DaemonSet",
                                             .namespaced = true};

class Drain : public SiteTest {
 protected:
  Drain() {
    add_node("node-1");
    server.add_json(daemon_set_resource,
                    parse_object(R"({"metadata": {"name": "agent", "namespace": "default"}})"));
  }

  static std::function<void(kube::Pod&)> daemon_of(const std::string& name) {
    return [name](kube::Pod& pod) {
      pod.metadata.owner_references = {{.api_version = "apps/v1",
                                        .kind = "DaemonSet",
                                        .name = name,
                                        .uid = "1",
                                        .controller = true}};
      pod.spec.claims = {"logs"};
    };
  }

  static std::function<void(kube::Pod&)> labelled(const std::string& behaviour) {
    return [behaviour](kube::Pod& pod) {
      pod.metadata.labels[std::string(drain::behaviour_label)] = behaviour;
    };
  }

  drain::Report pass() {
    return sim.run(drain::drain_once(server.client(), node().value_or(kube::Node()))).value();
  }

  Result<std::vector<std::string>> volumes() {
    return sim.run(drain::volumes_to_detach(server.client(), node().value_or(kube::Node())));
  }

  static auto blocks(const std::string& pod, Cause cause) {
    return ::testing::FieldsAre(kube::ObjectKey{.name = pod, .ns = "default"}, cause, ::testing::_);
  }
};

TEST_F(Drain, LeavesThePodOfADaemonSetOfAnotherApiGroup) {
  add_pod("agent-0", [](kube::Pod& pod) {
    daemon_of("advanced")(pod);
    pod.metadata.owner_references.front().api_version = "apps.kruise.io/v1alpha1";
  });
  add_pod("agent-1", [](kube::Pod& pod) {
    daemon_of("extended")(pod);
    pod.metadata.owner_references.front().api_version = "datadoghq.com/v1alpha1";
    pod.metadata.owner_references.front().kind = "ExtendedDaemonSetReplicaSet";
  });
  EXPECT_TRUE(pass().done());
  EXPECT_EQ(server.count({.resource = "pods/eviction"}), 0);
}

TEST_F(Drain, EvictsOnlyWhatMustLeaveAndThenDoesNothing) {
  add_pod("web");
  add_pod("daemon", daemon_of("agent"));
  add_pod("stray-daemon", daemon_of("deleted"));
  add_pod("mirror",
          [](kube::Pod& pod) { pod.metadata.annotations["kubernetes.io/config.mirror"] = "x"; });
  add_pod("skipped", labelled("Skip"));
  add_pod("elsewhere", [](kube::Pod& pod) { pod.spec.node_name = "node-2"; });
  EXPECT_THAT(pass().blockers, ElementsAre(blocks("stray-daemon", Cause::terminating),
                                           blocks("web", Cause::terminating)));
  EXPECT_EQ(server.count({.resource = "pods/eviction"}), 2);

  server.clear_calls();
  EXPECT_FALSE(pass().done());
  finish_terminating_pods();
  EXPECT_TRUE(pass().done());
  EXPECT_EQ(server.count({.verb = "create"}) + server.count({.verb = "patch"}), 0);
  EXPECT_THAT(server.list<kube::Pod>(), SizeIs(4));
}

TEST_F(Drain, WaitsForAPodThatAsksToComplete) {
  add_pod("job", labelled("wait-completed"));
  EXPECT_THAT(pass().blockers, ElementsAre(blocks("job", Cause::not_completed)));
  server.edit<kube::Pod>({.name = "job", .ns = "default"},
                         [](kube::Pod& pod) { pod.status.phase = "Succeeded"; });
  EXPECT_TRUE(pass().done());
  EXPECT_EQ(server.count({.resource = "pods/eviction"}), 0);
}

TEST_F(Drain, NamesBudgetsFirstAndGoesPastAnEvictionThatHangs) {
  for (int index = 0; index < 120; ++index) add_pod(fmt::format("web-{:03}", index));
  add_pod("zoo");
  add_budget("quorum", "zoo");
  server.inject(
      {.match = {.resource = "pods/eviction", .name = "web-000"}, .kind = ApiFault::Kind::hang});
  const auto report = pass();
  EXPECT_EQ(sim.elapsed(), 10s);
  ASSERT_THAT(report.blockers, SizeIs(121));
  EXPECT_THAT(report.blockers[0], blocks("zoo", Cause::refused));
  EXPECT_THAT(report.blockers[1], blocks("web-000", Cause::eviction_failed));
  EXPECT_THAT(report.describe(), AllOf(HasSubstr("quorum"), HasSubstr("and 116 more")));
}

TEST_F(Drain, SparesAPodThatHasTakenTheNameOfTheListedOne) {
  add_pod("db-0");
  server.inject({.match = {.resource = "pods/eviction"},
                 .kind = ApiFault::Kind::pass,
                 .before = [&](const ApiCall& call) {
                   server.remove(kube::Pod::resource, call.key);
                   add_pod("db-0", [](kube::Pod& pod) { pod.spec.node_name = "node-2"; });
                 }});
  pass();
  EXPECT_TRUE(pass().done());
  EXPECT_EQ(server.list<kube::Pod>().at(0).metadata.deletion_timestamp, std::nullopt);
}

TEST_F(Drain, DoesNotWaitForTheKubeletOfAnUnreachableNode) {
  add_pod("web");
  edit_node([](kube::Node& edited) {
    edited.status = {.readiness = kube::Readiness::unknown, .volumes_attached = {"disk-1"}};
  });
  EXPECT_FALSE(pass().done());
  sim.run_for(3s);
  EXPECT_TRUE(pass().done());
  EXPECT_THAT(volumes(), IsOkAnd(IsEmpty()));
}

TEST_F(Drain, RefusesANodeWithoutAName) {
  EXPECT_THAT(sim.run(drain::drain_once(server.client(), kube::Node())),
              FailsWith(Code::invalid_argument));
  EXPECT_THAT(server.calls(), IsEmpty());
}

TEST_F(Drain, WaitsForEveryVolumeButThoseOfPodsThatStay) {
  constexpr kube::Resource claims{.version = "v1",
                                  .plural = "persistentvolumeclaims",
                                  .kind = "PersistentVolumeClaim",
                                  .namespaced = true};
  constexpr kube::Resource disks{
      .version = "v1", .plural = "persistentvolumes", .kind = "PersistentVolume"};
  constexpr kube::Resource attachments{.group = "storage.k8s.io",
                                       .version = "v1",
                                       .plural = "volumeattachments",
                                       .kind = "VolumeAttachment"};
  server.install(claims);
  server.install(disks);
  server.add_json(claims, parse_object(R"({"metadata": {"name": "logs", "namespace": "default"},
                                     "spec": {"volumeName": "pv-logs"}})"));
  server.add_json(disks, parse_object(R"({"metadata": {"name": "pv-logs"},
                                    "spec": {"csi": {"driver": "d", "volumeHandle": "7"}}})"));
  for (const auto& [volume, holder] : {std::pair("pv-logs", "node-1"), std::pair("pv-db", "node-1"),
                                       std::pair("pv-x", "node-2")}) {
    server.add_json(attachments,
                    parse_object(fmt::format(R"({{"metadata": {{"name": "a-{0}"}}, "spec":
        {{"nodeName": "{1}", "source": {{"persistentVolumeName": "{0}"}}}}}})",
                                             volume, holder)));
  }
  edit_node([](kube::Node& edited) {
    edited.status.volumes_attached = {"kubernetes.io/csi/d^7", "kubernetes.io/csi/d^8"};
  });
  add_pod("daemon", daemon_of("agent"));
  EXPECT_THAT(volumes(), IsOkAnd(ElementsAre("kubernetes.io/csi/d^8", "pv-db")));
}

}  // namespace
}  // namespace davit::testing
