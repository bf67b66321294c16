#include "creation_fixture.hpp"

namespace davit::testing {
namespace {

using namespace std::chrono_literals;
using ::testing::Each;
using ::testing::ElementsAre;
using ::testing::IsEmpty;

/// A cloud that accepts a resource and drops its mark.
class OpenStackUnmarked : public CreatingOnFakeOpenStack {
 protected:
  void drop_marks_of(const std::string& noun) {
    fake.override_replies([=, this](Route /*route*/, http::Request request) -> Intercepted {
      if (request.method == "DELETE" && deletions_fail) return response_of(503);
      if (request.method != "POST" || !request.url.ends_with(noun + "s")) return std::nullopt;
      auto body = parse_object(request.body);
      body[noun].as_object()["description"] = "";
      body[noun].as_object()["metadata"].emplace_object();
      request.body = json::write(body);
      return fake.serve(request);
    });
  }

  bool deletions_fail = false;
};

TEST_F(OpenStackUnmarked, APortIsDeletedAtOnce) {
  drop_marks_of("port");
  for (int call = 0; call < 3; ++call) {
    EXPECT_THAT(create(),
                FailsWith(Code::failed_precondition, "mark that was sent in its description"));
    EXPECT_THAT(census(), Each(0));
  }
}

TEST_F(OpenStackUnmarked, AFloatingIpIsReleased) {
  const auto id = created().identifier();
  drop_marks_of("floatingip");
  EXPECT_THAT(attach_to(id), FailsWith(Code::failed_precondition, "without the owner mark"));
  EXPECT_THAT(fake.items("floatingips"), IsEmpty());
}

TEST_F(OpenStackUnmarked, AServerIsDeleted) {
  drop_marks_of("server");
  EXPECT_THAT(create(), FailsWith(Code::unavailable, "mark that was sent in its metadata"));
  EXPECT_THAT(fake.items("servers"), IsEmpty());
}

TEST_F(OpenStackUnmarked, AVolumeIsDeletedOnceItIsBuilt) {
  spec.boot_volume = VolumeSpec{.size_gib = 20};
  fake.options().volume_build_time = 15s;
  drop_marks_of("volume");
  EXPECT_THAT(create(), IsWaiting());
  EXPECT_THAT(create(), IsWaiting());
  EXPECT_THAT(census(), ElementsAre(0, 1, 1, 0));
  sim.run_for(15s);
  EXPECT_THAT(create(), FailsWith(Code::failed_precondition, "so it was deleted"));
  EXPECT_THAT(fake.items("volumes"), IsEmpty());
}

TEST_F(OpenStackUnmarked, OneThatCannotBeDeletedIsNotMadeAgainAndGoesWithItsOwner) {
  for (const auto* noun : {"port", "server"}) {
    drop_marks_of(noun);
    deletions_fail = true;
    EXPECT_THAT(create(), FailsWith(Code::unavailable, "not yet deleted"));
    const auto before = census();
    EXPECT_THAT(create(), FailsWith(Code::unavailable, "not yet deleted"));
    EXPECT_EQ(census(), before);

    deletions_fail = false;
    EXPECT_THAT(remove_all_owned(), IsRemoved());
    EXPECT_THAT(census(), Each(0));
  }
}

TEST_F(OpenStackUnmarked, OneThatSomeoneHasPutToUseMeanwhileStays) {
  const auto users_server = fake.add_server("users");
  for (const bool owner_goes : {false, true}) {
    drop_marks_of("port");
    deletions_fail = true;
    ASSERT_THAT(create(), FailsWith(Code::unavailable, "not yet deleted"));
    const auto before = census();

    fake.override_replies([&](Route /*route*/, const http::Request& request) -> Intercepted {
      EXPECT_NE(request.method, "DELETE");
      if (!request.url.contains("/ports/")) return std::nullopt;
      auto body = parse_object(fake.serve(request).body);
      body["port"].as_object()["device_id"] = users_server;
      return response_of(200, json::write(body));
    });
    if (owner_goes) {
      EXPECT_THAT(remove_all_owned(), IsRemoved());
    } else {
      EXPECT_THAT(create(), FailsWith(Code::failed_precondition, "put to other use"));
    }
    EXPECT_EQ(census(), before);
  }
}

}  // namespace
}  // namespace davit::testing
