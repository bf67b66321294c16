#include "creation_fixture.hpp"

namespace davit::testing {
namespace {

using ::testing::Each;
using ::testing::ElementsAre;
using ::testing::Field;
using ::testing::IsEmpty;
using ::testing::SizeIs;

class OpenStackOwned : public CreatingOnFakeOpenStack {
 protected:
  Result<Attachment> attach(const FloatingIpSpec& wanted = {}) { return attach_to(id, wanted); }

  static auto IsAddress(std::string_view text) {
    return IsOkAnd(::testing::VariantWith<IpAddress>(::testing::Eq(IpAddress::parse(text))));
  }

  void add_address(const char* address, const char* description, const char* port = "") {
    fake.add("floatingips", {{"floating_ip_address", address},
                             {"description", description},
                             {"port_id", port},
                             {"revision_number", 3}});
  }

  void add_loose_port(const char* port, const char* description, const char* device = "") {
    fake.add_port({{"id", port},
                   {"name", "worker-0"},
                   {"tenant_id", "project-a"},
                   {"description", description},
                   {"device_id", device}});
  }

  [[nodiscard]] json::Object only(const std::string& collection) const {
    EXPECT_THAT(fake.items(collection), SizeIs(1));
    return fake.items(collection).at(0);
  }

  InstanceIdentifier id = created().identifier();
};

TEST_F(OpenStackOwned, OneAddressIsAllocatedHoweverManyRepliesAreLost) {
  fake.override_replies([&](Route /*route*/, const http::Request& request) -> Intercepted {
    if (request.method == "GET") return std::nullopt;
    std::ignore = fake.serve(request);
    return response_of(503);
  });
  EXPECT_THAT(attach(), FailsWith(Code::unavailable));
  const auto address = only("floatingips");
  for (int call = 0; call < 20; ++call) {
    EXPECT_THAT(attach(), IsAddress(address.at("floating_ip_address").as_string()));
  }
  EXPECT_EQ(only("floatingips").at("port_id"), only("ports").at("id"));
  EXPECT_EQ(address.at("description"), "davit:cluster:machine");

  fake.override_replies({});
  EXPECT_THAT(sim.run(provider->list({})), IsOkAnd(SizeIs(1)));
  EXPECT_THAT(remove_all_owned(), IsRemoved());
  EXPECT_THAT(census(), Each(0));
}

TEST_F(OpenStackOwned, OfTwoMarkedAddressesOneIsUsedAndBothGoWithTheirOwner) {
  add_address("203.0.113.1", "davit:cluster:machine");
  add_address("203.0.113.2", "davit:cluster:machine");
  EXPECT_THAT(attach(), IsAddress("203.0.113.1"));
  EXPECT_THAT(attach(), IsAddress("203.0.113.1"));
  EXPECT_THAT(remove_all_owned(), IsRemoved());
  EXPECT_THAT(census(), Each(0));
}

TEST_F(OpenStackOwned, AUsersAddressIsAttachedButNeverMarkedOrReleased) {
  add_address("203.0.113.1", "the office");
  record_requests();
  EXPECT_THAT(attach({.address = "203.0.113.1"}), IsAddress("203.0.113.1"));
  EXPECT_EQ(sent.back().headers.get("If-Match"), "revision_number=3");
  EXPECT_EQ(only("floatingips").at("port_id"), only("ports").at("id"));
  EXPECT_THAT(remove_all_owned(), IsRemoved());
  EXPECT_EQ(only("floatingips").at("description"), "the office");
}

TEST_F(OpenStackOwned, NoAddressIsTakenFromAnotherInstanceOrOwner) {
  add_address("203.0.113.1", "", "their-port");
  add_address("203.0.113.2", "davit:cluster:other");
  add_address("203.0.113.3", "davit:cluster:machine", "their-port");
  const auto before = fake.items("floatingips");
  EXPECT_THAT(attach({.address = "203.0.113.1"}),
              FailsWith(Code::failed_precondition, "their-port"));
  EXPECT_THAT(attach({.address = "203.0.113.2"}),
              FailsWith(Code::failed_precondition, "owner other"));
  EXPECT_THAT(attach(), FailsWith(Code::failed_precondition, "their-port"));
  EXPECT_THAT(attach({.address = "203.0.113.4"}), FailsWith(Code::invalid_argument, "203.0.113.4"));
  EXPECT_EQ(fake.items("floatingips"), before);
}

TEST_F(OpenStackOwned, AnAddressNeedsABuiltServerOnePoolAndAPortOnItsNetwork) {
  fake.set_status(id.id, "BUILD");
  EXPECT_THAT(attach(), IsWaiting());
  fake.set_status(id.id, "ACTIVE");
  fake.add("networks", {{"name", "second"}, {"router:external", true}});
  EXPECT_THAT(attach(), FailsWith(Code::ambiguous, "second ("));
  EXPECT_THAT(
      attach({.pool = "public", .network = "second"}),
      FailsWith(Code::failed_precondition, "no port with an IPv4 address on network 'second'"));
  EXPECT_THAT(fake.items("floatingips"), IsEmpty());
  EXPECT_THAT(attach({.pool = "public", .network = "private"}), IsOk());
}

TEST_F(OpenStackOwned, AMissingRouterIsNeitherAFaultOfTheSpecNorAnOutage) {
  answer_posts("floatingips", response_of(404, R"({"NeutronError":{"message":"No way there.",
      "type":"ExternalGatewayForFloatingIPNotFound"}})"));
  EXPECT_THAT(attach(), FailsWith(Code::failed_precondition, "No way there"));
}

TEST_F(OpenStackOwned, ListsWhatBearsAMarkWithTheServerThatUsesIt) {
  ASSERT_THAT(attach(), IsOk());
  add_loose_port("other-owner", "davit:cluster:other");
  add_loose_port("other-cluster", "davit:another:machine");
  const auto count = [&](const OwnerFilter& filter) {
    return value_of(sim.run(cloud.list_owned(filter))).size();
  };
  EXPECT_EQ(count({}), 5);
  EXPECT_EQ(count({.cluster = "cluster"}), 4);
  const auto attached_to = [](const std::string& server) {
    return Field(&OwnedResource::attached_to, server);
  };
  EXPECT_THAT(sim.run(cloud.list_owned({"cluster", "machine"})),
              IsOkAnd(ElementsAre(attached_to(id.id), attached_to(""), attached_to(id.id))));
}

TEST_F(OpenStackOwned, OnlyPortsWithOurExactMarkAreDeleted) {
  add_loose_port("orphan", "davit:cluster:machine");
  add_loose_port("still-bound", "davit:cluster:machine", "a-server-that-is-gone");
  add_loose_port("unmarked", "");
  add_loose_port("longer", "davit:cluster:machine2");
  add_loose_port("copy", "copy of davit:cluster:machine");
  fake.add_port({{"id", "other-project"},
                 {"tenant_id", "project-b"},
                 {"description", "davit:cluster:machine"}});
  fake.options().admin = true;
  EXPECT_THAT(remove_all_owned(), IsRemoved());
  std::vector<json::Value> left;
  for (const auto& port : fake.items("ports")) left.push_back(port.at("id"));
  EXPECT_THAT(left, ElementsAre("copy", "longer", "other-project", "unmarked"));
}

TEST_F(OpenStackOwned, RemovalSparesAPortInUseOrWithoutTheMark) {
  auto port = value_of(sim.run(cloud.list_owned({}))).at(1);
  EXPECT_THAT(sim.run(resources().remove_owned(port)), FailsWith(Code::failed_precondition, id.id));
  add_loose_port("unmarked", "");
  port.id = "unmarked";
  EXPECT_THAT(sim.run(resources().remove_owned(port)), FailsWith(Code::not_mine));
  port.id = "gone";
  EXPECT_THAT(sim.run(resources().remove_owned(port)), IsOk());
  EXPECT_THAT(fake.items("ports"), SizeIs(2));
}

TEST_F(OpenStackOwned, NothingCountsAsRemovedWhileAServiceCannotBeAsked) {
  for (const auto* path : {"/ports", "/floatingips", "/volumes"}) {
    fake.override_replies([=](Route /*route*/, const http::Request& request) {
      return request.url.contains(path) ? Intercepted(response_of(404, "<html>")) : std::nullopt;
    });
    EXPECT_THAT(remove_all_owned(), FailsWith(Code::bad_reply, path));
  }
}

}  // namespace
}  // namespace davit::testing
