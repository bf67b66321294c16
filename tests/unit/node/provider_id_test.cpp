#include <davit/machine/controllers.hpp>
#include <davit/machine/names.hpp>

#include "fixture.hpp"

namespace davit::testing {
namespace {

/// One instance, "12345", on a cloud that writes its own providerIDs.
class OneInstanceCloud : public Provider {
 public:
  explicit OneInstanceCloud(std::string provider_id) : provider_id_(std::move(provider_id)) {}

  [[nodiscard]] std::string name() const override { return "hcloud"; }
  Task<Scope> scope() override { co_return default_scope(); }

  Task<Lookup> find(InstanceIdentifier id) override {
    if (gone || id.id != "12345") co_return Absent{default_scope()};
    co_return instance();
  }

  Task<std::vector<InstanceStatus>> list(InstanceFilter /*filter*/) override {
    co_return std::vector(gone ? 0 : 1, instance());
  }

  Task<Creation> create(InstanceSpec /*spec*/, OwnerMark owner) override {
    gone = false;
    owner_ = std::move(owner);
    co_return instance();
  }

  Task<void> destroy(InstanceIdentifier id) override {
    gone = gone || id.id == "12345";
    co_return ok();
  }

  bool gone = false;

 private:
  [[nodiscard]] InstanceStatus instance() const {
    auto fields =
        InstanceBuilder("12345").named("web").of_provider(name()).internal_ip("10.0.0.1").fields();
    fields.identifier.custom_provider_id = provider_id_;
    fields.owner = owner_;
    return InstanceStatus::make(fields).value();
  }

  std::string provider_id_;
  std::optional<OwnerMark> owner_;
};

/// Its providerIDs are "<region>.<id>".
class DottedCloud final : public OneInstanceCloud {
 public:
  DottedCloud() : OneInstanceCloud("north.12345") {}

  [[nodiscard]] Result<InstanceIdentifier> read_provider_id(std::string_view text) const override {
    return InstanceIdentifier{.provider = name(),
                              .id = std::string(text.substr(text.find('.')).substr(1))};
  }
};

using ProviderIds = NodeControllers;

TEST_F(ProviderIds, OneWithNoLocationIsWrittenAndRead) {
  harness.use_provider(std::make_shared<OneInstanceCloud>("hcloud://12345"));
  server.add(NodeBuilder("web").uninitialized().build());
  server.add(NodeBuilder("given").uninitialized().provider_id("hcloud://12345").build());
  harness.run_for(10s);

  EXPECT_EQ(stored("web").spec.provider_id, "hcloud://12345");
  EXPECT_TRUE(is_initialized("web") && is_initialized("given"));
}

TEST_F(ProviderIds, AProvidersOwnFormServesANodesWholeLife) {
  const auto cloud = std::make_shared<DottedCloud>();
  harness.use_provider(cloud);
  server.add(NodeBuilder("web").uninitialized().build());
  server.add(NodeBuilder("makes-it-throw").provider_id("metal://7").build());
  harness.run_for(10min);
  EXPECT_EQ(stored("web").spec.provider_id, "north.12345");

  cloud->gone = true;
  harness.run_for(3min);
  EXPECT_FALSE(exists("web"));
  EXPECT_THAT(harness.events_about("makes-it-throw"),
              ElementsAre(IsWarningEvent("InstanceNotMine")));
}

TEST_F(ProviderIds, OneThatItsProviderCannotReadIsNeverWritten) {
  harness.use_provider(std::make_shared<OneInstanceCloud>("hcloud://north.12345"));
  server.add(NodeBuilder("web").uninitialized().build());
  harness.run_for(10s);

  EXPECT_EQ(stored("web").spec.provider_id, "");
  EXPECT_THAT(harness.events_about("web"),
              ElementsAre(IsWarningEvent("InitializationFailed", "does not read its providerID")));
}

TEST(MachineProviderIds, AProvidersOwnFormLinksTheNodeAndDeletesTheInstance) {
  Harness harness([](runtime::Manager& manager, const Cloud& cloud) {
    machine::add_machine_controller(manager, cloud);
    machine::add_cluster_controller(manager, cloud);
  });
  const auto cloud = std::make_shared<DottedCloud>();
  cloud->gone = true;
  harness.use_provider(cloud);
  auto& server = harness.server();
  const kube::ObjectMeta web{.name = "web", .ns = "default"};
  const auto add = [&](const kube::Resource& resource, const json::Object& spec) {
    server.install(resource);
    server.add_json(resource, {{"metadata", web.to_json()}, {"spec", spec}});
  };
  add(machine::cluster_resource, {});
  add(machine::machine_resource,
      {{"clusterName", "web"}, {"instance", json::Object{{"image", "any"}, {"flavor", "small"}}}});
  server.add(NodeBuilder("node").ready().provider_id("north.12345").build());
  harness.run_for(1min);
  EXPECT_THAT(json::write(server.find_json(machine::machine_resource, web.key()).value()),
              ::testing::AllOf(HasSubstr(R"("providerID":"north.12345")"),
                               HasSubstr(R"("phase":"Running")")));

  server.remove(machine::machine_resource, web.key());
  harness.run_for(10min);
  EXPECT_TRUE(cloud->gone);
  EXPECT_FALSE(server.find<Node>({"node"}));
}

}  // namespace
}  // namespace davit::testing
