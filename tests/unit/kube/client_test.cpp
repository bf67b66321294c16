#include <davit/kube/secret.hpp>

#include "scripted.hpp"

namespace davit::kube {
namespace {

class Requests : public ScriptedClient {
 protected:
  Task<json::Document> get(const std::string& name = "a") {
    return client.get({.resource = Node::resource, .key = {.name = name}});
  }

  testing::EventLoop::Background start_gets(int count) {
    std::vector<Task<void>> tasks;
    tasks.reserve(count);
    for (int i = 0; i < count; ++i) tasks.push_back(drop(get()));
    return sim.start(run_all(std::move(tasks)));
  }

  [[nodiscard]] std::size_t sent() const { return server->requests().size(); }

 private:
  static Task<void> drop(Task<json::Document> request) {
    DAVIT_CO_CHECK(co_await std::move(request));
    co_return ok();
  }
};

TEST_F(Requests, A429HoldsEveryRequestAsLongAsItAsks) {
  server->on("GET", node_path).reply(429, "slow down").header("Retry-After", "7").reply(200, "{}");
  const auto first = start_gets(1);
  sim.run_for(1s);
  const auto later = start_gets(3);
  sim.run_for(5999ms);
  EXPECT_EQ(sent(), 1U);
  sim.run_for(1ms);
  EXPECT_EQ(sent(), 5U);
  EXPECT_EQ(first.result(), ok());
  EXPECT_EQ(later.result(), ok());
}

TEST_F(Requests, AResourceThatTheServerIsStillLoadingHoldsUpNoOther) {
  const auto* loading = R"({"kind": "Status", "message": "storage is (re)initializing",
                            "details": {"retryAfterSeconds": 30}})";
  server->on("GET", list_path).reply(429, loading);
  server->on("GET", watch_path).reply(429, loading);
  server->on("GET", node_path).reply(200, "{}");
  EXPECT_EQ(sim.run(Api<Node>(client).list()).error().retry_after, 30s);
  EXPECT_EQ(sim.run(client.watch(Node::resource, {}, "1", {})).error().retry_after, 30s);
  EXPECT_THAT(sim.run(get()), IsOk());
  EXPECT_EQ(sim.elapsed(), 0s);
}

TEST_F(Requests, ARefusedSecretIsNotQuoted) {
  const auto refused_with = [&](int status, std::string_view words) {
    server->on("POST", "/api/v1/namespaces/shop/secrets")
        .reply(status, fmt::format(R"({{"kind": "Status", "message": "{}"}})", words));
    const SecretObject secret{.metadata = {.name = "a", .ns = "shop"}};
    return sim.run(Api<SecretObject>(client).create(secret)).error().message;
  };
  EXPECT_THAT(refused_with(403, "admission webhook denied the request: b3dsNw=="),
              ::testing::AllOf(HasSubstr("403 from admission control"), Not(HasSubstr("b3ds"))));
  EXPECT_THAT(refused_with(422, "Invalid value: b3dsNw=="), Not(HasSubstr("b3ds")));
  EXPECT_THAT(refused_with(403, "User ann cannot create secrets"), HasSubstr("cannot create"));
}

TEST_F(Requests, AnObjectThatWasNeverReadIsNeitherUpdatedNorDeleted) {
  const Node unread{.metadata = {.name = "a"}};
  auto changed = unread;
  changed.spec.unschedulable = true;
  Api<Node> api(client);
  EXPECT_THAT(sim.run(api.update(unread, changed)), FailsWith(Code::invalid_argument, "Node 'a'"));
  EXPECT_THAT(sim.run(api.remove(unread)), FailsWith(Code::invalid_argument, "read it first"));
  EXPECT_EQ(sent(), 0U);
}

TEST_F(Requests, ThrottlingIsWaitedOutTenTimes) {
  server->on("GET", node_path).reply(429, R"({"kind":"Status","details":{"retryAfterSeconds":2}})");
  const auto reply = sim.run(get());
  ASSERT_THAT(reply, FailsWith(Code::throttled));
  EXPECT_EQ(reply.error().retry_after, 2s);
  EXPECT_EQ(sent(), 11U);
  EXPECT_EQ(sim.elapsed(), 20s);
}

TEST_F(Requests, TheServersWarningsAreLoggedUnlessAboutASecret) {
  server->on("GET", node_path)
      .reply(200, "{}")
      .header("Warning", R"(299 - "unknown field \"status.phase\"")");
  server->on("GET", "/api/v1/namespaces/shop/secrets/a")
      .reply(200, "{}")
      .header("Warning", R"(299 - "hunter2 is weak")");
  ASSERT_THAT(sim.run(get()), IsOk());
  ASSERT_THAT(sim.run(client.get({SecretObject::resource, {"a", "shop"}})), IsOk());
  EXPECT_THAT(sim.logs(), ::testing::ContainsRegex(R"(warns.*unknown field .?"status.phase)"));
  EXPECT_THAT(sim.logs(), ::testing::Not(::testing::HasSubstr("hunter2")));
}

TEST_F(Requests, NoOtherFailureIsRepeated) {
  server->on("GET", node_path).reply(429).reply(503).header("Retry-After", "1").hang();
  for (const auto code : {Code::throttled, Code::unavailable, Code::deadline_exceeded}) {
    EXPECT_THAT(sim.run(get()), FailsWith(code, "get nodes 'a'"));
  }
  EXPECT_EQ(sent(), 3U);
  EXPECT_EQ(sim.elapsed(), 30s);
}

TEST_F(Requests, OnlySoManyAreInFlightAndWatchesDoNotCount) {
  client = client.with_options({.max_concurrent_requests = 4});
  server->on("GET", watch_path).stream(200, {}, End::silent);
  server->on("GET", node_path).after(1s).reply(200, "{}");
  const auto watching = sim.start(client.watch(Node::resource, {}, "1", {}));
  const auto gets = start_gets(10);
  sim.run_due();
  EXPECT_EQ(client.requests_in_progress(), 10U);
  for (const std::size_t total : {4U, 8U, 10U}) {
    EXPECT_EQ(server->requests("GET", node_path).size(), total);
    sim.run_for(1s);
  }
  EXPECT_EQ(gets.result(), ok());
  EXPECT_EQ(client.requests_in_progress(), 0U);
}

TEST_F(Requests, CancellingFreesTheirPlaces) {
  client = client.with_options({.max_concurrent_requests = 1});
  server->on("GET", node_path).hang().reply(200, "{}");
  auto stuck = start_gets(3);
  sim.run_due();
  stuck.stop();
  EXPECT_EQ(client.requests_in_progress(), 0U);
  EXPECT_THAT(sim.run(get()), IsOk());
  EXPECT_EQ(sim.elapsed(), 0s);
}

TEST_F(Requests, ARateLimitPacesAllButItsBurst) {
  const auto unlimited = client;
  client = client.with_options({.rate_limit = {.per_second = 5, .burst = 10}});
  server->on("GET", node_path).reply(200, "{}");
  const auto gets = start_gets(30);
  sim.run_due();
  EXPECT_EQ(sent(), 10U);
  sim.run_for(2s);
  EXPECT_EQ(sent(), 20U);
  client = unlimited;
  EXPECT_THAT(sim.run(get()), IsOk());
  EXPECT_EQ(sim.elapsed(), 2s);
}

TEST_F(Requests, OnlyTheServersOwnWordIsNotFound) {
  for (const char* body :
       {"", "<html>no route for Bearer owl</html>", "404 page not found", R"({"code":404})",
        R"({"kind":"Status","message":"the server could not find the requested resource"})"}) {
    server->on("GET", node_path).reply(404, body);
    const auto reply = sim.run(get());
    ASSERT_THAT(reply, FailsWith(Code::unsupported)) << body;
    EXPECT_THAT(reply.error().message, Not(HasSubstr("owl")));
  }
  server->on("GET", node_path).reply(404, status_text(404));
  EXPECT_THAT(sim.run(get()), FailsWith(Code::not_found, "refused with 404"));

  server->on("GET", "/api/v1").reply(404, "<html>").reply(200, "{}");
  EXPECT_THAT(sim.run(client.serves(Node::resource)), FailsWith(Code::unsupported));
  EXPECT_THAT(sim.run(client.serves(Node::resource)), FailsWith(Code::bad_reply));
}

TEST_F(Requests, AReplyThatIsNoObjectIsRefused) {
  for (const auto& body : Lines{"", "<html>", "[]", "{}", std::string(200, '[')}) {
    server->on("GET", node_path).reply(200, body);
    EXPECT_THAT(sim.run(Api<Node>(client).get({.name = "a"})), FailsWith(Code::bad_reply)) << body;
  }
}

TEST_F(Requests, NamesStayText) {
  client = Client(sim.context(), server, "https://kube.test/prefix/");
  std::ignore = sim.run(get("a b?watch=1#é"));
  std::ignore = sim.run(Api<Widget>(client).list({.ns = "n?s", .label_selector = "a=b&limit=1+#"}));
  ASSERT_EQ(sent(), 2U);
  EXPECT_EQ(server->requests()[0].url,
            "https://kube.test/prefix/api/v1/nodes/a%20b%3Fwatch%3D1%23%C3%A9");
  EXPECT_EQ(server->requests()[1].url,
            "https://kube.test/prefix/apis/example.test/v1/namespaces/n%3Fs/widgets"
            "?labelSelector=a%3Db%26limit%3D1%2B%23&limit=100");
}

TEST_F(Requests, ANameThatWouldLeadElsewhereIsNeverSent) {
  for (const char* name : {"", ".", "..", "a/status", "a%2Fb"}) {
    for (const auto& key : {ObjectKey{name, "ns"}, ObjectKey{"a", name}}) {
      EXPECT_THAT(sim.run(client.remove({.resource = Widget::resource, .key = key}, {})),
                  FailsWith(Code::invalid_argument))
          << key;
    }
  }
  EXPECT_EQ(sent(), 0U);
}

TEST_F(Requests, AnUpdateSendsOnlyItsDifferenceAndItsGuards) {
  server->on("PATCH", node_path).reply(200, node_text("a", 8));
  const Node before{.metadata = {.name = "a", .uid = "u", .resource_version = "7"}};
  auto after = before;
  after.spec.provider_id = "a://b";
  Api<Node> api(client);
  EXPECT_THAT(sim.run(api.update(before, after, Part::status)), IsOkAnd(before));
  EXPECT_THAT(sim.run(api.update(before, after)), IsOk());
  ASSERT_EQ(sent(), 1U);
  EXPECT_EQ(parse_object(server->requests()[0].body),
            parse_object(R"({"metadata": {"uid": "u", "resourceVersion": "7"},
                          "spec": {"providerID": "a://b"}})"));
}

TEST_F(Requests, AFailedPageNeverGivesAShortList) {
  server->on("GET", list_path).reply(200, page_text(node_text("a"), 5, "more"));
  const std::vector<std::tuple<int, std::string, Code>> second_pages = {
      {500, status_text(500), Code::unavailable},
      {410, status_text(410), Code::expired},
      {404, "", Code::unsupported},
      {200, "{}", Code::bad_reply},
      {200, R"({"kind":"Status","metadata":{"resourceVersion":"5"}})", Code::bad_reply},
      {200, page_text(node_text("b"), 5).substr(0, 70), Code::bad_reply},
      {200, page_text("{}", 5), Code::bad_reply},
      {200, page_text("", 5, "more"), Code::bad_reply}};
  for (const auto& [status, body, code] : second_pages) {
    server->on("GET", "/api/v1/nodes?continue=more").reply(status, body);
    EXPECT_THAT(sim.run(Api<Node>(client).list()), FailsWith(code)) << body;
  }
}

TEST_F(Requests, AnEmptyPageDoesNotEndAList) {
  server->on("GET", list_path)
      .reply(200, page_text("", 5, "x"))
      .reply(200, page_text(node_text("a"), 5));
  EXPECT_THAT(sim.run(Api<Node>(client).list()), IsOkAnd(::testing::SizeIs(1)));
  EXPECT_THAT(parameters(list_path, "continue"), ElementsAre("", "x"));
}

TEST_F(Requests, ALongRetryAfterPausesForAMinuteAndSaysWhy) {
  server->on("GET", node_path).reply(429, status_text(429)).header("Retry-After", "3600");
  EXPECT_THAT(sim.run(get()), FailsWith(Code::throttled));
  EXPECT_EQ(sim.elapsed(), 1min);
  EXPECT_THAT(sim.logs(), ::testing::ContainsRegex("asks for a pause.*refused with 429"));
}

TEST_F(Requests, AWriteThatWaitedPastTheLeadersDeadlineIsNotSent) {
  server->on("DELETE", node_path).reply(429).header("Retry-After", "20").reply(200, "{}");
  server->on("GET", node_path).reply(200, "{}");
  const auto deadline = sim.context().write_fence->add_deadline(sim.clock().after(10s));
  EXPECT_THAT(sim.run(client.remove({Node::resource, {"a"}}, {})),
              FailsWith(Code::unreachable, "no longer be the leader"));
  EXPECT_EQ(sent(), 1U);
  EXPECT_THAT(sim.run(get()), IsOk());
}

TEST_F(Requests, AnUpdateThatNamesNoPartWritesEachThatDiffers) {
  const auto* stored = R"({"metadata": {"resourceVersion": "8"}, "spec": {"size": 1}})";
  const std::string path = "/apis/example.test/v1/namespaces/n/widgets/a";
  server->on("PATCH", path).reply(200, stored);
  server->on("PATCH", path + "/status").reply(200, stored);
  const Widget before{.metadata = {.name = "a", .ns = "n", .uid = "u", .resource_version = "7"}};
  auto after = before;
  after.phase = "Done";
  ASSERT_THAT(sim.run(Api<Widget>(client).update(before, after)), IsOk());
  ASSERT_EQ(sent(), 1U);
  EXPECT_THAT(server->requests()[0].url, HasSubstr("/a/status?"));

  after.size = 2;
  ASSERT_THAT(sim.run(Api<Widget>(client).update(before, after)), IsOk());
  ASSERT_EQ(sent(), 3U);
  EXPECT_EQ(
      parse_object(server->requests()[2].body),
      parse_object(R"({"metadata": {"uid": "u", "resourceVersion": "8"}, "spec": {"size": 2}})"));
}

TEST_F(Requests, AMissingStatusSubresourceDoesNotPassForAMissingObject) {
  const std::string path = "/apis/example.test/v1/namespaces/n/widgets/a";
  server->on("PATCH", path + "/status")
      .reply(404, R"({"kind": "Status", "reason": "NotFound", "code": 404,
                      "details": {"name": "a", "group": "example.test", "kind": "widgets"}})");
  server->on("GET", path).reply(200, R"({"metadata": {"name": "a"}})");
  const Widget before{.metadata = {.name = "a", .ns = "n", .uid = "u", .resource_version = "7"}};
  auto after = before;
  after.phase = "Done";
  EXPECT_THAT(sim.run(Api<Widget>(client).update(before, after)),
              FailsWith(Code::unsupported, "Widget has no status subresource"));
}

TEST_F(Requests, OddJsonInAnObjectFailsNoList) {
  const auto odd = R"({"metadata": {"name": "odd"}, "x": [1e999, "\udead", ")" +
                   std::string("\xFF\",") + std::string(9000, '[') + std::string(9000, ']') + "]}";
  server->on("GET", list_path).reply(200, page_text(odd + "," + node_text("a"), 5));
  EXPECT_THAT(sim.run(Api<Node>(client).list()), IsOkAnd(::testing::SizeIs(2)));
}

TEST_F(Requests, APageOfHugeObjectsIsAskedForInSmallerOnes) {
  server->on("GET", list_path)
      .fail(Code::bad_reply)
      .reply(200, page_text(node_text("a"), 5, "x"))
      .reply(200, page_text(node_text("b"), 5));
  EXPECT_THAT(sim.run(Api<Node>(client).list()), IsOkAnd(::testing::SizeIs(2)));
  EXPECT_THAT(parameters(list_path, "limit"), ElementsAre("100", "1", "2"));
}

}  // namespace
}  // namespace davit::kube
