#include <cstdlib>

#include <davit/core/environment.hpp>
#include <davit/core/text.hpp>

#include "certificates.hpp"
#include "loopback.hpp"
#include "support/files.hpp"

namespace davit::http {
namespace {

class Tls : public Loopback {
 protected:
  RawServer& raw_tls_server(std::deque<RawServer::Turn> turns) {
    auto& server = raw_server(std::move(turns));
    server.tls = ServerTls::make(leaf).value();
    server.url.insert(4, "s");
    use({.tls = {.ca_bundle = root.certificate}});
    return server;
  }

  ServerIdentity root = issue({.common_name = "root"});
  ServerIdentity stranger = issue({.common_name = "stranger"});
  ServerIdentity leaf =
      issue({.common_name = "leaf", .names = "DNS:localhost,IP:127.0.0.1", .issuer = &root});
};

TEST_F(Tls, ReadsTheWholeBundle) {
  const auto url = serve({.tls = leaf});
  use({.tls = {.ca_bundle = stranger.certificate.substr(0, 99) + "\n" + stranger.certificate +
                            "# a comment\n" + root.certificate}});
  EXPECT_THAT(get(url), IsOk());
  use({.tls = {.ca_bundle = stranger.certificate}});
  EXPECT_THAT(get(url), FailsWith(Code::unreachable, "not trusted"));
  use({.tls = {.skip_verification = true}});
  EXPECT_THAT(get(url), IsOk());
}

TEST_F(Tls, UsesTheSystemsRootsOnlyWithoutABundleAndOnlyOnceNeeded) {
  const auto url = serve({.tls = leaf});
  EXPECT_THAT(get(url), FailsWith(Code::unreachable, "not trusted"));

  testing::TempDir directory;
  const auto before = Environment::of_process().get("SSL_CERT_FILE");
  for (const auto& bundle : {std::string(), std::string(" \n"), stranger.certificate}) {
    setenv("SSL_CERT_FILE", directory.write("roots.pem", "").c_str(), 1);
    use({.tls = {.ca_bundle = bundle}});
    directory.write("roots.pem", root.certificate);
    EXPECT_EQ(get(url).has_value(), bundle != stranger.certificate);
  }
  before.empty() ? unsetenv("SSL_CERT_FILE") : setenv("SSL_CERT_FILE", before.c_str(), 1);
}

TEST_F(Tls, VerifiesTheNameOrAddressAndTheDates) {
  struct Case {
    std::string names;
    std::string server_name;
    std::string fault;
    bool expired = false;
  };
  const std::vector<Case> cases = {{"IP:127.0.0.2", "", "IP address mismatch"},
                                   {"DNS:127.0.0.1", "", "IP address mismatch"},
                                   {"IP:127.0.0.1", "common.test", "hostname mismatch"},
                                   {"DNS:*.a.test", "x.y.a.test", "hostname mismatch"},
                                   {"DNS:*.a.test", "x.a.test", ""},
                                   {"IP:127.0.0.1", "", "expired", true}};
  for (const auto& [names, server_name, fault, expired] : cases) {
    const auto url = serve({.tls = issue({"common.test", names, &root, expired})});
    use({.tls = {.ca_bundle = root.certificate, .server_name = server_name}});
    const auto reply = get(url);
    EXPECT_EQ(reply.has_value(), fault.empty()) << names;
    if (!reply) {
      EXPECT_THAT(reply, FailsWith(Code::unreachable, fault));
    }
  }
}

TEST_F(Tls, SendsANameButNoAddressAsTheServerName) {
  const auto& server = raw_tls_server({{hello_reply}, {hello_reply}});
  EXPECT_THAT(get(server.url), IsOk());
  EXPECT_EQ(server.server_name, "");
  EXPECT_THAT(get("https://localhost" + server.url.substr(server.url.rfind(':'))), IsOk());
  EXPECT_EQ(server.server_name, "localhost");
}

TEST_F(Tls, ShowsAClientCertificateWithItsChain) {
  const auto middle = issue({.common_name = "middle", .issuer = &root});
  const auto user = issue({.common_name = "user", .names = "DNS:user.test", .issuer = &middle});
  const auto url = serve({.tls = leaf, .client_ca_bundle = root.certificate});
  for (const auto& chain : {std::string(), middle.certificate}) {
    use({.tls = {.ca_bundle = root.certificate,
                 .client_certificate = user.certificate + chain,
                 .client_key = user.key}});
    EXPECT_EQ(get(url).has_value(), !chain.empty());
  }
  use({.tls = {.ca_bundle = root.certificate}});
  EXPECT_THAT(get(url), FailsWith(Code::unavailable, "certificate required"));
}

TEST_F(Tls, NamesWhatIsWrongWithItsSettings) {
  const std::vector<std::pair<TlsOptions, std::string>> cases = {
      {{.ca_bundle = "/etc/ca.pem"}, "CA bundle holds no PEM certificate"},
      {{.ca_bundle = root.certificate.substr(0, 99)}, "entry 1 of the CA bundle"},
      {{.client_certificate = leaf.certificate}, "client key is missing"},
      {{.client_key = leaf.key}, "client certificate holds no PEM"},
      {{.client_certificate = leaf.certificate, .client_key = root.key}, "does not match"},
      {{.client_certificate = leaf.certificate, .client_key = encrypted(leaf.key)},
       "is encrypted"}};
  for (const auto& [tls, cause] : cases) {
    EXPECT_THAT(make_transport(context, {.tls = tls}), FailsWith(Code::invalid_argument, cause));
  }
}

TEST_F(Tls, NamesAServerThatSpeaksPlainHttp) {
  use({.tls = {.ca_bundle = root.certificate}});
  EXPECT_THAT(get("https" + raw_server({{hello_reply}}).url.substr(4)),
              FailsWith(Code::unreachable, "does not speak TLS"));
}

TEST_F(Tls, NoticesAClosedIdleConnectionAndResumesItsSession) {
  using Then = RawServer::Then;
  const auto& server = raw_tls_server(
      {{hello_reply, Then::close}, {hello_reply, Then::cut_without_tls_notice}, {hello_reply}});
  for (int i = 0; i < 3; ++i) {
    await([&] { return server.ended == i; });
    EXPECT_THAT(send({.method = "POST", .url = server.url}), Replies(200, "hello"));
  }
  EXPECT_EQ(server.resumed_sessions, 2);
}

TEST_F(Tls, ABodyWithoutALengthNeedsTheClosingNotice) {
  const std::string bytes = "HTTP/1.1 200 OK\r\n\r\nall";
  const auto& server = raw_tls_server(
      {{bytes, RawServer::Then::close}, {bytes, RawServer::Then::cut_without_tls_notice}});
  EXPECT_THAT(get(server.url), Replies(200, "all"));
  EXPECT_THAT(get(server.url), FailsWith(Code::unavailable));
}

TEST_F(Tls, WritingToAClosedPeerRaisesNoSignal) {
  const auto& server = raw_tls_server({{"", RawServer::Then::close}});
  EXPECT_THAT(send({.method = "POST", .url = server.url, .body = std::string(16 << 20, 'x')}),
              FailsWith(Code::unavailable));
}

TEST_F(Tls, CarriesLargeBodiesBothWays) {
  const auto identity = ServerIdentity::self_signed().value();
  const auto url = serve({.tls = identity}) + "/";
  use({.tls = {.ca_bundle = identity.certificate}});
  std::string body;
  for (int i = 0; i < 400'000; ++i) body += std::to_string(i);
  EXPECT_TRUE(send({.method = "PUT", .url = url, .body = body}).value().body ==
              "PUT " + url + " " + body);
}

TEST_F(Tls, TrustsEveryFileOfTheSystemsDirectoriesAndOneThatIsAddedLater) {
  const auto url = serve({.tls = leaf});
  testing::TempDir directory;
  const auto folder = directory.write("notes.txt", "no certificate").parent_path().string();
  const auto before = Environment::of_process().get("SSL_CERT_DIR");
  setenv("SSL_CERT_DIR", ("/no/such/directory:" + folder).c_str(), 1);
  EXPECT_THAT(get(url), FailsWith(Code::unreachable, "not trusted"));
  directory.write("dropped here", root.certificate);
  EXPECT_THAT(get(url), IsOk());
  before.empty() ? unsetenv("SSL_CERT_DIR") : setenv("SSL_CERT_DIR", before.c_str(), 1);
}

TEST_F(Tls, FollowsItsFilesAndKeepsWhatWorksWhileTheyAreHalfReplaced) {
  const auto url = serve({.tls = leaf, .client_ca_bundle = root.certificate});
  const auto user = issue({.common_name = "user", .names = "DNS:user.test", .issuer = &root});
  testing::TempDir directory;
  use({.tls = {.ca_bundle = stranger.certificate,
               .client_certificate = stranger.certificate,
               .client_key = stranger.key,
               .ca_file = directory.write("ca", stranger.certificate),
               .client_certificate_file = directory.write("cert", stranger.certificate),
               .client_key_file = directory.write("key", stranger.key.reveal())}});
  EXPECT_THAT(get(url), FailsWith(Code::unreachable, "not trusted"));
  directory.write("ca", stranger.certificate + root.certificate);
  EXPECT_THAT(get(url), FailsWith(Code::unavailable));
  directory.write("cert", user.certificate);
  EXPECT_THAT(get(url), FailsWith(Code::unavailable));
  EXPECT_THAT(loop.logs(), HasSubstr("does not match"));
  directory.write("key", user.key.reveal());
  EXPECT_THAT(get(url), IsOk());
}

TEST_F(Tls, ANewCertificateIsShownAfterA401OnAKeptConnection) {
  const auto& server = raw_tls_server(
      {{hello_reply}, {"HTTP/1.1 401 No\r\nContent-Length: 0\r\n\r\n"}, {hello_reply}});
  testing::TempDir directory;
  const auto both = directory.write("both", stranger.certificate + stranger.key.reveal());
  use({.tls = {.ca_bundle = root.certificate,
               .client_certificate = stranger.certificate,
               .client_key = stranger.key,
               .client_certificate_file = both,
               .client_key_file = both}});
  EXPECT_THAT(get(server.url), IsOk());
  directory.write("both", leaf.certificate + leaf.key.reveal());
  EXPECT_THAT(get(server.url), Replies(401, ""));
  EXPECT_THAT(get(server.url), Replies(200, "hello"));
  EXPECT_EQ(server.accepted, 2);
  EXPECT_EQ(server.resumed_sessions, 0);
}

TEST_F(Tls, ReadsAKeyUnderAnyHeading) {
  using text::replace_all;
  const auto pkcs8 = leaf.key.reveal();
  const auto traditional = in_traditional_form(leaf.key).reveal();
  for (const auto& key :
       {traditional, replace_all(traditional, "EC PRIVATE", "PRIVATE"),
        replace_all(traditional, "EC PRIVATE", "RSA PRIVATE"),
        replace_all(pkcs8, "PRIVATE", "RSA PRIVATE"), replace_all(pkcs8, "\n", " \r\n\n")}) {
    EXPECT_THAT(make_transport(context, {.tls = {.client_certificate = leaf.certificate,
                                                 .client_key = Secret(key)}}),
                IsOk());
  }
}

}  // namespace
}  // namespace davit::http
