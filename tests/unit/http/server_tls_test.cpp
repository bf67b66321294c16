#include <davit/http/client_certificate.hpp>
#include <davit/testing/actions.hpp>

#include "certificates.hpp"
#include "loopback.hpp"

namespace davit::http {
namespace {

class ServingTls : public Loopback {
 protected:
  /// The suite that a client agrees on with the server, or nothing.
  std::string handshake(const std::string& url, int latest_version, const char* groups) {
    const auto client = new_tls_context(TLS_client_method()).value();
    SSL_CTX_set_max_proto_version(client.get(), latest_version);
    SSL_CTX_set1_groups_list(client.get(), groups);
    const auto connection = connect(url);
    auto channel = new_channel(client.get(), connection->descriptor()).value();
    auto* ssl = channel.ssl.get();
    SSL_set_connect_state(ssl);
    if (!loop.run(connection->start_tls(std::move(channel)))) return "";
    return SSL_CIPHER_standard_name(SSL_get_current_cipher(ssl));
  }

  bool shows(const std::string& url, const std::string& host, const ServerIdentity& identity) {
    use({.tls = {.ca_bundle = identity.certificate, .server_name = host}});
    return get(url).has_value();
  }

  ServerIdentity own = ServerIdentity::self_signed().value();
};

TEST_F(ServingTls, KeepsToItsVersionSuitesAndKeyExchanges) {
  const auto modern = serve({.tls = own, .min_tls_version = TlsVersion::v1_3});
  EXPECT_EQ(handshake(modern, TLS1_2_VERSION, "P-256"), "");
  EXPECT_NE(handshake(modern, TLS1_3_VERSION, "P-256"), "");

  const std::string suite = "TLS_ECDHE_ECDSA_WITH_AES_128_GCM_SHA256";
  const auto narrow = serve({.tls = own, .cipher_suites = {"TLS_RSA_WITH_RC4_128_SHA", suite}});
  EXPECT_EQ(handshake(narrow, TLS1_2_VERSION, "P-256"), suite);
  const auto no_old_suite = serve({.tls = own, .cipher_suites = {"TLS_AES_128_GCM_SHA256"}});
  EXPECT_EQ(handshake(no_old_suite, TLS1_2_VERSION, "P-256"), "");

  const auto one_curve = serve({.tls = own, .key_exchanges = {"Future", "P-384"}});
  EXPECT_EQ(handshake(one_curve, TLS1_3_VERSION, "X25519:P-256"), "");
  EXPECT_NE(handshake(one_curve, TLS1_3_VERSION, "X25519:P-384"), "");

  EXPECT_THAT(Server::listen(context, {.tls = own, .cipher_suites = {"AES"}}, nullptr),
              FailsWith(Code::invalid_argument, "unknown cipher suite 'AES'"));
  EXPECT_THAT(Server::listen(context, {.tls = own, .key_exchanges = {"Future"}}, nullptr),
              FailsWith(Code::unsupported, "Future"));
}

TEST_F(ServingTls, ChoosesACertificateByNameAndTakesNewOnes) {
  const auto wild = issue({.common_name = "wild", .names = "DNS:*.a.test"});
  const auto exact = issue({.common_name = "exact", .names = "DNS:x.a.test"});
  const auto listed = issue({.common_name = "listed", .names = "DNS:y.b.test,DNS:localhost"});
  const auto server =
      Server::listen(
          context,
          {.tls = own, .named_identities = {{wild, {}}, {exact, {}}, {listed, {"*.b.test"}}}},
          [](const Request& /*request*/) { return testing::detail::ready(Result<Response>()); })
          .value();
  tasks.push_back(loop.start(server->run()));
  EXPECT_TRUE(shows(server->url(), "w.a.test", wild));
  EXPECT_TRUE(shows(server->url(), "x.a.test", exact));
  EXPECT_TRUE(shows(server->url(), "y.b.test", listed));
  EXPECT_TRUE(shows(server->url(), "localhost", own));

  EXPECT_THAT(server->replace_identities({listed.certificate, own.key}, {}),
              FailsWith(Code::invalid_argument, "does not match"));
  EXPECT_TRUE(shows(server->url(), "localhost", own));
  EXPECT_THAT(server->replace_identities(listed, {}), IsOk());
  EXPECT_TRUE(shows(server->url(), "localhost", listed));
}

TEST_F(ServingTls, HandsAClientsChainOverAndOnlyATrustedOneVerifies) {
  const auto root = issue({.common_name = "root"});
  const auto middle = issue({.common_name = "middle", .issuer = &root});
  const auto client = issue({.common_name = "ann", .names = "DNS:ann", .issuer = &middle});
  const auto server =
      Server::listen_with_certificates(
          context, {.tls = own},
          [](const Request& /*request*/, const std::string& chain) {
            return testing::detail::ready(Result<Response>(Response{.body = chain}));
          })
          .value();
  tasks.push_back(loop.start(server->run()));
  use({.tls = {.skip_verification = true}});
  EXPECT_THAT(get(server->url()), Replies(200, ""));
  const auto chain = client.certificate + middle.certificate;
  TransportOptions options{.tls = {.skip_verification = true}};
  options.tls.client_certificate = chain;
  options.tls.client_key = client.key;
  use(options);
  EXPECT_THAT(get(server->url()), Replies(200, chain));

  const auto now = std::chrono::system_clock::now();
  EXPECT_EQ(verify_client_certificate(chain, root.certificate, now).value().common_name, "ann");
  EXPECT_THAT(verify_client_certificate(chain, root.certificate, now + 2h),
              FailsWith(Code::unauthenticated, "expired"));
  EXPECT_THAT(verify_client_certificate(chain + root.certificate, own.certificate, now),
              FailsWith(Code::unauthenticated, "not trusted"));
}

}  // namespace
}  // namespace davit::http
