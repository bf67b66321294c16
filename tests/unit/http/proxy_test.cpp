#include "proxy.hpp"

#include "loopback.hpp"

namespace davit::http {
namespace {

using Proxy = Loopback;

/// "ann:p@ss", as a URL and as a header have it.
Secret with_credentials(const RawServer& proxy) {
  return Secret("ann:p%40ss@" + proxy.url.substr(7));
}
constexpr const char* proxy_credentials = "Proxy-Authorization: Basic YW5uOnBAc3M=\r\n";

TEST(ProxyChoice, FollowsNoProxyAsGoDoes) {
  const std::vector<std::tuple<std::string, std::string, bool>> cases = {
      {"", "a.test", true},
      {"", "localhost", false},
      {"", "127.9.0.1", false},
      {"", "[::1]", false},
      {"*", "a.test", false},
      {"b.test, A.test", "a.test", false},
      {"a.test", "x.a.test", false},
      {"a.test", "xa.test", true},
      {".a.test", "a.test", true},
      {"*.a.test", "x.a.test", false},
      {"a.test:443", "a.test", false},
      {"a.test:443", "a.test:6443", true},
      {"10.0.0.0/9", "10.127.0.1", false},
      {"10.0.0.0/9", "10.128.0.1", true},
      {"10.0.0.0/33,10.0.0.0/,,0.1", "10.0.0.1", true},
      {"10.0.0.1:6443", "10.0.0.1:6443", false},
      {"fd00::/8", "[fd12::1]", false},
      {"fd00:0::1", "[fd00::1]", false},
      {"[fd00::1]:443", "[fd00::1]", false},
      {"::/0", "10.0.0.1", true}};
  for (const auto& [no_proxy, host, proxied] : cases) {
    const auto options =
        ProxyOptions::from({{{"https_proxy", "proxy.test:3128"}, {"NO_PROXY", no_proxy}}});
    const auto origin = Target::parse("https://" + host).value().origin;
    EXPECT_EQ(choose_proxy(options, origin).value().has_value(), proxied)
        << no_proxy << ' ' << host;
  }
}

TEST_F(Proxy, TunnelsHttpsAndKeepsItsCredentialsFromTheServer) {
  const auto identity = ServerIdentity::self_signed().value();
  auto& server = raw_server({{hello_reply}, {hello_reply}});
  server.tls = ServerTls::make(identity).value();
  auto& proxy = raw_server({{"HTTP/1.0 200 Connected\r\n\r\n", RawServer::Then::tunnel}});
  proxy.tunnel_end = Target::parse(server.url).value().origin;
  use({.tls = {.ca_bundle = identity.certificate},
       .proxy = {.https_proxy = with_credentials(proxy)}});

  const auto authority = proxy.tunnel_end.host_and_port();
  for (int i = 0; i < 2; ++i) EXPECT_THAT(get("https://" + authority), Replies(200, "hello"));
  EXPECT_THAT(proxy.requests, ElementsAre(AllOf(StartsWith("CONNECT " + authority + " HTTP/1.1"),
                                                HasSubstr(proxy_credentials))));
  EXPECT_THAT(server.requests, Each(AllOf(StartsWith("GET / "), Not(HasSubstr("Proxy")))));
}

TEST_F(Proxy, ForwardsPlainHttpUnlessExempt) {
  const auto& server = raw_server({{hello_reply}});
  const auto& proxy = raw_server({{hello_reply}});
  for (const char* no_proxy : {"", "127.0.0.1"}) {
    use({.proxy = {.http_proxy = with_credentials(proxy), .no_proxy = no_proxy}});
    EXPECT_THAT(get(server.url + "/a?b"), Replies(200, "hello"));
  }
  EXPECT_THAT(proxy.requests, ElementsAre(AllOf(StartsWith("GET " + server.url + "/a?b HTTP/1.1"),
                                                HasSubstr(proxy_credentials))));
  EXPECT_THAT(server.requests, ElementsAre(Not(HasSubstr("Proxy"))));
}

TEST_F(Proxy, AFailedTunnelIsUnreachableAndShowsNoPassword) {
  const auto url = "https" + raw_server({}).url.substr(4);
  const std::vector<std::pair<std::string, std::string>> cases = {
      {"HTTP/1.1 407 No\r\nContent-Length: 2\r\n\r\nno", "407 Proxy Authentication Required"},
      {std::string("HTTP/1.1 200 OK\r\n\r\n") + hello_reply, "data before the TLS handshake"},
      {"", "without a reply"}};
  for (const auto& [bytes, cause] : cases) {
    use({.proxy = {.https_proxy =
                       with_credentials(raw_server({{bytes, RawServer::Then::close}}))}});
    EXPECT_THAT(get(url), FailsWith(Code::unreachable, cause));
  }
  use({.proxy = {.https_proxy = Secret("socks4://ann:p%40ss@127.0.0.1")}});
  EXPECT_THAT(get(url), FailsWith(Code::invalid_argument, "must have the form"));
  EXPECT_THAT(loop.logs(), Not(HasSubstr("ann:")));
}

TEST_F(Proxy, TunnelsThroughSocksAndThroughTls) {
  using namespace std::string_literals;
  const auto identity = ServerIdentity::self_signed().value();
  const auto url = serve({.tls = identity}) + "/";
  auto& socks = raw_server({{"\5\2"}, {"\1\0"s}, {"\5\0\0\3\1x\0\0"s, RawServer::Then::tunnel}});
  auto& secure = raw_server({{"HTTP/1.1 200 OK\r\n\r\n", RawServer::Then::tunnel}});
  secure.tls = ServerTls::make(identity).value();
  socks.tunnel_end = secure.tunnel_end = Target::parse(url).value().origin;

  const std::string body(100'000, 'x');
  for (const auto& proxy :
       {"socks5://" + with_credentials(socks).reveal(), "https" + secure.url.substr(4)}) {
    use({.tls = {.ca_bundle = identity.certificate}, .proxy = {.https_proxy = Secret(proxy)}});
    for (int i = 0; i < 2; ++i) {
      EXPECT_TRUE(send({.method = "PUT", .url = url, .body = body}).value().body ==
                  "PUT " + url + " " + body);
    }
  }
  EXPECT_THAT(socks.requests,
              ElementsAre("\5\2\0\2"s, "\1\3ann\4p@ss", StartsWith("\5\1\0\1\x7f\0\0\1"s)));
  EXPECT_THAT(secure.requests, ElementsAre(StartsWith("CONNECT 127.0.0.1:")));
}

}  // namespace
}  // namespace davit::http
