#include <davit/balancer/orphans.hpp>
#include <davit/core/text.hpp>
#include <davit/runtime/object_reconciler.hpp>
#include <davit/runtime/take_over.hpp>

#include "services_fixture.hpp"

namespace davit::testing {
namespace {

class ServiceOwnership : public Services {
 protected:
  /// Leaves what upstream's manager would have made for shop/web, and gives its Service.
  Service made_by_upstream() {
    const auto made =
        cloud.add_load_balancer({.cluster_name = "prod",
                                 .namespace_name = "shop",
                                 .name = "web",
                                 .ports = {{.port = 80, .member_port = 30080}},
                                 .members = {{.name = "a", .addresses = addresses("10.0.0.1")},
                                             {.name = "b", .addresses = addresses("10.0.0.2")}}});
    auto web = manifest("web", {{"fake/id", made.id}});
    web.metadata.finalizers = {std::string(balancer::finalizer)};
    web.status.load_balancer.ingress = {
        {.ip = cloud.load_balancer_addresses().back().address, .ip_mode = "VIP"}};
    return web;
  }

  static std::vector<IpAddress> addresses(std::string_view text) {
    const auto address = IpAddress::parse(text);
    return address ? std::vector{*address} : std::vector<IpAddress>();
  }

  /// As if the cluster were lost, or the finalizer removed by hand.
  void lose(const std::string& name) {
    harness.restart();
    replace(name);
    server.remove(Service::resource, key(name));
  }

  void become_another_cluster() {
    json::Object system;
    system["metadata"].emplace_object()["name"] = "kube-system";
    server.add_json(kube::namespace_resource, system);
  }

  /// It may get neither a Service nor a namespace.
  void keep_upstreams_role() {
    for (const auto* resource : {"services", "namespaces"}) {
      server.inject({.match = {.verb = "get", .resource = resource},
                     .status = 403,
                     .times = ApiFault::always});
    }
    renew_api_service();
  }

  void renew_api_service() {
    const Service api{.metadata = {.name = "kubernetes", .ns = "default"}};
    if (server.find<Service>(api.metadata.key()))
      server.remove(Service::resource, api.metadata.key());
    server.add(api);
  }

  void retype(const std::string& name, const std::string& type) {
    edit(name, [&](Service& service) { service.spec.type = type; });
    harness.run_for(1min);
  }

  /// Deletes the orphans, and gives the reasons to spare the rest.
  std::vector<std::string> remove_all_orphans() {
    auto& simulation = harness.simulation();
    const Cloud own(simulation.context(), harness.shared_provider());
    const auto unowned =
        simulation
            .run(find_unowned(own, {balancer::owner_kind(server.client(), own)}, {.min_age = 0s}))
            .value();
    EXPECT_THAT(simulation.run(remove_orphans(own, unowned, 1min)), IsOk());
    std::vector<std::string> reasons;
    for (const auto& group : unowned) {
      if (!group.is_orphaned()) reasons.push_back(group.spared_because);
    }
    return reasons;
  }
};

TEST_F(ServiceOwnership, TakesOverFromUpstreamWithOneReadAndNoChange) {
  const auto web = server.add(made_by_upstream());
  harness.run_for(1min);
  EXPECT_THAT(cloud.calls(), SizeIs(1));
  EXPECT_EQ(get("web").status, web.status);
  EXPECT_THAT(harness.events(), IsEmpty());
  EXPECT_TRUE(is_deleted_within("web", 10s));
  EXPECT_EQ(cloud_parts(), 0U);
}

TEST_F(ServiceOwnership, UpstreamsRoleIsEnoughAndOursMayFollow) {
  keep_upstreams_role();
  server.add(made_by_upstream());
  serve(manifest("first"));
  serve(manifest("second"));
  renew_api_service();
  serve(manifest("lost"));
  lose("lost");
  EXPECT_TRUE(is_deleted_within("web", 10s));
  EXPECT_TRUE(is_deleted_within("first", 10s));

  server.clear_faults();
  harness.restart();
  harness.run_for(1min);
  EXPECT_THAT(status_of("second"), Not(HasSubstr("conditions")));
  EXPECT_TRUE(is_deleted_within("second", 10s));
  EXPECT_THAT(remove_all_orphans(), IsEmpty());
  EXPECT_EQ(cloud_parts(), 0U);
}

TEST_F(ServiceOwnership, UnderUpstreamsRoleAnotherClustersServiceIsHeldToo) {
  keep_upstreams_role();
  const auto web = serve(manifest("web"));
  lose("web");
  renew_api_service();
  server.add(exported(web, "web"));
  const auto calls = cloud.calls().size();
  harness.run_for(1min);
  replace("web");
  harness.run_for(1min);
  EXPECT_THAT(status_of("web"), HasSubstr("OtherCluster"));
  EXPECT_EQ(cloud.calls().size(), calls);
}

TEST_F(ServiceOwnership, CleansUpAfterUpstreamForAServiceThatWentMeanwhile) {
  server.add(made_by_upstream());
  EXPECT_TRUE(is_deleted_within("web", 10s));
  EXPECT_EQ(cloud_parts(), 0U);
}

TEST_F(ServiceOwnership, ANewServiceTakesNothingByItsNameThroughCrashesAndAReplace) {
  const auto other = made_by_upstream();
  cloud.inject({.kind = fake::Fault::Kind::hang, .times = 2});
  server.add(manifest("web"));
  harness.run_for(1s);
  ASSERT_THAT(get("web"), HasFinalizer(balancer::finalizer));
  harness.restart();
  harness.run_for(1s);
  replace("web");
  harness.run_for(1s);
  harness.restart();
  harness.run_for(5min);
  EXPECT_THAT(address_of("web"), AllOf(Not(""), Not(other.status.load_balancer.ingress[0].ip)));
  EXPECT_TRUE(is_deleted_within("web", 10s));
  EXPECT_EQ(cloud_parts(), 2U);
}

TEST_F(ServiceOwnership, AReplaceLosesNothingWhetherOrNotAManagerRuns) {
  made_by_upstream();  // In another cluster of the same name.
  const auto web = serve(manifest("web"));
  for (const bool running : {true, false}) {
    if (!running) harness.restart();
    replace("web");
    harness.run_for(1min);
    EXPECT_THAT(get("web"),
                AllOf(HasFinalizer(balancer::finalizer), HasAnnotation("fake/id", "lb-00002")));
    EXPECT_EQ(get("web").status, web.status);
    EXPECT_EQ(cloud_parts(), 4U);
  }
  EXPECT_TRUE(is_deleted_within("web", 10s));
  EXPECT_EQ(cloud_parts(), 2U);
}

TEST_F(ServiceOwnership, TheFinalizerAloneLeadsToTheBalancerOfAServiceThatLeaves) {
  // On EC2, a Service that has lost every annotation is declined.
  for (const auto& left : {kube::StringMap(), kube::StringMap{{"fake/declined", "classic"}}}) {
    for (const bool deleted : {true, false}) {
      SCOPED_TRACE(fmt::format("declined: {}, deleted: {}", !left.empty(), deleted));
      serve(manifest("web"));
      harness.restart();
      edit("web", [&](Service& service) {
        service.metadata.annotations = left;
        if (!deleted) service.spec.type = "ClusterIP";
      });
      if (!deleted) harness.run_for(1min);
      ASSERT_TRUE(is_deleted_within("web", 1min));
      ASSERT_EQ(cloud_parts(), 0U);
    }
  }
}

TEST_F(ServiceOwnership, ADeclinedServiceWithNothingMarkedKeepsUpstreamsFinalizer) {
  auto web = made_by_upstream();
  web.metadata.annotations["fake/declined"] = "classic";
  server.add(web);
  serve(manifest("other"));
  EXPECT_FALSE(is_deleted_within("web", 5min));
  EXPECT_EQ(cloud_parts(), 4U);
}

TEST_F(ServiceOwnership, AGarbledRecordIsWrittenAgain) {
  const auto web = serve(manifest("web"));
  const std::string text(kube::value_of(web.metadata.annotations, balancer::record_annotation));
  for (const auto& garbled :
       {std::string("{"), std::string("[]"), text::replace_all(text, "lb-00001", "lb-00002"),
        text::replace_all(text, "project-1", "project-2")}) {
    harness.restart();
    annotate("web", balancer::record_annotation, garbled);
    harness.run_for(10min);
    EXPECT_THAT(status_of("web"), Not(HasSubstr("conditions")));
    EXPECT_EQ(get("web").status, web.status);
  }
  EXPECT_EQ(calls_of(fake::Operation::create_load_balancer), 1);
  EXPECT_THAT(harness.events_about("web"), Contains(IsWarningEvent("RecordEdited")));
}

TEST_F(ServiceOwnership, ACopyUnderAnotherNameGetsItsOwnBalancer) {
  const auto web = serve(manifest("web"));
  server.add(exported(web, "copy"));
  harness.run_for(1s);
  EXPECT_FALSE(get("copy").metadata.annotations.contains("fake/id"));
  harness.run_for(10s);
  EXPECT_THAT(address_of("copy"), AllOf(Not(""), Not(address_of("web"))));
  EXPECT_TRUE(is_deleted_within("copy", 10s));
  EXPECT_EQ(cloud_parts(), 2U);
}

TEST_F(ServiceOwnership, AServiceThatIsMadeAgainNeverShowsTheOldAddress) {
  cloud.behaviour().deletion_time = 1min;
  const auto first = serve(manifest("web"));
  server.remove(Service::resource, key("web"));
  harness.run_for(5s);
  edit("web", [](Service& service) { service.metadata.finalizers.clear(); });
  EXPECT_NE(serve(manifest("web")).status, first.status);

  const auto second = get("web");
  ASSERT_TRUE(is_deleted_within("web", 2min));
  EXPECT_NE(serve(exported(second, "web")).status, second.status);
}

TEST_F(ServiceOwnership, ARestoredServiceKeepsItsBalancerThroughAReplace) {
  const auto web = serve(manifest("web"));
  lose("web");
  EXPECT_EQ(serve(exported(web, "web")).status, web.status);
  harness.run_for(4min);
  replace("web");
  harness.run_for(1min);
  EXPECT_EQ(get("web").status, web.status);
  EXPECT_TRUE(is_deleted_within("web", 10s));
  EXPECT_EQ(cloud_parts(), 0U);
}

TEST_F(ServiceOwnership, InAnotherClusterItIsHeldUntilItIsTakenOver) {
  const auto web = serve(manifest("web"));
  lose("web");
  become_another_cluster();
  server.remove(kube::Node::resource, {"b"});
  server.add(exported(web, "web"));
  const auto calls = cloud.calls().size();
  harness.run_for(1min);
  replace("web");
  retype("web", "ClusterIP");
  retype("web", "LoadBalancer");
  EXPECT_EQ(cloud.calls().size(), calls);
  EXPECT_THAT(status_of("web"), HasSubstr("OtherCluster"));

  EXPECT_THAT(harness.simulation().run(runtime::take_over(server.client(), Service::resource)),
              IsOkAnd(ElementsAre(key("web"))));
  harness.run_for(10s);
  EXPECT_EQ(get("web").status, web.status);
  EXPECT_THAT(cloud.load_balancers().at(0).spec.members, SizeIs(1));
}

TEST_F(ServiceOwnership, ARestoreOfEtcdMakesNoSecondBalancer) {
  server.add(manifest("web"));
  const auto snapshot = server.snapshot();
  harness.run_for(1min);
  const auto address = address_of("web");
  harness.restart();
  server.restore(snapshot);
  harness.run_for(1min);
  EXPECT_EQ(address_of("web"), address);
  EXPECT_EQ(cloud_parts(), 2U);
}

TEST_F(ServiceOwnership, AnotherTypeGivesTheBalancerUpAndLeavesNoTrace) {
  const auto web = serve(manifest("web", {{"team", "shop"}}));
  retype("web", "ClusterIP");
  EXPECT_EQ(cloud_parts(), 0U);
  EXPECT_THAT(get("web").metadata.finalizers, IsEmpty());
  EXPECT_THAT(get("web").metadata.annotations, ElementsAre(::testing::Key("team")));
  EXPECT_EQ(status_of("web"), R"({"loadBalancer":{}})");

  retype("web", "LoadBalancer");
  EXPECT_THAT(address_of("web"), AllOf(Not(""), Not(web.status.load_balancer.ingress[0].ip)));
  replace("web", "NodePort");
  harness.run_for(1min);
  EXPECT_EQ(cloud_parts(), 0U);
  EXPECT_THAT(get("web").metadata.finalizers, IsEmpty());
}

TEST_F(ServiceOwnership, AnotherControllersServicesAreLeftAlone) {
  auto classed = manifest("classed");
  classed.spec.load_balancer_class = "example.test/metal";
  classed.metadata.finalizers = {std::string(balancer::finalizer)};
  server.add(classed);
  server.add(manifest("declined", {{"fake/declined", "it asks for a classic one"}}));
  auto plain = manifest("plain");
  plain.spec.type = "ClusterIP";
  server.add(plain);
  const auto before = server.list<Service>();
  harness.run_for(10min);
  EXPECT_EQ(server.list<Service>(), before);
  EXPECT_THAT(cloud.calls(), IsEmpty());
  EXPECT_THAT(harness.events(), ElementsAre(IsWarningEvent("LoadBalancerDeclined", "classic")));
}

TEST_F(ServiceOwnership, OneThatIsDeclinedLaterKeepsItsBalancerUntilItIsDeleted) {
  serve(manifest("web"));
  annotate("web", "fake/declined", "it asks for a classic one");
  harness.run_for(1min);
  EXPECT_EQ(cloud_parts(), 2U);
  EXPECT_THAT(status_of("web"), HasSubstr("classic"));
  EXPECT_TRUE(is_deleted_within("web", 10s));
  EXPECT_EQ(cloud_parts(), 0U);
}

TEST_F(ServiceOwnership, APauseHoldsEditsAndTheDeletionBack) {
  serve(manifest("web"));
  annotate("web", runtime::paused_annotation, "");
  add_node("c", "10.0.0.3");
  harness.run_for(1min);
  EXPECT_FALSE(is_deleted_within("web", 10min));
  EXPECT_THAT(cloud.load_balancers().at(0).spec.members, SizeIs(2));
  edit("web", [](Service& one) { one.metadata.annotations.erase("davit.dev/paused"); });
  harness.run_for(10s);
  EXPECT_EQ(cloud_parts(), 0U);
}

TEST_F(ServiceOwnership, AnAbandonedBalancerStaysAndIsNoOrphan) {
  serve(manifest("deleted", {{"davit.dev/abandon", "true"}}));
  serve(manifest("retyped", {{"davit.dev/abandon", "true"}}));
  EXPECT_TRUE(is_deleted_within("deleted", 1s));
  retype("retyped", "ClusterIP");
  EXPECT_THAT(get("retyped").metadata.finalizers, IsEmpty());
  EXPECT_THAT(harness.events_about("retyped"), Contains(IsNormalEvent("Abandoned")));
  EXPECT_THAT(remove_all_orphans(), IsEmpty());
  EXPECT_EQ(cloud_parts(), 4U);
}

TEST_F(ServiceOwnership, ADeletionGoesOnWhenItsOwnersCrdIsGone) {
  auto web = manifest("web");
  web.metadata.owner_references = {{"gateway.example.test/v1", "Gateway", "edge", "uid-1"}};
  serve(web);
  EXPECT_TRUE(is_deleted_within("web", 10s));
}

TEST_F(ServiceOwnership, OrphansAreThoseOfThisClusterThatNoServiceNames) {
  serve(manifest("foreign"));
  lose("foreign");
  become_another_cluster();
  serve(manifest("live"));
  serve(manifest("gone"));
  const auto shared = serve(manifest("shared"));
  lose("gone");
  lose("shared");
  replace("live");
  server.add(manifest("guest", {{"fake/id", shared.metadata.annotations.at("fake/id")}}));

  EXPECT_THAT(remove_all_orphans(),
              ::testing::UnorderedElementsAre(HasSubstr("nothing here has the cluster id"),
                                              HasSubstr("Service shop/guest names load_balancer")));
  EXPECT_EQ(cloud_parts(), 6U);
  EXPECT_THAT(cloud.load_balancers(),
              Not(Contains(::testing::Field(&fake::LoadBalancer::name, "prod/shop/gone"))));
}

}  // namespace
}  // namespace davit::testing
