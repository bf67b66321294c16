#include <algorithm>
#include <random>

#include "fixture.hpp"

namespace davit::testing {
namespace {

TEST(InstanceIdentifier, PrintsTheProviderIdThatItRead) {
  for (const auto* text : {"openstack:///7", "openstack://RegionOne/7", "aws:///us-east-1a/7", "/7",
                           "RegionOne/7", "hcloud://7"}) {
    const auto parsed = InstanceIdentifier::parse(text);
    ASSERT_THAT(parsed, IsOkAnd(HasId("7"))) << text;
    EXPECT_EQ(parsed->provider_id(), text);
  }
}

TEST(InstanceIdentifier, RefusesWhatNamesNoInstance) {
  for (const auto* text : {"", "7", "openstack://", "openstack:///", ":///7", "openstack:///7 "}) {
    EXPECT_THAT(InstanceIdentifier::parse(text), FailsWith(Code::invalid_argument)) << text;
  }
}

TEST(Cidr, PrintsItsNetwork) {
  EXPECT_EQ(::testing::PrintToString(Cidr::parse("10.1.2.3/16").value()), "10.1.0.0/16");
}

TEST(Scope, SurvivesItsStoredForm) {
  const Scope odd{"eu/west 100%", "a/b"};
  EXPECT_EQ(Scope::parse(odd.to_string()), odd);
  EXPECT_EQ(Scope::parse("/p"), (Scope{"", "p"}));
  for (const auto* text : {"", "r", "r/", "a/b/c", "r/%zz"})
    EXPECT_FALSE(Scope::parse(text)) << text;
}

TEST(InstanceStatus, CannotBeHalfFilled) {
  auto fields = InstanceBuilder("vm").fields();
  fields.identifier.scope.reset();

  EXPECT_THAT(InstanceStatus::make({}), FailsWith(Code::bad_reply));
  EXPECT_THAT(InstanceStatus::make(fields), FailsWith(Code::bad_reply, "scope"));
  EXPECT_THAT(InstanceStatus::make(InstanceBuilder("vm").internal_ip("10.0.0").fields()),
              FailsWith(Code::bad_reply, "10.0.0"));
  const auto unaddressed = InstanceStatus::make(InstanceBuilder("vm").internal_ip("").fields());
  EXPECT_TRUE(unaddressed.value().fields().addresses.empty());
}

TEST(InstanceSpec, NamesTheFieldThatIsWrongAndPrintsNoUserData) {
  InstanceSpec spec{.name = "a", .image = "i", .machine_type = "t", .user_data = Secret("hush")};
  EXPECT_THAT(spec.validate(), IsOk());
  EXPECT_THAT(::testing::PrintToString(spec), ::testing::Not(HasSubstr("hush")));

  spec.metadata["Davit-owner"] = "x";
  EXPECT_THAT(spec.validate(), FailsWith(Code::invalid_argument, "reserved"));
  spec.extra_volumes = {{.name = "data"}};
  EXPECT_THAT(spec.validate(), FailsWith(Code::invalid_argument, "extra_volumes[0].size_gib"));
}

class AddressOrder : public ::testing::Test {
 protected:
  [[nodiscard]] std::vector<std::string> under(const AddressPreference& preference) const {
    const auto network = InstanceNetworkStatus::of(*InstanceStatus::make(fields), preference);
    if (!network) return {network.error().message};
    std::vector<std::string> texts;
    for (const auto& one : network->addresses()) texts.push_back(one.address);
    return texts;
  }

  InstanceStatus::Fields fields = InstanceBuilder("vm")
                                      .external_ip("192.0.2.1")
                                      .internal_ip("FD00:0::1", "a")
                                      .internal_ip("10.2.0.1", "b")
                                      .internal_ip("10.9.0.1", "a")
                                      .fields();
};

TEST_F(AddressOrder, NeverDependsOnTheReply) {
  std::mt19937 random(1);
  for (int round = 0; round < 30; ++round) {
    std::ranges::shuffle(fields.addresses, random);
    EXPECT_THAT(under({}), ElementsAre("10.9.0.1", "10.2.0.1", "fd00::1", "192.0.2.1"));
  }
}

TEST_F(AddressOrder, HoldsWithinOneNetwork) {
  const auto network = InstanceNetworkStatus::of(*InstanceStatus::make(fields), {});
  EXPECT_THAT(network.value().on_network("a"),
              ElementsAre(::testing::Field(&InstanceAddress::address, "10.9.0.1"),
                          ::testing::Field(&InstanceAddress::address, "fd00::1")));
}

TEST(InstanceBuilder, TakesAScope) {
  const Scope scope{.region = "north", .project = "shop"};
  EXPECT_EQ(InstanceBuilder("vm").in_scope(scope).build().scope(), scope);
}

TEST(InstanceNetworkStatus, PutsAnInterfacesMainAddressBeforeItsSecondaryOnes) {
  auto fields = InstanceBuilder("vm").fields();
  fields.addresses = {{.address = "10.0.0.2", .secondary = true},
                      {.address = "10.0.0.1", .interface_index = 1},
                      {.address = "10.0.0.9"}};
  const auto network = InstanceNetworkStatus::of(InstanceStatus::make(fields).value(), {}).value();
  EXPECT_EQ(network.addresses(),
            (std::vector{fields.addresses[2], fields.addresses[0], fields.addresses[1]}));
}

TEST_F(AddressOrder, FollowsTheCallersContext) {
  EXPECT_EQ(under({.primary_network = "b"})[0], "10.2.0.1");
  EXPECT_EQ(under({.cidr_order = {*Cidr::parse("192.0.2.0/24")}})[0], "192.0.2.1");
  EXPECT_EQ(under({.ipv6_first = true})[0], "fd00::1");
  EXPECT_THAT(under({.provided = {*IpAddress::parse("fd00::1"), *IpAddress::parse("10.2.0.1")}}),
              ElementsAre("fd00::1", "10.2.0.1", "192.0.2.1"));
  EXPECT_THAT(under({.provided = {*IpAddress::parse("10.7.7.7")}})[0], HasSubstr("10.7.7.7"));
}

}  // namespace
}  // namespace davit::testing
