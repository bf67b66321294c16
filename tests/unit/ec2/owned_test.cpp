#include <boost/algorithm/string/replace.hpp>

#include <davit/cloud/instance_actions.hpp>
#include <davit/testing/fake_ec2.hpp>
#include <davit/testing/matchers.hpp>
#include <davit/testing/simulation.hpp>

#include "support/function_transport.hpp"
#include "support/removal.hpp"

namespace davit::testing {
namespace {

using namespace std::chrono_literals;
using ::testing::Not;

class Ec2Owned : public ::testing::Test {
 protected:
  Ec2Owned() { ec2.behaviour().boot_time = 10s; }

  Task<http::Response> send(http::Request request) {
    if (terminations_fail && request.body.contains("=TerminateInstances")) {
      co_return http::Response{.status = 503};
    }
    if (drops_tags && request.body.contains("=RunInstances")) {
      boost::replace_all(request.body, "davit-", "other-");
    }
    auto reply = ec2.serve(request);
    if (alters_tokens) boost::replace_all(reply.body, "<clientToken>", "<clientToken>x");
    co_return reply;
  }

  Result<Creation> create() { return sim.run(provider->create(spec, mark)); }
  [[nodiscard]] std::string state() const {
    return ec2.inventory().instances.begin()->second.state;
  }

  Simulation sim;
  FakeEc2 ec2{sim.context()};
  bool drops_tags = false;
  bool alters_tokens = false;
  bool terminations_fail = false;
  std::shared_ptr<Provider> provider = ec2.provider(
      sim.context(), std::make_shared<FunctionTransport>(std::bind_front(&Ec2Owned::send, this)));
  OwnerMark mark{.cluster = "c1", .owner = "m1"};
  InstanceSpec spec{.name = "web", .image = "linux", .machine_type = "t3.micro"};
};

TEST_F(Ec2Owned, TheNextCreateRepeatsTheTerminationOfAnInstanceWithNoTags) {
  drops_tags = terminations_fail = true;
  EXPECT_THAT(create(), Not(IsOk()));
  sim.run_for(1h);
  EXPECT_THAT(create(), Not(IsOk()));
  EXPECT_EQ(state(), "running");
  terminations_fail = false;
  EXPECT_THAT(create(), FailsWith(Code::failed_precondition, "was terminated"));
  EXPECT_EQ(state(), "terminated");
  EXPECT_EQ(ec2.inventory().instances.size(), 1);
}

TEST_F(Ec2Owned, AnInstanceWithNoTagsGoesWithItsOwner) {
  drops_tags = terminations_fail = true;
  EXPECT_THAT(create(), Not(IsOk()));
  sim.run_for(1h);
  terminations_fail = false;
  EXPECT_THAT(remove_by_mark(sim, provider, mark), IsOkAnd(Removal(Removed())));
  EXPECT_EQ(state(), "terminated");
}

TEST_F(Ec2Owned, AnInstanceWithNoTagsStaysOnceSomeoneHasMarkedIt) {
  drops_tags = terminations_fail = true;
  EXPECT_THAT(create(), Not(IsOk()));
  sim.run_for(1h);
  terminations_fail = false;
  ec2.inventory().instances.begin()->second.tags = {{"davit-cluster", "c1"}, {"davit-owner", "m2"}};
  EXPECT_THAT(create(), FailsWith(Code::failed_precondition, "does not bear the mark"));
  EXPECT_EQ(state(), "running");
}

TEST_F(Ec2Owned, EveryVolumeGoesEvenWithNoRecordButACopyStays) {
  spec.extra_volumes = {{.name = "a", .size_gib = 1}, {.name = "b", .size_gib = 1}};
  ASSERT_THAT(create(), IsOk());
  sim.run_for(1h);
  auto& volumes = ec2.inventory().volumes;
  for (auto& [id, volume] : volumes) volume.delete_on_termination = false;
  auto copy = volumes.begin()->second;
  copy.id = "vol-0000c0de";
  copy.instance.clear();
  copy.created = sim.clock().wall_now();
  volumes[copy.id] = copy;

  const Cloud cloud(sim.context(), provider);
  const auto driver = std::make_shared<InstanceDriver>(cloud, InstanceRequest{.spec = spec});
  owned::Record record{.mark = mark, .recovered = true};
  EXPECT_TRUE(
      sim.run(owned::Engine(cloud).ensure_removed(driver, record, discard_record)).value().done());
  EXPECT_THAT(ec2.inventory().volumes, ::testing::ElementsAre(::testing::Key(copy.id)));
}

TEST_F(Ec2Owned, WithNoRecordAndNoSpecCopiesStayEvenUnderTheSameName) {
  const auto made = std::get<InstanceStatus>(create().value());
  auto& held = ec2.inventory();
  const auto copy = [&](auto& all, auto original, const char* id) -> auto& {
    original.id = id;
    return all[id] = original;
  };
  const auto instance = held.instances.begin()->second;
  const auto root = held.volumes.begin()->second;
  copy(held.instances, instance, "i-0000c0de").client_token = "the-consoles";
  copy(held.instances, instance, "i-0001c0de").client_token = "";
  copy(held.volumes, root, "vol-0000c0de").instance = "";
  auto& in_use = copy(held.volumes, root, "vol-0001c0de");
  in_use.instance = "i-0000000f";
  in_use.attached = root.created + 1min;
  sim.run_for(1h);

  const Cloud cloud(sim.context(), ec2.provider(sim.context()));
  const Ownership ownership{.mark = mark, .scope = made.scope()};
  const auto removal = [&] { return sim.run(cloud.remove_all_owned(ownership, std::nullopt)); };
  for (int call = 0; call < 20 && removal() != Removal(Removed()); ++call) sim.run_for(20s);
  EXPECT_EQ(removal(), Removal(Removed()));
  std::vector<std::string> left;
  const auto listed = sim.run(cloud.list_owned({})).value();
  for (const auto& one : listed) left.push_back(one.id);
  EXPECT_THAT(left,
              ::testing::ElementsAre("i-0000c0de", "i-0001c0de", "vol-0000c0de", "vol-0001c0de"));
}

TEST_F(Ec2Owned, TheVolumeOfACopyStaysWithItAndHoldsUpNoRemoval) {
  const auto made = std::get<InstanceStatus>(create().value());
  // As a backup restores them: with the tags, and with the root volume made attached.
  ec2.inventory().instances.begin()->second.client_token = "the-backups";
  sim.run_for(1h);

  const Cloud cloud(sim.context(), ec2.provider(sim.context()));
  const Ownership ownership{.mark = mark, .scope = made.scope()};
  const auto removal = [&] { return sim.run(cloud.remove_all_owned(ownership, std::nullopt)); };
  for (int call = 0; call < 20 && removal() != Removal(Removed()); ++call) sim.run_for(20s);
  EXPECT_EQ(removal(), Removal(Removed()));
  EXPECT_EQ(state(), "running");
  EXPECT_EQ(ec2.inventory().volumes.size(), 1);
}

TEST_F(Ec2Owned, ARootVolumeThatOutlivesItsInstanceGoesThoughOnlyTheInstanceIsRecorded) {
  const auto made = std::get<InstanceStatus>(create().value());
  ec2.inventory().volumes.begin()->second.delete_on_termination = false;
  sim.run_for(1h);
  ASSERT_THAT(sim.run(provider->destroy(made.identifier())), IsOk());
  sim.run_for(10min);

  const Cloud cloud(sim.context(), provider);
  const auto driver = std::make_shared<InstanceDriver>(cloud, InstanceRequest{.spec = spec});
  owned::Record record{.mark = mark, .scope = made.scope()};
  record.parts = {InstanceDriver::entry_of(made.identifier())};
  record.parts.front().created = made.fields().created;
  EXPECT_THAT(sim.run(owned::Engine(cloud).remove_and_wait(driver, record, discard_record, {})),
              IsOk());
  EXPECT_THAT(ec2.inventory().volumes, ::testing::IsEmpty());
}

TEST_F(Ec2Owned, WhatALaunchGivesIsNoCopyWhateverTokenItShows) {
  alters_tokens = true;
  EXPECT_FALSE(std::get<InstanceStatus>(create().value()).fields().may_be_copy);
}

TEST_F(Ec2Owned, OnlyARunningInstanceIsRebootedAndEachTypeGivesItsConsole) {
  const Cloud cloud(sim.context(), provider);
  const auto id = std::get<InstanceStatus>(create().value()).identifier();
  EXPECT_THAT(sim.run(reboot_instance(cloud, id)), FailsWith(Code::failed_precondition, "pending"));
  sim.run_for(10s);
  EXPECT_THAT(sim.run(reboot_instance(cloud, id, RebootKind::hard)), FailsWith(Code::unsupported));
  EXPECT_THAT(sim.run(reboot_instance(cloud, id)), IsOk());
  auto& instance = ec2.inventory().instances.at(id.id);
  EXPECT_EQ(instance.reboots, 1);

  EXPECT_THAT(sim.run(read_console(cloud, id)), IsOkAnd(""));
  instance.console_output = "booted\r\n";
  for (const auto* type : {"t3.micro", "t2.micro"}) {
    instance.type = type;
    EXPECT_THAT(sim.run(read_console(cloud, id)), IsOkAnd("booted\n")) << type;
  }
}

TEST_F(Ec2Owned, AnInstanceOfALaterTokenOfItsMarkIsNoCopy) {
  for (int life = 0; life < 3; ++life) {
    const auto made = std::get<InstanceStatus>(create().value());
    EXPECT_FALSE(made.fields().may_be_copy);
    ASSERT_THAT(sim.run(provider->destroy(made.identifier())), IsOk());
    sim.run_for(10min);
  }
  EXPECT_EQ(ec2.inventory().instances.size(), 3);
}

}  // namespace
}  // namespace davit::testing
