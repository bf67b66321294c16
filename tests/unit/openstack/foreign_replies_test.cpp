#include "creation_fixture.hpp"

// Replies in another language, and replies of something that stands in front of OpenStack.
namespace davit::testing {
namespace {

using ::testing::Not;

class OpenStackForeignReplies : public CreatingOnFakeOpenStack {
 protected:
  void answer_method(const std::string& method, const http::Response& reply) {
    fake.override_replies([=](Route /*route*/, const http::Request& request) {
      return request.method == method ? Intercepted(reply) : std::nullopt;
    });
  }

  static http::Response nova_error(int status, std::string_view kind, std::string_view words) {
    return response_of(status, fmt::format(R"({{"{}":{{"message":"{}"}}}})", kind, words));
  }
};

TEST_F(OpenStackForeignReplies, TheKindAndTheIdShowAnAbsenceInAnyLanguage) {
  for (const auto* words : {"Instanz vm-1 konnte nicht gefunden werden.", "找不到实例vm-1。"}) {
    answer(Route::get_server, nova_error(404, "itemNotFound", words));
    EXPECT_THAT(find("vm-1"), IsAbsent()) << words;
    EXPECT_THAT(find("vm"), FailsWith(Code::bad_reply)) << words;
  }
  answer(Route::get_server, response_of(404, R"({"message":"no route to /servers/vm-1"})"));
  EXPECT_THAT(find("vm-1"), FailsWith(Code::bad_reply));
}

TEST_F(OpenStackForeignReplies, AQuotaIsToldFromAPolicyInAnyLanguage) {
  answer_posts("servers", nova_error(403, "forbidden", "Kontingent überschritten: 10 von 10"));
  EXPECT_THAT(create(), FailsWith(Code::quota_exceeded));
  for (const auto* words :
       {"Quota exceeded, too many servers in group", "Maximum number of ports exceeded"}) {
    answer_posts("servers", nova_error(403, "forbidden", words));
    EXPECT_THAT(create(), FailsWith(Code::quota_exceeded)) << words;
  }
  answer_posts("servers",
               nova_error(403, "forbidden", "os_compute_api:servers:create verboten (403)"));
  EXPECT_THAT(create(), FailsWith(Code::permission_denied));
}

TEST_F(OpenStackForeignReplies, AProxysAnswerToADeletionIsAnErrorAndNoReasonToWait) {
  ASSERT_THAT(sim.run(cloud.destroy(created().identifier())), IsOk());
  for (const int status : {200, 202, 302, 400, 404, 409}) {
    for (const auto* body : {"<html>No</html>", R"({"message":"No"})"}) {
      if (status == 202 && *body == '{') continue;
      answer_method("DELETE", response_of(status, body));
      EXPECT_THAT(remove_all_owned(), Not(IsOk())) << status << body;
    }
  }
}

TEST_F(OpenStackForeignReplies, AProxysSuccessStopsNoServerAndAttachesNoAddress) {
  const auto id = created().identifier();
  fake.add("floatingips", {{"floating_ip_address", "203.0.113.1"}, {"port_id", ""}});
  for (const auto* body : {"<html>Please sign in</html>", "{}"}) {
    answer_method("POST", response_of(200, body));
    EXPECT_THAT(sim.run(cloud.stop(id)), FailsWith(Code::bad_reply, "proxy"));
    answer_method("PUT", response_of(200, body));
    EXPECT_THAT(attach_to(id, {.address = "203.0.113.1"}), FailsWith(Code::bad_reply));
  }
}

TEST_F(OpenStackForeignReplies, AGatewayThatHidesTheListOfZonesStopsNoCreate) {
  spec.zone = "nova";
  fake.override_replies([](Route /*route*/, const http::Request& request) -> Intercepted {
    if (!request.url.contains("os-availability-zone")) return std::nullopt;
    return response_of(404, "<html>No</html>");
  });
  EXPECT_THAT(create(), IsOk());
}

}  // namespace
}  // namespace davit::testing
