#include <davit/cloud/instance_driver.hpp>
#include <davit/fake/provider.hpp>
#include <davit/testing/fake_ec2.hpp>
#include <davit/testing/fake_openstack.hpp>
#include <davit/testing/mock_provider.hpp>

#include "security_group_fixture.hpp"

namespace davit::testing {
namespace {

/// A real provider on a fake of its cloud, or else the fake provider.
class GroupsOnCloud : public ::testing::TestWithParam<std::string> {
 protected:
  std::shared_ptr<Provider> make_provider() {
    if (GetParam() == "openstack") return openstack.provider().value();
    if (GetParam() == "ec2") return ec2.provider(sim.context());
    return std::make_shared<fake::FakeProvider>(sim.context());
  }

  std::string copy(const std::string& name) {
    sim.run_for(1h);
    return sim.run(owner.groups().create_security_group(name, "", owner.record.mark)).value().id;
  }

  Simulation sim;
  FakeOpenStack openstack{sim.context()};
  FakeEc2 ec2{sim.context()};
  GroupOwner owner{sim, make_provider()};
};

INSTANTIATE_TEST_SUITE_P(Each, GroupsOnCloud, ::testing::Values("fake", "openstack", "ec2"),
                         [](const auto& one) { return one.param; });

TEST_P(GroupsOnCloud, ComeWithTheirRulesAndGoAlthoughTheyNameEachOther) {
  ASSERT_THAT(owner.converge(), IsOk());
  EXPECT_THAT(owner.rules_of(owner.id("db")),
              ElementsAre("ingress tcp 5432-5432 " + owner.id("web")));
  EXPECT_THAT(owner.rules_of(owner.id("web")),
              UnorderedElementsAre("egress any 0.0.0.0/0", "ingress tcp 443-443 0.0.0.0/0",
                                   "ingress any " + owner.id("db")));

  ASSERT_THAT(owner.remove(), IsOk());
  EXPECT_THAT(owner.listed(), IsEmpty());
  EXPECT_LT(sim.elapsed(), 10s);
}

TEST_P(GroupsOnCloud, HaveTheirDriftMended) {
  owner.spec.groups["db"] = {
      {.protocol = "udp"}, {.ipv6 = true, .protocol = "icmp"}, {.protocol = "gre"}};
  ASSERT_THAT(owner.converge(), IsOk());
  const auto id = owner.id("db");
  const auto wanted = owner.rules_of(id);
  const auto group = sim.run(owner.groups().find_security_group(id)).value().value();
  ASSERT_THAT(sim.run(owner.groups().remove_security_rules(id, {group.rules.front()})), IsOk());
  ASSERT_THAT(sim.run(owner.groups().add_security_rules(
                  id, {tcp_rule(23, "0.0.0.0/0").canonical().value()})),
              IsOk());

  ASSERT_THAT(owner.converge(), IsOk());
  EXPECT_THAT(owner.rules_of(id), ::testing::UnorderedElementsAreArray(wanted));
  const owned::Engine engine(owner.cloud);
  EXPECT_TRUE(sim.run(engine.observe(owner.driver, owner.record)).value().done());
}

TEST_P(GroupsOnCloud, AreMadeAgainWhenLost) {
  owner.spec.groups["web"].pop_back();
  ASSERT_THAT(owner.converge(), IsOk());
  const auto lost = owner.id("db");
  ASSERT_THAT(sim.run(owner.groups().delete_security_group(lost)), IsOkAnd(true));

  ASSERT_THAT(owner.converge(), IsOk());
  EXPECT_NE(owner.id("db"), lost);
  EXPECT_THAT(owner.rules_of(owner.id("db")), SizeIs(1));
  EXPECT_THAT(owner.listed(), SizeIs(2));
}

TEST_P(GroupsOnCloud, WaitWhileAnInstanceHasThem) {
  ASSERT_THAT(owner.converge(), IsOk());
  const auto web = owner.id("web");
  const bool on_ec2 = GetParam() == "ec2";
  const InstanceSpec spec{
      .name = "member",
      .image = on_ec2 ? "linux" : "tiny",
      .machine_type = "m1.small",
      .interfaces = {{.network = on_ec2 ? "main" : "private", .subnet = on_ec2 ? "front" : ""}},
      .security_groups = {owner.id("db"), web}};
  const auto driver = std::make_shared<InstanceDriver>(owner.cloud, InstanceRequest{.spec = spec});
  const owned::Engine engine(owner.cloud);
  owned::Record member{.mark = {"c1", "member"}};
  const auto save = std::bind_front(&GroupOwner::store, &owner);
  ASSERT_THAT(sim.run(engine.ensure(driver, member, save)), IsOk());

  EXPECT_THAT(owner.advance(true).value().message, HasSubstr("in use"));
  EXPECT_THAT(owner.rules_of(web), SizeIs(3));

  ASSERT_TRUE(sim.run_until(
      [&] { return sim.run(engine.ensure_removed(driver, member, save)).value().done(); }, 1min));
  ASSERT_THAT(owner.remove(), IsOk());
  EXPECT_THAT(owner.listed(), IsEmpty());
}

TEST_P(GroupsOnCloud, SpareAUsersCopy) {
  ASSERT_THAT(owner.converge(), IsOk());
  const auto copied = copy(GetParam() == "ec2" ? "copy" : "shop-db");
  const auto rules = owner.rules_of(copied);

  EXPECT_THAT(owner.converge().value().spared, SizeIs(1));
  ASSERT_THAT(owner.remove(), IsOk());
  EXPECT_THAT(owner.listed(), ElementsAre(::testing::Field(&SecurityGroupStatus::id, copied)));
  EXPECT_EQ(owner.rules_of(copied), rules);
}

TEST(GroupsOnOpenStack, AreMadeOnceWhateverHappensToTheRequest) {
  using enum FakeOpenStack::Fault::Kind;
  for (const auto kind : {lose_reply, act_late, act_twice, fail_after_effect}) {
    for (int skip = 0; skip < 4; ++skip) {
      SCOPED_TRACE(fmt::format("fault {} at POST {}", int(kind), skip));
      Simulation sim;
      FakeOpenStack cloud(sim.context());
      cloud.inject(
          {.method = "POST", .path = "/security-group", .kind = kind, .delay = 20s, .skip = skip});
      GroupOwner owner(sim, cloud.provider().value());
      std::ignore = owner.converge();
      owner.restart();

      ASSERT_THAT(owner.converge(), IsOk());
      sim.run_for(5min);
      ASSERT_THAT(owner.converge(), IsOk());
      EXPECT_THAT(owner.listed(), SizeIs(2));
      EXPECT_THAT(owner.rules_of(owner.id("web")), SizeIs(3));
    }
  }
}

/// Sends each create twice, and passes on the second reply.
class ResendingProxy final : public http::Transport {
 public:
  explicit ResendingProxy(FakeEc2 cloud) : cloud_(std::move(cloud)) {}

  Task<http::Response> send(http::Request request) override {
    if (request.body.contains("CreateSecurityGroup")) std::ignore = cloud_.serve(request);
    co_return cloud_.serve(request);
  }

 private:
  FakeEc2 cloud_;
};

class GroupsOnEc2 : public ::testing::Test {
 protected:
  Simulation sim;
  FakeEc2 cloud{sim.context()};
  GroupOwner owner{sim, cloud.provider(sim.context(), std::make_shared<ResendingProxy>(cloud))};
};

TEST_F(GroupsOnEc2, AreKnownAsOursAfterAResentCreateThatListsHide) {
  cloud.behaviour().lag = 30s;
  EXPECT_THAT(owner.converge(), FailsWith(Code::unavailable));
  cloud.behaviour().lag = 0s;

  ASSERT_THAT(owner.converge(), IsOk());
  ASSERT_THAT(owner.remove(), IsOk());
  EXPECT_THAT(owner.listed(), IsEmpty());
}

TEST_F(GroupsOnEc2, AreToldApartAfterAResentCreateIfTheirNamesAreOfOneLength) {
  for (const auto* name : {"api", "dns", "git", "log"}) {
    const auto made = sim.run(owner.groups().create_security_group(name, "", owner.record.mark));
    EXPECT_THAT(made, IsOkAnd(::testing::Field(&SecurityGroupStatus::name, name)));
  }
}

TEST_F(GroupsOnEc2, NeverTakeAnUnmarkedNamesake) {
  owner.spec = {.network = "main", .groups = {{"web", {}}}};
  EXPECT_THAT(owner.converge(), FailsWith(Code::already_exists, "without our owner mark"));
  EXPECT_THAT(owner.record.parts, IsEmpty());
}

TEST_F(GroupsOnEc2, RefuseARuleThatWouldAllowMoreThanItSays) {
  owner.spec.groups["db"] = {{.protocol = "sctp", .port_min = 9}};
  EXPECT_THAT(owner.converge(), FailsWith(Code::invalid_argument, "'ingress 132 9-9 0.0.0.0/0'"));
  owner.spec.groups["db"] = {{.ipv6 = true, .remote_managed_group = "web"}};
  EXPECT_THAT(owner.converge(), FailsWith(Code::invalid_argument, "covers IPv4 and IPv6"));
}

TEST(GroupsOnMock, KeepTheirOldRulesWhileANewOneIsNotListed) {
  Simulation sim;
  const auto provider = std::make_shared<::testing::StrictMock<MockSecurityGroupProvider>>();
  GroupOwner owner(sim, provider);
  owner.spec.groups = {{"db", {tcp_rule(22, "")}}};
  const std::vector<SecurityGroupStatus> groups{
      {.id = "g1", .name = "shop-db", .owner = owner.record.mark, .rules = {tcp_rule(21, "")}}};
  EXPECT_CALL(*provider, list_security_groups).WillOnce(CoReturn(groups));
  EXPECT_CALL(*provider, add_security_rules("g1", SizeIs(1)))
      .WillOnce(CoFail(Error{.code = Code::already_exists}));

  EXPECT_EQ(owner.advance().value().retry_after, 5s);
}

}  // namespace
}  // namespace davit::testing
