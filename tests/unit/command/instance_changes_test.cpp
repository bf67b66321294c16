#include "instance_changes.hpp"

#include <array>
#include <cstdlib>
#include <sstream>

#include <davit/command/run.hpp>
#include <davit/fake/provider.hpp>
#include <davit/testing/matchers.hpp>
#include <davit/testing/simulation.hpp>

#include "instance_output.hpp"

namespace davit::testing {
namespace {

using namespace std::chrono_literals;
using ::testing::HasSubstr;
using ::testing::IsEmpty;
using ::testing::SizeIs;

class InstanceChanges : public ::testing::Test {
 protected:
  Simulation sim;
  std::shared_ptr<fake::FakeProvider> provider =
      std::make_shared<fake::FakeProvider>(sim.context());
  std::ostringstream progress;
  command::InstanceChanges changes{Cloud(sim.context(), provider), sim.context().clock, progress,
                                   true};
  const InstanceSpec full{.name = "web",
                          .image = "os",
                          .machine_type = "small",
                          .interfaces = {{.network = "private"}},
                          .extra_volumes = {{"data", 1}}};

  /// A process that knows nothing of the earlier ones.
  command::InstanceChanges another_run() {
    return {Cloud(sim.context(), provider), sim.context().clock, progress, true};
  }

  std::string create_full() {
    return sim.run(another_run().create(full, FloatingIpSpec{"public"})).value().identifier().id;
  }

  std::string id_of(ResourceKind kind) {
    const auto parts = provider->resources();
    return std::ranges::find(parts, kind, &OwnedResource::kind)->id;
  }
};

TEST_F(InstanceChanges, DeleteQuicklyAndRefuseAMistypedNameAtOnce) {
  create_full();
  const auto before = sim.elapsed();
  EXPECT_THAT(sim.run(changes.remove("wbe", false)), FailsWith(Code::not_found));
  EXPECT_THAT(sim.run(changes.remove("web", false)), IsOk());
  EXPECT_LT(sim.elapsed() - before, 2s);
  EXPECT_TRUE(provider->instances().empty() && provider->resources().empty());
}

TEST_F(InstanceChanges, WaitForNoFloatingIpOnACloudThatHasNone) {
  struct Plain final : Provider {
    explicit Plain(Provider& whole) : inner(&whole) {}
    [[nodiscard]] std::string name() const override { return inner->name(); }
    Task<Scope> scope() override { return inner->scope(); }
    Task<Lookup> find(InstanceIdentifier id) override { return inner->find(id); }
    Task<std::vector<InstanceStatus>> list(InstanceFilter by) override { return inner->list(by); }
    Task<Creation> create(InstanceSpec spec, OwnerMark mark) override {
      return inner->create(spec, mark);
    }
    Task<void> destroy(InstanceIdentifier id) override { return inner->destroy(id); }
    Provider* inner;
  };
  provider->add_instance({.name = "web",
                          .addresses = {{.type = AddressType::external_ip, .address = "192.0.2.1"}},
                          .owner = command::mark_for_name("web")});
  const Cloud cloud(sim.context(), std::make_shared<Plain>(*provider));
  command::InstanceChanges plain(cloud, sim.context().clock, progress, true);
  EXPECT_THAT(sim.run(plain.remove("web", false)), IsOk());
  EXPECT_LT(sim.elapsed(), 2s);
  EXPECT_THAT(provider->instances(), IsEmpty());
}

TEST_F(InstanceChanges, ShowTheMetadataThatWasGivenAndNoneOfTheirOwn) {
  auto spec = full;
  spec.metadata = {{"team", "a b"}};
  const auto made = sim.run(changes.create(spec, std::nullopt)).value();
  std::ostringstream table;
  command::print_metadata(table, made);
  EXPECT_EQ(table.str(), "\nMETADATA   VALUE\nteam       a b\n");
  std::ostringstream as_yaml;
  command::print_instance(as_yaml, {"yaml"}, made, {});
  EXPECT_THAT(as_yaml.str(), HasSubstr("metadata:\n  team: \"a b\"\ncreated"));
}

TEST_F(InstanceChanges, DeleteEveryPartWhileListsLag) {
  for (const auto kind : {ResourceKind::floating_ip, ResourceKind::port, ResourceKind::volume}) {
    create_full();
    provider->hide(kind, 100s);
    EXPECT_THAT(sim.run(another_run().remove("web", false)), IsOk());
    EXPECT_THAT(provider->instances(), IsEmpty());
    EXPECT_THAT(provider->resources(), IsEmpty()) << to_string(kind);
  }
}

TEST_F(InstanceChanges, DeleteAHiddenAddressOfAnInstanceThatHasNoFingerprint) {
  provider->edit_instance(create_full(), [](auto& fields) { fields.metadata.clear(); });
  provider->hide(ResourceKind::floating_ip, 100s);
  EXPECT_THAT(sim.run(changes.remove("web", false)), IsOk());
  EXPECT_THAT(provider->resources(), IsEmpty());
}

TEST_F(InstanceChanges, SpareAndReportAUsersCopyAtEveryDelete) {
  create_full();
  sim.run_for(1h);
  const auto copy = provider->copy(id_of(ResourceKind::volume), "backup");
  EXPECT_THAT(sim.run(another_run().remove("web", false)), IsOk());
  EXPECT_THAT(progress.str(), HasSubstr("Spared volume " + copy + ", named 'backup'"));
  EXPECT_THAT(sim.run(another_run().remove("web", false)), FailsWith(Code::not_found));
  EXPECT_THAT(provider->resources(), SizeIs(1));
}

TEST_F(InstanceChanges, SpareACopyFromAnEarlierInstanceOfTheName) {
  std::size_t copies = 0;
  for (const auto* name : {"backup", "web-data-backup"}) {
    create_full();
    sim.run_for(1h);
    const auto parts = provider->resources();
    provider->copy(std::ranges::find(parts, "web-data", &OwnedResource::name)->id, name);
    ASSERT_THAT(sim.run(another_run().remove("web", false)), IsOk());
    sim.run_for(1h);
    create_full();
    ASSERT_THAT(sim.run(another_run().remove("web", false)), IsOk());
    EXPECT_THAT(provider->resources(), SizeIs(++copies)) << name;
  }
}

TEST_F(InstanceChanges, DeleteOneCopyWithoutTheOthers) {
  const auto id = create_full();
  sim.run_for(1h);
  provider->copy(id_of(ResourceKind::volume), "backup");
  provider->copy(id, "clone");
  ASSERT_THAT(sim.run(another_run().remove("web", false)), IsOk());
  EXPECT_THAT(sim.run(another_run().remove("clone", false)), IsOk());
  EXPECT_THAT(provider->instances(), IsEmpty());
  EXPECT_THAT(provider->resources(), SizeIs(1));
}

TEST_F(InstanceChanges, DeleteACopyWithoutItsOriginalsParts) {
  const auto id = create_full();
  sim.run_for(1h);
  provider->copy(id, "clone");
  EXPECT_THAT(sim.run(changes.remove("clone", false)), IsOk());
  EXPECT_THAT(provider->instances(), SizeIs(1));
  EXPECT_THAT(provider->resources(), SizeIs(3));
}

TEST_F(InstanceChanges, DeleteThePartsOfACreateThatMadeNoInstance) {
  provider->erase_instance(create_full());
  EXPECT_THAT(sim.run(changes.remove("web", false)), IsOk());
  EXPECT_THAT(provider->resources(), IsEmpty());
}

Task<void> drop_status(Task<InstanceStatus> task) {
  DAVIT_CO_CHECK(co_await std::move(task));
  co_return ok();
}

TEST_F(InstanceChanges, LeaveOneInstanceIfAKilledCreateIsRunAgainWhileListsLag) {
  const auto kill_and_rerun = [&](const InstanceSpec& spec) {
    auto first = another_run();
    auto running = sim.start(drop_status(first.create(spec, std::nullopt)));
    ASSERT_TRUE(sim.run_until([&] { return !provider->instances().empty(); }, 1min));
    running.stop();
    EXPECT_THAT(sim.run(another_run().create(spec, std::nullopt)), IsOk());
    EXPECT_THAT(provider->instances(), SizeIs(1));
    EXPECT_THAT(sim.run(another_run().remove("web", false)), IsOk());
    EXPECT_THAT(provider->resources(), IsEmpty());
  };
  // Its parts give the first run away, so no second instance is asked for.
  provider->hide(ResourceKind::instance, 100s);
  kill_and_rerun(full);
  EXPECT_EQ(provider->count(fake::Operation::create), 1);
  // Nothing does, so one is made, and removed again.
  provider->behaviour().lag = 100s;
  kill_and_rerun({.name = "web", .image = "os", .machine_type = "small"});
  kill_and_rerun(full);
}

TEST_F(InstanceChanges, LeaveARenamedInstanceAloneUnderItsOldName) {
  const InstanceSpec spec{.name = "web", .image = "os", .machine_type = "small"};
  const auto id = sim.run(changes.create(spec, std::nullopt)).value().identifier().id;
  provider->edit_instance(id, [](InstanceStatus::Fields& fields) { fields.name = "db"; });

  EXPECT_THAT(sim.run(changes.remove("web", false)),
              FailsWith(Code::failed_precondition, "now named 'db'"));
  EXPECT_THAT(sim.run(changes.create(spec, std::nullopt)),
              FailsWith(Code::failed_precondition, "now named 'db'"));
  EXPECT_EQ(provider->instances().size(), 1U);

  EXPECT_THAT(sim.run(changes.remove("db", false)), IsOk());
  EXPECT_TRUE(provider->instances().empty() && provider->resources().empty());
}

TEST_F(InstanceChanges, ResumeOnlyWithTheSameSpec) {
  const InstanceSpec spec{.name = "web", .image = "os", .machine_type = "small"};
  const auto id = sim.run(changes.create(spec, std::nullopt)).value().identifier().id;
  const auto create_with = [&](void (*edit)(InstanceSpec&)) {
    auto other = spec;
    edit(other);
    return sim.run(changes.create(other, std::nullopt));
  };
  const std::vector<std::pair<std::string, void (*)(InstanceSpec&)>> edits{
      {"--image", [](InstanceSpec& other) { other.image = "new"; }},
      {"--flavor", [](InstanceSpec& other) { other.machine_type = "big"; }},
      {"--zone", [](InstanceSpec& other) { other.zone = "zone-b"; }},
      {"--network", [](InstanceSpec& other) { other.interfaces = {{.network = "n"}}; }},
      {"--security-group", [](InstanceSpec& other) { other.security_groups = {"g"}; }},
      {"--user-data", [](InstanceSpec& other) { other.user_data = Secret("u"); }},
      {"--volume", [](InstanceSpec& other) { other.extra_volumes = {{"v", 1}}; }},
      {"--metadata", [](InstanceSpec& other) { other.metadata["k"] = ""; }}};
  for (const auto& [flag, edit] : edits) {
    EXPECT_THAT(create_with(edit), FailsWith(Code::already_exists, "differs in " + flag + ";"));
  }
  EXPECT_THAT(create_with([](InstanceSpec& same) { same.zone = "zone-a"; }), IsOk());

  // As an instance that 0.1 made.
  provider->edit_instance(id, [](InstanceStatus::Fields& fields) { fields.metadata.clear(); });
  EXPECT_THAT(create_with(edits[1].second), FailsWith(Code::already_exists, "--flavor"));
  EXPECT_THAT(sim.run(changes.create(spec, std::nullopt)), IsOk());
  EXPECT_THAT(progress.str(), ::testing::HasSubstr("Only its flavor and zone could be compared"));
  EXPECT_EQ(provider->count(fake::Operation::create), 1);
}

TEST_F(InstanceChanges, TakeAnotherPoolOnlyUntilAnAddressIsAllocated) {
  const auto create = [&](const std::string& pool) {
    return sim.run(changes.create({.name = "web", .image = "os", .machine_type = "small"},
                                  FloatingIpSpec{.pool = pool}));
  };
  provider->inject({.operation = fake::Operation::attach_floating_ip,
                    .error = {.code = Code::invalid_argument, .message = "no such pool"}});
  EXPECT_THAT(create("pubilc"), FailsWith(Code::invalid_argument, "no such pool"));
  EXPECT_THAT(create("public"), IsOk());
  EXPECT_THAT(create("other"), FailsWith(Code::already_exists, "differs in --floating-ip;"));
}

TEST_F(InstanceChanges, WaitOutACreateFromWhenItFailed) {
  provider->behaviour().latency = 50s;
  provider->behaviour().lag = 115s;
  provider->inject(
      {.operation = fake::Operation::create, .kind = fake::Fault::Kind::fail_after_effect});
  const InstanceSpec spec{.name = "web", .image = "os", .machine_type = "small"};
  EXPECT_THAT(sim.run(changes.create(spec, std::nullopt)), IsOk());
  EXPECT_EQ(provider->count(fake::Operation::create), 1);
}

TEST_F(InstanceChanges, FailAtOnceIfTheCloudSaysWhyTheNewInstanceEnded) {
  provider->behaviour().boot_time = std::chrono::hours(1);
  provider->behaviour().false_absence = true;
  provider->behaviour().absence_reason = "VolumeLimitExceeded";
  const InstanceSpec spec{.name = "web", .image = "os", .machine_type = "small"};
  EXPECT_THAT(sim.run(changes.create(spec, std::nullopt)),
              FailsWith(Code::failed_precondition, "VolumeLimitExceeded"));
}

TEST(EmbeddedCommand, GivesTheCloudOfADryRunAContextThatRefusesChanges) {
  auto own = fake::provider_entry();
  own.make = [](const ProviderSettings& settings) -> Result<std::shared_ptr<Provider>> {
    std::_Exit(settings.context.dry_run ? 7 : 8);
  };
  const std::array words{"davit", "manager", "--cloud-provider=fake", "--kubeconfig=/no/such",
                         "--dry-run"};
  EXPECT_EXIT(command::run(words.size(), words.data(), {own}), ::testing::ExitedWithCode(7), "");
  EXPECT_EXIT(command::run(words.size() - 1, words.data(), {own}), ::testing::ExitedWithCode(8),
              "");
}

TEST(EmbeddedCommand, PrefersTheUsersProviderToABuiltInOneOfItsName) {
  auto own = fake::provider_entry();
  own.name = "openstack";
  const std::array words{"davit", "instance", "list", "--cloud-provider=openstack"};
  EXPECT_EXIT(std::_Exit(command::run(words.size(), words.data(), {own})),
              ::testing::ExitedWithCode(0), "");
}

}  // namespace
}  // namespace davit::testing
