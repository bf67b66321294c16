#include <map>

#include <davit/cloud/instance_driver.hpp>
#include <davit/cloud/owned/engine.hpp>

#include "fixture.hpp"

// The engine on providers that offer only what release 0.1 asked of them.
namespace davit::testing {
namespace {

class PlainProvider : public Provider {
 public:
  explicit PlainProvider(Clock& clock) : clock_(&clock) {}

  [[nodiscard]] std::string name() const override { return "plain"; }
  Task<Scope> scope() override { co_return default_scope(); }

  Task<Lookup> find(InstanceIdentifier id) override {
    for (const auto& instance : visible()) {
      if (instance.identifier().id == id.id) co_return instance;
    }
    co_return Absent{.scope = default_scope()};
  }
  Task<std::vector<InstanceStatus>> list(InstanceFilter /*filter*/) override {
    co_return visible();
  }
  Task<Creation> create(InstanceSpec spec, OwnerMark owner) override {
    const auto id = add(spec.name, owner);
    if (answers_pending) co_return Pending{"the order has been placed"};
    co_return instances.at(id).first;
  }
  Task<void> destroy(InstanceIdentifier id) override {
    instances.erase(id.id);
    co_return ok();
  }

  std::string add(const std::string& name, const OwnerMark& owner) {
    ++made;
    const auto id = name_is_id ? name : fmt::format("vm-{}", made);
    auto fields = InstanceBuilder(id).of_provider("plain").owned_by(owner).fields();
    fields.name = shown_name.value_or(name);
    fields.created = time();
    instances.insert_or_assign(id,
                               std::pair(InstanceStatus::make(fields).value(), clock_->after(lag)));
    return id;
  }
  [[nodiscard]] std::optional<WallTime> time() const {
    return gives_times ? std::optional(clock_->wall_now()) : std::nullopt;
  }

  bool answers_pending = false;
  bool gives_times = false;
  bool name_is_id = false;
  std::optional<std::string> shown_name;
  Duration lag{};
  int made = 0;
  /// By id, each with the time from which it shows.
  std::map<std::string, std::pair<InstanceStatus, TimePoint>> instances;

 private:
  [[nodiscard]] std::vector<InstanceStatus> visible() const {
    std::vector<InstanceStatus> shown;
    for (const auto& [id, entry] : instances) {
      if (entry.second <= clock_->now()) shown.push_back(entry.first);
    }
    return shown;
  }

  Clock* clock_;
};

class PlainProviderWithParts final : public PlainProvider, public OwnedResources {
 public:
  using PlainProvider::PlainProvider;

  Task<std::vector<OwnedResource>> list_owned(OwnerFilter /*filter*/) override { co_return parts; }
  Task<void> remove_owned(OwnedResource resource) override {
    std::erase(parts, resource);
    co_return ok();
  }

  std::vector<OwnedResource> parts;
};

/// As the manual advises where an instance takes several requests: the mark comes last.
class MarkLastProvider final : public PlainProvider, public OwnedResources {
 public:
  using PlainProvider::PlainProvider;

  Task<Creation> create(InstanceSpec spec, OwnerMark owner) override {
    if (unfinished.empty()) {
      unfinished.push_back({.id = fmt::format("vm-{}", made + 1),
                            .name = spec.name,
                            .owner = owner,
                            .scope = default_scope()});
      co_return fail(Code::unavailable, "the power-on failed");
    }
    unfinished.clear();
    co_return co_await PlainProvider::create(spec, owner);
  }
  Task<std::vector<OwnedResource>> list_owned(OwnerFilter /*filter*/) override {
    co_return unfinished;
  }
  Task<void> remove_owned(OwnedResource resource) override {
    std::erase(unfinished, resource);
    co_return ok();
  }

  std::vector<OwnedResource> unfinished;
};

template <class ProviderType>
class OnProvider : public ::testing::Test {
 protected:
  /// Calls until the answer is no longer `Pending`.
  template <class Call>
  auto repeat(Call call) {
    auto answer = sim.run(call());
    for (int round = 0; round < 100 && answer && answer->index() == 1; ++round) {
      sim.run_for(5s);
      answer = sim.run(call());
    }
    return answer;
  }
  Result<Creation> create() {
    return repeat([&] { return cloud.create(spec, ownership); });
  }
  Result<Removal> remove() {
    return repeat([&] { return cloud.remove_all_owned(ownership, std::nullopt); });
  }

  Simulation sim;
  std::shared_ptr<ProviderType> provider = std::make_shared<ProviderType>(sim.clock());
  Cloud cloud{sim.context(), provider};
  InstanceSpec spec{.name = "Web_1", .image = "debian", .machine_type = "small"};
  Ownership ownership{.mark = {"cluster", "web"}, .scope = default_scope()};
};

using OnPlainProvider = OnProvider<PlainProvider>;
using OnMarkLastProvider = OnProvider<MarkLastProvider>;

TEST_F(OnMarkLastProvider, AnUnfinishedInstanceIsFinished) {
  ASSERT_THAT(sim.run(cloud.create(spec, ownership)), FailsWith(Code::unavailable));
  EXPECT_THAT(create(), IsPresent());
  EXPECT_THAT(create(), IsPresent());
  EXPECT_EQ(provider->made, 1);
  EXPECT_THAT(provider->instances, SizeIs(1));
  EXPECT_THAT(remove(), IsRemoved());
  EXPECT_THAT(provider->instances, IsEmpty());
}

TEST_F(OnMarkLastProvider, AnUnfinishedInstanceIsRemoved) {
  ASSERT_THAT(sim.run(cloud.create(spec, ownership)), FailsWith(Code::unavailable));
  EXPECT_THAT(remove(), IsRemoved());
  EXPECT_THAT(provider->unfinished, IsEmpty());
}

TEST_F(OnPlainProvider, WhatACreateMadeBeforeItAnsweredPendingIsRemovedThoughListsLag) {
  provider->answers_pending = true;
  provider->lag = 30s;
  ASSERT_THAT(sim.run(cloud.create(spec, ownership)), IsPending());
  EXPECT_THAT(remove(), IsRemoved());
  EXPECT_THAT(provider->instances, IsEmpty());
}

TEST_F(OnPlainProvider, WhatRepeatedCreatesMadeWhileListsLaggedIsRemoved) {
  provider->answers_pending = true;
  provider->lag = 12s;
  for (const bool gives_times : {true, false}) {
    provider->gives_times = gives_times;
    ownership.mark.owner += "x";
    ASSERT_THAT(create(), IsPresent());
    sim.run_for(1h);
    EXPECT_THAT(remove(), IsRemoved());
    EXPECT_THAT(provider->instances, IsEmpty());
  }
}

TEST_F(OnPlainProvider, ALaterCopyIsSparedThoughTheCloudGivesNoTimes) {
  ASSERT_THAT(create(), IsPresent());
  sim.run_for(1h);
  const auto copy = provider->add(spec.name, ownership.mark);
  EXPECT_THAT(remove(), IsRemoved());
  EXPECT_THAT(provider->instances, ElementsAre(::testing::Key(copy)));
}

TEST_F(OnPlainProvider, AfterARestartAnInstanceIsKnownByTheCloudsSpellingOfItsName) {
  for (const auto* name : {"web-1", ""}) {
    provider->shown_name = name;
    ownership.mark.owner += "x";
    ASSERT_THAT(create(), IsPresent());
    cloud = Cloud(sim.context(), provider);
    EXPECT_THAT(create(), IsPresent());
    EXPECT_THAT(remove(), IsRemoved());
    EXPECT_THAT(provider->instances, IsEmpty());
  }
}

TEST_F(OnPlainProvider, AnInstanceThatTheCloudGivesAnotherNameIsOurs) {
  provider->shown_name = "team-web";
  ASSERT_THAT(create(), IsPresent());
  EXPECT_THAT(remove(), IsRemoved());
  EXPECT_THAT(provider->instances, IsEmpty());
}

TEST_F(OnPlainProvider, AnInstanceWithTheIdOfADeletedOneIsKept) {
  provider->name_is_id = true;
  for (const bool answers_pending : {false, false, true}) {
    provider->answers_pending = answers_pending;
    provider->made = 0;
    EXPECT_THAT(create(), IsPresent());
    EXPECT_THAT(create(), IsPresent());
    EXPECT_EQ(provider->made, 1);
    ASSERT_THAT(sim.run(cloud.destroy({.id = spec.name})), IsOk());
  }
}

class OnPlainProviderWithParts : public OnProvider<PlainProviderWithParts> {
 protected:
  void add_part(ResourceKind kind, const std::string& id) {
    provider->parts.push_back({.kind = kind,
                               .id = id,
                               .name = id,
                               .owner = ownership.mark,
                               .scope = default_scope(),
                               .created = provider->time()});
  }
};

TEST_F(OnPlainProviderWithParts, AnotherKindOfPartThatCameWithTheInstanceIsRemoved) {
  provider->gives_times = true;
  ASSERT_THAT(create(), IsPresent());
  sim.run_for(3s);
  add_part(ResourceKind::other, "dns-record");
  sim.run_for(1h);
  add_part(ResourceKind::other, "copy");
  EXPECT_THAT(remove(), IsRemoved());
  EXPECT_THAT(provider->parts, ElementsAre(HasId("copy")));
}

TEST_F(OnPlainProviderWithParts, ALaterCopyOfARecordedPartIsSparedThoughTheCloudGivesNoTimes) {
  ASSERT_THAT(create(), IsPresent());
  add_part(ResourceKind::volume, "disk");
  sim.run_for(1h);
  ASSERT_THAT(create(), IsPresent());
  add_part(ResourceKind::volume, "copy");
  EXPECT_THAT(remove(), IsRemoved());
  EXPECT_THAT(provider->parts, ElementsAre(HasId("copy")));
}

}  // namespace
}  // namespace davit::testing
