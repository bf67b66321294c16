#include <boost/asio/post.hpp>

#include "dial.hpp"
#include "loopback.hpp"
#include "message_reader.hpp"

namespace davit::http {
namespace {

using Then = RawServer::Then;
using Client = Loopback;

constexpr const char* chunked_head = "HTTP/1.1 200 OK\r\nTransfer-Encoding: chunked\r\n\r\n";

std::string redirect_to(const std::string& location) {
  return "HTTP/1.1 302 Found\r\nContent-Length: 2\r\nLocation: " + location + "\r\n\r\nno";
}

TEST_F(Client, WritesARequestInOnePieceAndLogsNoSecret) {
  const auto& server = raw_server({{hello_reply}});
  Request request{.method = "POST", .url = server.url + "/a%2Fb?key=owl#part", .body = "{}"};
  request.headers.set("X-Auth-Token", "owl");
  request.headers.set("Content-Length", "99");
  EXPECT_THAT(send(request), Replies(200, "hello"));
  EXPECT_THAT(server.requests.at(0),
              ::testing::MatchesRegex("POST /a%2Fb\\?key=owl HTTP/1.1\r\nHost: 127.0.0.1:[0-9]+\r\n"
                                      "User-Agent: davit/[0-9.]+\r\nX-Auth-Token: owl\r\n"
                                      "Content-Length: 2\r\n\r\n\\{\\}"));
  EXPECT_THAT(loop.logs(), AllOf(HasSubstr("/a%2Fb"), HasSubstr("200"), Not(HasSubstr("owl"))));
}

TEST_F(Client, ReadsEveryFramingOnOneConnection) {
  auto& server = raw_server({});
  const std::vector<std::tuple<std::string, std::string, int, std::string>> cases = {
      {"GET", std::string(chunked_head) + "2;x=y\r\nhe\r\n3\r\nllo\r\n0\r\nT: 1\r\n\r\n", 200,
       "hello"},
      {"GET", std::string("HTTP/1.1 100 Continue\r\n\r\nHTTP/1.1 103 Hints\r\n\r\n") + hello_reply,
       200, "hello"},
      {"DELETE", "HTTP/1.1 204 No Content\r\n\r\n", 204, ""},
      {"GET", "HTTP/1.1 304 Not Modified\r\nContent-Length: 9\r\n\r\n", 304, ""},
      {"HEAD", "HTTP/1.1 200 OK\r\nContent-Length: 99999999999\r\n\r\n", 200, ""},
      {"GET", "HTTP/1.1 500 Oops\r\nContent-Length: 0\r\n\r\n", 500, ""}};
  for (const auto& [method, bytes, status, body] : cases) {
    server.turns.push_back({bytes});
    EXPECT_THAT(send({.method = method, .url = server.url}), Replies(status, body)) << bytes;
  }
  server.turns.push_back({"HTTP/1.0 200 OK\r\n\r\nto the end", Then::close});
  EXPECT_THAT(get(server.url), Replies(200, "to the end"));
  EXPECT_EQ(server.accepted, 1);
}

TEST_F(Client, RefusesBrokenAndOversizedReplies) {
  const std::string start = "HTTP/1.1 200 OK\r\n";
  std::string many_fields;
  std::string many_interims;
  while (many_fields.size() <= header_limit) many_fields += "A: b\r\n";
  while (many_interims.size() <= header_limit) many_interims += "HTTP/1.1 102 Busy\r\n\r\n";
  const std::vector<std::tuple<std::string, Code, std::string>> cases = {
      {"", Code::unavailable, "without a reply"},
      {start + "Content-Le", Code::unavailable, "cut short"},
      {start + "Content-Length: 9\r\n\r\nhalf", Code::unavailable, "cut short"},
      {std::string(chunked_head) + "2\r\nhe\r\n", Code::unavailable, "cut short"},
      {std::string(chunked_head) + "zz\r\n", Code::bad_reply, "no valid HTTP"},
      {"SSH-2.0-OpenSSH\r\n\r\n", Code::bad_reply, "no valid HTTP"},
      {start + "Content-Length: 1\r\nContent-Length: 2\r\n\r\nab", Code::bad_reply, "no valid"},
      {"HTTP/1.1 101 Switching\r\n\r\n", Code::bad_reply, "switched protocols"},
      {start + "Content-Length: 11\r\n\r\n", Code::bad_reply, "limit of 10 bytes"},
      {std::string(chunked_head) + "b\r\nhello world\r\n", Code::bad_reply, "limit of 10 bytes"},
      {start + many_fields + "\r\n", Code::bad_reply, "header is larger"},
      {start + "A: " + std::string(header_limit, 'b'), Code::bad_reply, "header is larger"},
      {many_interims, Code::bad_reply, "header is larger"}};
  for (const auto& [bytes, code, cause] : cases) {
    const auto& server = raw_server({{bytes, Then::close}});
    EXPECT_THAT(send({.url = server.url, .body_limit = 10}), FailsWith(code, cause))
        << bytes.substr(0, 60);
  }
}

TEST_F(Client, RefusesLineBreaksWithoutSendingOrEchoingThem) {
  const auto& server = raw_server({});
  std::vector<Request> requests(4, {.url = server.url});
  requests[0].headers.set("X-Auth-Token", "owl\r\nX: y");
  requests[1].headers.set("owl: x\r\nY", "z");
  requests[2].method = "GET /owl HTTP/1.1\r\n";
  requests[3].url += "/?owl\r\nX: y";
  for (const auto& request : requests) {
    const auto reply = send(request);
    ASSERT_THAT(reply, FailsWith(Code::invalid_argument));
    EXPECT_THAT(reply.error().message, Not(HasSubstr("owl")));
  }
  EXPECT_EQ(server.accepted, 0);
}

TEST_F(Client, CallsARefusedConnectionUnreachable) {
  // Bound but not listening, so that the port stays ours.
  const Tcp::socket closed(context.executor, {boost::asio::ip::address_v4::loopback(), 0});
  EXPECT_THAT(get(fmt::format("http://127.0.0.1:{}", closed.local_endpoint().port())),
              FailsWith(Code::unreachable, "refused"));
}

TEST_F(Client, NoticesAClosedIdleConnectionBeforeAPost) {
  const auto& server = raw_server({{hello_reply, Then::close}, {hello_reply}});
  EXPECT_THAT(get(server.url), IsOk());
  await([&] { return server.ended == 1; });
  EXPECT_THAT(send({.method = "POST", .url = server.url}), Replies(200, "hello"));
  EXPECT_EQ(server.requests.size(), 2);
}

TEST_F(Client, NeverTakesStrayBytesForTheNextReply) {
  const auto& server = raw_server(
      {{std::string(hello_reply) + "HTTP/1.1 404 No\r\nContent-Length: 0\r\n\r\n"}, {hello_reply}});
  for (int i = 0; i < 2; ++i) EXPECT_THAT(get(server.url), Replies(200, "hello"));
}

TEST_F(Client, RepeatsOnlyAReadWhoseReplyWasLost) {
  for (const std::string method : {"GET", "PUT", "DELETE", "POST", "PATCH"}) {
    const auto& server = raw_server({{hello_reply}, {"", Then::close}, {hello_reply}});
    std::ignore = get(server.url);
    const bool repeated = method == "GET";
    const auto reply = send({.method = method, .url = server.url});
    EXPECT_EQ(!reply && reply.error().code == Code::unavailable, !repeated) << method;
    EXPECT_EQ(server.requests.size(), repeated ? 3 : 2) << method;
  }
}

TEST_F(Client, AChangeIsNotSentIfTheLeadersDeadlinePassesWhileItConnects) {
  const auto& server = raw_server({{hello_reply}, {hello_reply}});
  const auto deadline = context.write_fence->add_deadline(context.clock->after(5s));
  // The client is still in its handshake when the server accepts.
  auto& stalled = raw_server({});
  stalled.tls = ServerTls::make(ServerIdentity::self_signed().value()).value();
  use({.tls = {.skip_verification = true}});
  const auto pending =
      begin(transport->send({.method = "PUT", .url = "https" + stalled.url.substr(4)}));
  const std::function<void()> expire_once_accepted = [&] {
    if (stalled.accepted == 0) return boost::asio::post(context.executor, expire_once_accepted);
    *deadline = context.clock->now();
  };
  expire_once_accepted();
  EXPECT_THAT(finish(pending), FailsWith(Code::unreachable, "no longer be the leader"));
  EXPECT_TRUE(stalled.requests.empty());

  EXPECT_THAT(get(server.url), IsOk());
  EXPECT_THAT(send({.method = "DELETE", .url = server.url}), FailsWith(Code::unreachable));
  EXPECT_EQ(server.requests.size(), 1);
}

TEST(LinkLocal, CoversEveryFormOfTheAddress) {
  for (const char* address :
       {"169.254.0.1", "169.254.255.255", "::ffff:169.254.1.2", "::ffff:a9fe:102", "::169.254.1.2",
        "64:ff9b::a9fe:102", "fe80::1", "febf::1", "fe80::1%eth9", "fd00:ec2::1"}) {
    EXPECT_TRUE(is_link_local(address)) << address;
  }
  for (const char* address : {"169.253.255.255", "169.255.0.0", "127.0.0.1", "10.169.254.1", "::1",
                              "fec0::1", "fd00::1", "2001:db8::a9fe:102", "broker.test", ""}) {
    EXPECT_FALSE(is_link_local(address)) << address;
  }
}

TEST_F(Client, IdleConnectionsExpire) {
  const std::string hinted = "HTTP/1.1 204 OK\r\nKeep-Alive: timeout=5, max=9\r\n\r\n";
  const auto& server = raw_server({{hello_reply}, {hello_reply}, {hinted}, {hinted}, {hinted}});
  const std::vector<std::pair<Duration, int>> steps = {
      {0s, 1}, {49s, 1}, {50s, 2}, {3s, 2}, {4s, 3}};
  for (const auto& [idle, connections] : steps) {
    pass(idle);
    EXPECT_THAT(get(server.url), IsOk());
    EXPECT_EQ(server.accepted, connections);
  }
}

TEST_F(Client, KeepsOnlySoManyIdleConnections) {
  use({.max_idle_connections = 1});
  const auto& server = raw_server({{hello_reply}, {hello_reply}, {hello_reply}});
  for (int i = 0; i < 3; ++i) begin(transport->send({.url = server.url}));
  await([&] { return server.accepted == 3 && server.ended == 2; });
}

TEST_F(Client, TheDeadlineEndsEverySilentStep) {
  const std::vector<std::tuple<std::string, std::string, std::string>> cases = {
      {"http", "", "in 7s while waiting for the reply"},
      {"http", "HTTP/1.1 200 OK\r\nContent-Length: 9\r\n\r\nhalf", "in 7s while reading the body"},
      {"https", "", "in 7s while in the TLS handshake"}};
  use({.tls = {.skip_verification = true}});
  for (const auto& [scheme, bytes, cause] : cases) {
    const auto& server = raw_server({{bytes}});
    const auto pending =
        begin(transport->send({.url = scheme + server.url.substr(4), .timeout = 7s}));
    await([&] { return !server.requests.empty(); });
    pass(6s);
    EXPECT_FALSE(pending->has_value());
    pass(1s);
    EXPECT_THAT(finish(pending), FailsWith(Code::deadline_exceeded, cause));
    await([&] { return server.ended == 1; });
  }
}

TEST_F(Client, CancellingEndsTheCallAndItsConnection) {
  const auto& server = raw_server({});
  const auto pending = begin(transport->send({.url = server.url}));
  await([&] { return !server.requests.empty(); });
  tasks.back().stop();
  EXPECT_THAT(finish(pending), FailsWith(Code::cancelled));
  await([&] { return server.ended == 1; });
}

TEST_F(Client, ResolvesANameUnlessItsTimeIsUp) {
  const auto url = "http://localhost:" + std::to_string(Target::parse(serve())->origin.port) + "/";
  auto lookup = begin(transport->send({.url = url, .timeout = 1s}));
  pass(1s);
  const auto raced = finish(lookup);
  EXPECT_TRUE(raced || raced.error().code == Code::deadline_exceeded);
  EXPECT_THAT(get(url), Replies(200, "GET " + url + " "));
}

TEST_F(Client, FollowsARedirectOfAGetWithinTheOrigin) {
  auto& server = raw_server({{redirect_to("/next?page=2")}, {hello_reply}, {redirect_to("/x")}});
  Request request{.url = server.url + "/first"};
  request.headers.set("X-Auth-Token", "owl");
  EXPECT_THAT(send(request), Replies(200, "hello"));
  EXPECT_THAT(server.requests.at(1), AllOf(StartsWith("GET /next?page=2 "), HasSubstr("owl")));
  EXPECT_THAT(send({.method = "POST", .url = server.url}), Replies(302, "no"));
  server.turns.assign(11, {redirect_to("/again")});
  EXPECT_THAT(get(server.url), FailsWith(Code::bad_reply, "more than 10 redirects"));
  EXPECT_EQ(server.accepted, 1);
}

TEST_F(Client, NeverFollowsARedirectToAnotherOrigin) {
  const auto& other = raw_server({{hello_reply}});
  EXPECT_THAT(get(raw_server({{redirect_to(other.url)}}).url), Replies(302, "no"));
  EXPECT_EQ(other.accepted, 0);
  EXPECT_THAT(loop.logs(), HasSubstr("another origin"));
}

TEST_F(Client, StreamsABodyAsItComes) {
  const auto& server = raw_server({{std::string(chunked_head) + "3\r\none\r\n"}, {hello_reply}});
  const auto reply = loop.run(transport->open({.url = server.url, .body_limit = 1})).value();
  EXPECT_THAT(loop.run(reply.body->read(5s)), IsOkAnd("one"));
  const auto silent = begin(reply.body->read(5s));
  pass(5s);
  EXPECT_THAT(finish(silent), FailsWith(Code::deadline_exceeded));

  std::ignore = loop.run(server.latest->write("3\r\ntwo\r\n0\r\n\r\n"));
  for (const char* bytes : {"two", "", ""}) {
    EXPECT_THAT(loop.run(reply.body->read(5s)), IsOkAnd(bytes));
  }
  EXPECT_THAT(get(server.url), Replies(200, "hello"));
  EXPECT_EQ(server.accepted, 1);
}

TEST_F(Client, ABrokenStreamNeverEndsCleanly) {
  const auto& server = raw_server({{std::string(chunked_head) + "3\r\none\r\n", Then::close}});
  const auto reply = loop.run(transport->open({.url = server.url})).value();
  EXPECT_THAT(loop.run(reply.body->read(5s)), IsOkAnd("one"));
  for (int i = 0; i < 2; ++i) {
    EXPECT_THAT(loop.run(reply.body->read(5s)), FailsWith(Code::unavailable, "cut short"));
  }
}

TEST_F(Client, TasksAndStreamsOutliveTheTransport) {
  const auto& server = raw_server({{std::string(chunked_head) + "3\r\none\r\n"}});
  auto opening = transport->open({.url = server.url});
  transport.reset();
  auto reply = loop.run(std::move(opening)).value();
  auto reading = reply.body->read(5s);
  reply.body.reset();
  EXPECT_THAT(loop.run(std::move(reading)), IsOkAnd("one"));
  await([&] { return server.ended == 1; });
}

TEST_F(Client, HearsARefusalThatInterruptsItsUpload) {
  const auto& server = raw_server({{"HTTP/1.1 413 Big\r\nContent-Length: 0\r\n\r\n", Then::close}});
  EXPECT_THAT(send({.method = "POST", .url = server.url, .body = std::string(16 << 20, 'x')}),
              Replies(413, ""));
}

}  // namespace
}  // namespace davit::http
