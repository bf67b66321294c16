#include <stdexcept>

#include <netinet/in.h>
#include <sys/socket.h>

#include <davit/core/sync.hpp>
#include <davit/testing/actions.hpp>

#include "loopback.hpp"
#include "message_reader.hpp"

namespace davit::http {
namespace {

using Serving = Loopback;

Task<Response> answer_after(Signal signal) {
  DAVIT_CO_CHECK(co_await signal.wait());
  co_return Response();
}

int port_of(const std::string& url) { return Target::parse(url).value().origin.port; }

/// This process's only socket on `port`.
int socket_on(int port) {
  for (int descriptor = 0; descriptor < 1024; ++descriptor) {
    sockaddr_in address{};
    socklen_t size = sizeof address;
    if (getsockname(descriptor, reinterpret_cast<sockaddr*>(&address), &size) == 0 &&
        address.sin_family == AF_INET && ntohs(address.sin_port) == port) {
      return descriptor;
    }
  }
  return -1;
}

TEST_F(Serving, AnswersPipelinedRequestsInOrder) {
  const auto replies = converse(
      *connect(serve()),
      "HEAD /a HTTP/1.1\r\nHost: h\r\n\r\n"
      "POST /b HTTP/1.1\r\nHost: h\r\nExpect: 100-continue\r\nTransfer-Encoding: chunked\r\n"
      "Connection: close\r\n\r\n2\r\nhi\r\n0\r\n\r\n");
  EXPECT_EQ(replies,
            "HTTP/1.1 200 OK\r\nConnection: keep-alive\r\nContent-Length: 16\r\n\r\n"
            "HTTP/1.1 100 Continue\r\n\r\n"
            "HTTP/1.1 200 OK\r\nConnection: close\r\nContent-Length: 18\r\n\r\nPOST http://h/b hi");
}

TEST_F(Serving, RefusesMalformedAndOversizedRequests) {
  const auto url = serve({.body_limit = 4});
  const std::vector<std::pair<std::string, std::string>> cases = {
      {"nonsense\r\n\r\n", "400"},
      {"GET /a HTTP/1.1\r\nHost: h/b?\r\n\r\n", "400"},
      {"POST / HTTP/1.1\r\nTransfer-Encoding: gzip\r\n\r\n", "400"},
      {"POST / HTTP/1.1\r\nContent-Length: 5\r\n\r\nhello", "413"},
      {"GET / HTTP/1.1\r\nA: " + std::string(header_limit, 'b'), "431"}};
  for (const auto& [bytes, status] : cases) {
    EXPECT_THAT(converse(*connect(url), bytes), StartsWith("HTTP/1.1 " + status));
  }
}

TEST_F(Serving, DropsSilentSlowAndIdleClients) {
  const std::vector<std::pair<std::string, Duration>> cases = {
      {"", 30s}, {"GET / HT", 30s}, {"GET / HTTP/1.1\r\n\r\n", 2min}};
  const auto url = serve();
  for (const auto& [bytes, limit] : cases) {
    const auto client = connect(url);
    std::ignore = loop.run(client->write(bytes));
    // Once a later client is answered, the server has seen this one.
    EXPECT_THAT(converse(*connect(url), "GET / HTTP/1.0\r\n\r\n"), HasSubstr("200 OK"));
    if (bytes.ends_with('\n')) std::ignore = loop.run(client->receive());
    client->consume(client->input().size());
    pass(limit - 1s);
    pass(1s);
    EXPECT_EQ(converse(*client, ""), "");
  }
}

TEST_F(Serving, ANewClientDisplacesTheOldestIdleOrSlowOne) {
  const auto url = serve({.max_connections = 3});
  std::vector<std::unique_ptr<Connection>> flood;
  for (const auto* bytes : {"", "GET / HT", "POST / HTTP/1.1\r\nContent-Length: 9\r\n\r\nx", ""}) {
    flood.push_back(connect(url));
    std::ignore = loop.run(flood.back()->write(bytes));
  }
  EXPECT_THAT(get(url), IsOk());
  EXPECT_EQ(converse(*flood[0], ""), "");
  EXPECT_EQ(converse(*flood[1], ""), "");
  EXPECT_THAT(converse(*flood[3], "GET / HTTP/1.0\r\n\r\n"), HasSubstr("200 OK"));
}

TEST_F(Serving, AClientThatWaitsForItsHandlerKeepsItsPlace) {
  int calls = 0;
  const Signal release;
  const auto url = serve({.max_connections = 1}, [&](const Request& /*request*/) {
    return ++calls == 1 ? answer_after(release) : testing::detail::ready(Result<Response>());
  });
  const auto first = begin(transport->send({.url = url}));
  await([&] { return calls == 1; });
  const auto second = begin(transport->send({.method = "POST", .url = url}));
  pass(1s);
  EXPECT_EQ(calls, 1);
  release.notify_all();
  EXPECT_THAT(finish(first), IsOk());
  EXPECT_THAT(finish(second), IsOk());
}

TEST_F(Serving, CanRefuseEveryBodyAndLargeHeadsWithoutWaitingForThem) {
  const auto url = serve({.body_limit = 0, .header_limit = 2000});
  std::string many_fields = "GET / HTTP/1.1\r\n";
  for (int count = 0; count <= 100; ++count) many_fields += "a: b\r\n";
  const std::vector<std::pair<std::string, std::string>> cases = {
      {"POST / HTTP/1.1\r\nContent-Length: 4000000\r\n\r\n", "413"},
      {"GET / HTTP/1.1\r\nTransfer-Encoding: chunked\r\n\r\nfffff\r\nx", "413"},
      {"GET / HTTP/1.1\r\nA: " + std::string(2000, 'b'), "431"},
      {many_fields + "\r\n", "431"}};
  for (const auto& [bytes, status] : cases) {
    EXPECT_THAT(converse(*connect(url), bytes), StartsWith("HTTP/1.1 " + status));
  }
}

TEST_F(Serving, SurvivesFailedHandshakesAndHandlers) {
  const auto identity = ServerIdentity::self_signed().value();
  const auto url = serve({.tls = identity}, [](const Request& request) {
    if (request.url.ends_with("/throw")) throw std::runtime_error("boom");
    Result<Response> response;
    if (request.url.ends_with("/fail")) response = fail(Code::unavailable, "no");
    if (request.url.ends_with("/split")) response->headers.set("A", "b\r\nC: d");
    return testing::detail::ready(std::move(response));
  });
  EXPECT_FALSE(get("http" + url.substr(5)));
  use({.tls = {.ca_bundle = identity.certificate}});
  for (const char* path : {"/throw", "/fail", "/split"}) {
    EXPECT_THAT(get(url + path), FailsWith(Code::unavailable, "without a reply"));
  }
  EXPECT_THAT(get(url), Replies(200, ""));
  EXPECT_THAT(loop.logs(), HasSubstr("boom"));
}

TEST_F(Serving, SurvivesAFailingAccept) {
  // Only a port that was asked for by number stays bound through a shutdown.
  const int port = port_of(Server::listen(context, {}, nullptr).value()->url());
  const auto url = serve({.port = port});
  const int listener = socket_on(port);
  ASSERT_EQ(::shutdown(listener, SHUT_RD), 0);
  await([&] { return loop.logs().contains("accept failed"); });
  ASSERT_EQ(::listen(listener, 1), 0);
  pass(1s);
  EXPECT_THAT(get(url), IsOk());
}

TEST_F(Serving, EndsOnCancelWithClientsInEveryState) {
  bool called = false;
  const auto url = serve({}, [&called](const Request& /*request*/) {
    called = true;
    return testing::detail::until_cancelled<Result<Response>>();
  });
  const auto idle = connect(url);
  const auto pending = begin(transport->send({.url = url}));
  await([&] { return called; });
  tasks.front().stop();
  EXPECT_THAT(tasks.front().result(), ::testing::Optional(FailsWith(Code::cancelled)));
  EXPECT_THAT(finish(pending), FailsWith(Code::unavailable));
}

TEST_F(Serving, ListensOnEveryAddress) {
  EXPECT_THAT(get(serve({.address = "0.0.0.0"})), IsOk());
  if (!Server::listen(context, {.address = "::1"}, nullptr)) GTEST_SKIP() << "no IPv6 loopback";
  const auto identity = ServerIdentity::self_signed().value();
  const int port = port_of(serve({.address = "::", .tls = identity}));
  use({.tls = {.ca_bundle = identity.certificate}});
  for (const char* host : {"[::1]", "127.0.0.1"}) {
    const auto url = fmt::format("https://{}:{}/", host, port);
    EXPECT_THAT(get(url), Replies(200, "GET " + url + " "));
  }
}

TEST_F(Serving, NamesWhatKeepsItFromListening) {
  const std::vector<std::tuple<ServerOptions, Code, std::string>> cases = {
      {{.port = port_of(serve())}, Code::already_exists, "in use"},
      {{.port = 65536}, Code::invalid_argument, "port 65536"},
      {{.address = "nowhere"}, Code::invalid_argument, "no IP address"},
      {{.tls = ServerIdentity()}, Code::invalid_argument, "server certificate"}};
  for (const auto& [options, code, cause] : cases) {
    EXPECT_THAT(Server::listen(context, options, nullptr), FailsWith(code, cause));
  }
}

}  // namespace
}  // namespace davit::http
