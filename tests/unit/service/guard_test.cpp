#include <davit/kube/resources.hpp>

#include "site.hpp"

namespace davit::service {
namespace {

constexpr auto definition_resource = kube::crd_resource;
constexpr std::string_view as_replaced =
    R"({"metadata": {"finalizers": null, "annotations": null}})";

class Guarded : public SiteTest {
 protected:
  bool has_finalizers(const kube::Resource& resource, const std::string& name) {
    return stored(resource, name)["metadata"].as_object().contains("finalizers");
  }

  void annotate(const kube::Resource& resource, const std::string& name, std::string_view key) {
    patch(resource, name,
          fmt::format(R"({{"metadata": {{"annotations": {{"{}": "true"}}}}}})", key));
  }
};

TEST_F(Guarded, AnUninstallRemovesNothingAtTheBroker) {
  provision_and_bind();
  harness.restart();
  for (const auto& resource : {broker_resource, instance_resource, binding_resource}) {
    harness.server().remove(definition_resource, {.name = resource.crd_name()});
  }
  run(10min);
  EXPECT_THAT(changes(), ElementsAre("PUT", "PUT"));
  EXPECT_THAT(condition("db", "Held"), StartsWith("True CRDDeleted"));
  EXPECT_THAT(condition("app", "Held"), StartsWith("True CRDDeleted"));
  EXPECT_TRUE(exists(secret_resource, "app"));

  annotate(binding_resource, "app", runtime::confirm_deletion_annotation);
  annotate(instance_resource, "db", runtime::abandon_annotation);
  run();
  EXPECT_THAT(broker.bindings(), IsEmpty());
  EXPECT_THAT(broker.instances(), SizeIs(1));
  EXPECT_FALSE(exists(broker_resource, "data"));
}

TEST_F(Guarded, AnOwnerGoesOnceTheCrdOfItsDependentsHasGone) {
  provision();
  auto& server = harness.server();
  const auto go_after = [&](const kube::Resource& dependents, const kube::Resource& resource,
                            const std::string& name) {
    server.inject({.match = {.verb = "list", .resource = std::string(dependents.plural)},
                   .status = 404,
                   .times = -1});
    remove(resource, name);
    run(1min);
    EXPECT_TRUE(exists(resource, name)) << "a 404 alone is no proof";

    const kube::ObjectKey crd{.name = dependents.crd_name()};
    server.remove(definition_resource, crd);
    server.patch_json(definition_resource, crd, {{"metadata", {{"finalizers", nullptr}}}});
    run(10min);
    EXPECT_FALSE(exists(resource, name)) << name;
  };
  go_after(binding_resource, instance_resource, "db");
  EXPECT_THAT(broker.instances(), IsEmpty());
  go_after(instance_resource, broker_resource, "data");
}

TEST_F(Guarded, AFinalizerComesBackBetweenPolls) {
  broker.options().operation_time = 2h;
  broker.options().retry_after = 1h;
  add_instance();
  run();
  const auto annotations = stored(instance_resource, "db")["metadata"].at("annotations");
  patch(instance_resource, "db", as_replaced);
  run(1s);
  EXPECT_TRUE(has_finalizers(instance_resource, "db"));
  EXPECT_EQ(stored(instance_resource, "db")["metadata"].at("annotations"), annotations);
  EXPECT_EQ(broker.count(Api::poll), 0);
}

TEST_F(Guarded, FinalizersComeBackWhetherOrNotTheBrokerHangs) {
  provision_and_bind();
  for (const bool hangs : {false, true}) {
    if (hangs) {
      broker.inject({.kind = Fault::Kind::hang, .times = Fault::always});
      harness.restart();
      run(1s);
    }
    const std::vector<std::pair<kube::Resource, std::string>> objects{{secret_resource, "login"},
                                                                      {broker_resource, "data"},
                                                                      {instance_resource, "db"},
                                                                      {binding_resource, "app"}};
    for (const auto& [resource, name] : objects) {
      patch(resource, name, as_replaced);
      run(6s);
      EXPECT_TRUE(has_finalizers(resource, name)) << name << ", hangs: " << hangs;
    }
  }
}

TEST(ARefusedWrite, IsNamedInAWarningAndNothingIsProvisioned) {
  struct Case {
    std::string resource;
    std::string object;
    std::string shown;
  };
  for (const auto& [resource, object, shown] :
       {Case{"serviceinstances/status", "db", "WriteRefused"},
        Case{"serviceinstances", "db", "FinalizerRefused"},
        Case{"servicebrokers", "data", "WriteRefused"},
        Case{"secrets", "db", "ProvisionBlocked"}}) {
    Site site;
    site.harness.server().inject({.match = {.verb = "patch", .resource = resource},
                                  .status = 403,
                                  .times = testing::ApiFault::always});
    site.add_instance();
    site.run(30s);
    EXPECT_THAT(site.event_reasons(object), Contains(shown)) << resource;
    EXPECT_THAT(site.changes(), IsEmpty());
    site.harness.server().clear_faults();
    site.run(1min);
    EXPECT_EQ(site.status(), "Ready");
  }
}

TEST_F(Guarded, ALeaderPastItsDeadlineSendsNoChange) {
  provision();
  const auto& context = harness.manager().context();
  WriteFence::Deadline deadline;
  harness.server().inject({.match = {.verb = "patch", .resource = "serviceinstances/status"},
                           .kind = testing::ApiFault::Kind::pass,
                           .before = [&](const auto& /*call*/) {
                             deadline =
                                 context.write_fence->add_deadline(context.clock->now() - 1s);
                           }});
  remove(instance_resource, "db");
  run();
  EXPECT_THAT(changes(), ElementsAre("PUT"));
  deadline.reset();
  run(2min);
  EXPECT_THAT(broker.instances(), IsEmpty());
}

TEST_F(SiteTest, APauseStopsEveryCallAndHoldsTheDeletion) {
  provision();
  patch(instance_resource, "db", R"({"metadata": {"annotations": {"davit.dev/paused": ""}}})");
  change_instance(R"({"planName": "large"})");
  run();
  remove(instance_resource, "db");
  run(1h);
  EXPECT_THAT(changes(), ElementsAre("PUT"));
  patch(instance_resource, "db", R"({"metadata": {"annotations": {"davit.dev/paused": null}}})");
  run();
  EXPECT_THAT(changes(), ElementsAre("PUT", "DELETE"));
  EXPECT_FALSE(exists(instance_resource, "db"));
}

}  // namespace
}  // namespace davit::service
