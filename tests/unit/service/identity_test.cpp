#include <davit/kube/resources.hpp>
#include <davit/runtime/take_over.hpp>

#include "site.hpp"

namespace davit::service {
namespace {

class Identity : public SiteTest {
 protected:
  /// As a backup tool or `kubectl apply` does: with a new UID, and perhaps a new name.
  void add_copy(const kube::Resource& resource, json::Object object, const std::string& name,
                bool with_status) {
    auto& metadata = object["metadata"].as_object();
    for (const auto* key : {"uid", "resourceVersion", "ownerReferences"}) metadata.erase(key);
    metadata["name"] = name;
    if (!with_status) object.erase("status");
    harness.server().add_json(resource, std::move(object));
  }

  /// Loses the object without a word to the broker, and brings it back.
  void restore(const kube::Resource& resource, const std::string& name, bool with_status = false) {
    harness.restart();
    const auto backup = stored(resource, name);
    patch(resource, name, R"({"metadata": {"finalizers": null}})");
    remove(resource, name);
    add_copy(resource, backup, name, with_status);
  }
};

TEST_F(Identity, SurvivesARestore) {
  provision_and_bind();
  const auto ids = std::pair(status("id"), status("id", "app"));
  const auto credentials = secret("app").data;
  for (const bool with_status : {false, true}) {
    restore(secret_resource, "app");
    restore(binding_resource, "app", with_status);
    restore(instance_resource, "db", with_status);
    run();
    EXPECT_EQ(std::pair(status("id"), status("id", "app")), ids);
    EXPECT_THAT(condition("app", "Ready"), StartsWith("True"));
    EXPECT_EQ(secret("app").data, credentials);
    EXPECT_THAT(broker.instances(), SizeIs(1));
    EXPECT_THAT(broker.bindings(), SizeIs(1));
  }
}

TEST_F(Identity, ARestoredInstanceIsNeverMitigated) {
  provision();
  restore(instance_resource, "db");
  change_instance(R"({"parameters": {"size": 2}})");
  broker.inject({.verb = Api::provision, .times = 2});
  broker.inject({.verb = Api::provision, .kind = Fault::Kind::hang});
  run(10min);
  EXPECT_THAT(changes(), ElementsAre("PUT", "PUT", "PUT", "PUT", "PUT", "PATCH"));
  EXPECT_EQ(broker.instances().at(0).parameters, parse_object(R"({"size": 2})"));
  EXPECT_THAT(condition("db"), StartsWith("True"));
}

TEST_F(Identity, ARestoredInstanceIsNotSyncedBeforeItsUpdate) {
  provision();
  restore(instance_resource, "db");
  change_instance(R"({"planName": "large"})");
  harness.server().set_watch_delay(7s);
  run(1s);
  ASSERT_THAT(changes(), ElementsAre("PUT", "PUT"));
  EXPECT_THAT(condition("db"), StartsWith("False Updating"));
  run(1min);
  EXPECT_THAT(condition("db"), StartsWith("True Updated"));
}

TEST_F(Identity, ARestoredInstanceThatIsDeletedAtOnceIsDeprovisioned) {
  provision();
  restore(instance_resource, "db");
  remove(instance_resource, "db");
  run();
  EXPECT_THAT(broker.instances(), IsEmpty());
}

TEST_F(Identity, AnExportOfADeprovisionedInstanceIsProvisionedAgain) {
  provision();
  const auto exported = stored(instance_resource, "db");
  remove(instance_resource, "db");
  run();
  add_copy(instance_resource, exported, "db", true);
  run();
  EXPECT_THAT(broker.instances(), SizeIs(1));
}

TEST_F(Identity, InASecondClusterChangesNothingUntilItIsTakenOver) {
  constexpr auto namespaces = kube::namespace_resource;
  provision_and_bind();
  const auto id = status("id");
  restore(binding_resource, "app", true);
  restore(instance_resource, "db");
  harness.server().remove(namespaces, {.name = "kube-system"});
  harness.server().add_json(namespaces, parse_object(R"({"metadata": {"name": "kube-system"}})"));
  change_instance(R"({"planName": "large"})");
  run(10min);
  EXPECT_EQ(status("id"), id);
  EXPECT_THAT(condition("db", "Held"), StartsWith("True OtherCluster"));
  EXPECT_THAT(condition("app", "Held"), StartsWith("True OtherCluster"));
  remove(instance_resource, "db");
  remove(binding_resource, "app");
  run(10min);
  EXPECT_THAT(changes(), ElementsAre("PUT", "PUT"));

  for (const auto& resource : {instance_resource, binding_resource}) {
    ASSERT_TRUE(harness.simulation().run(runtime::take_over(harness.server().client(), resource)));
  }
  run();
  EXPECT_THAT(broker.instances(), IsEmpty());
  EXPECT_FALSE(exists(instance_resource, "db"));
}

TEST_F(Identity, AnEditedAnnotationCannotSendParametersToAnotherBroker) {
  provision_and_bind();
  add(broker_resource, "other", R"({"url": "https://other.test"})");
  for (const auto& [resource, name] :
       {std::pair(binding_resource, "app"), std::pair(instance_resource, "db")}) {
    restore(resource, name);
    auto annotations = json::write(stored(resource, name)["metadata"].at("annotations"));
    annotations.replace(annotations.find(R"(\"data\")"), 8, R"(\"other\")");
    patch(resource, name, fmt::format(R"({{"metadata": {{"annotations": {}}}}})", annotations));
    run();
  }
  for (const auto& call : broker.calls()) {
    if (call.verb == Api::catalog) continue;
    EXPECT_THAT(call.request.url, StartsWith("https://broker.test"));
  }
}

TEST_F(Identity, IsNotSharedByACopy) {
  provision_and_bind();
  add_copy(instance_resource, stored(instance_resource, "db"), "twin", true);
  add_copy(binding_resource, stored(binding_resource, "app"), "app-twin", false);
  run();
  EXPECT_THAT(broker.instances(), SizeIs(2));
  EXPECT_THAT(broker.bindings(), SizeIs(2));
  remove(instance_resource, "twin");
  remove(binding_resource, "app-twin");
  run();
  EXPECT_EQ(broker.instances().at(0).subject.instance_id, status("id"));
  EXPECT_EQ(broker.bindings().at(0).subject.binding_id, status("id", "app"));
}

TEST_F(Identity, AnEditedAnnotationCannotBindToAnotherInstance) {
  provision_and_bind();
  add_instance("{}", "other");
  run();
  auto exported = json::write(stored(binding_resource, "app"));
  remove(binding_resource, "app");
  run();
  const auto owner = status("ownerID");
  exported.replace(exported.find(owner, exported.find("service-record")), owner.size(),
                   status("ownerID", "other"));
  add_copy(binding_resource, parse_object(exported), "app", false);
  run();
  EXPECT_EQ(broker.bindings().at(0).subject.instance_id, status("id"));
}

TEST_F(Identity, OutlastsTheLossOfTheAnnotation) {
  provision();
  const auto annotations = stored(instance_resource, "db")["metadata"].at("annotations");
  patch(instance_resource, "db", R"({"metadata": {"annotations": null, "finalizers": null}})");
  run();
  EXPECT_EQ(stored(instance_resource, "db")["metadata"].at("annotations"), annotations);
  remove(instance_resource, "db");
  run();
  EXPECT_THAT(changes(), ElementsAre("PUT", "DELETE"));
}

}  // namespace
}  // namespace davit::service
