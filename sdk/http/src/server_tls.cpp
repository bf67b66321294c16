#include "server_tls.hpp"

#include <algorithm>
#include <array>

#include <openssl/err.h>
#include <openssl/pem.h>
#include <openssl/x509v3.h>

#include <davit/core/text.hpp>

namespace davit::http {
namespace {

Result<void> limit_cipher_suites(SSL_CTX* context, const std::vector<std::string>& suites) {
  std::vector<std::string> names;
  for (const auto& suite : suites) {
    if (suite.contains("_RC4_") || suite.contains("_3DES_")) continue;
    const std::string name = OPENSSL_cipher_name(suite.c_str());
    if (name == "(NONE)") return fail(Code::invalid_argument, "unknown cipher suite '{}'", suite);
    const bool is_of_tls_1_3 = name == suite;
    if (!is_of_tls_1_3) names.push_back(name);
  }
  const bool done = names.empty()
                        ? SSL_CTX_set_min_proto_version(context, TLS1_3_VERSION) == 1
                        : SSL_CTX_set_cipher_list(context, text::join(names, ":").c_str()) == 1;
  if (!done) return tls_setup_failure();
  return ok();
}

Result<void> limit_groups(SSL_CTX* context, const std::vector<std::string>& groups) {
  std::vector<std::string> known;
  for (const auto& group : groups) {
    if (std::ranges::count(known, group) > 0) continue;
    if (SSL_CTX_set1_groups_list(context, group.c_str()) == 1) known.push_back(group);
  }
  ERR_clear_error();
  if (known.empty()) {
    return fail(Code::unsupported, "this OpenSSL has none of the key exchanges {}",
                text::join(groups, ", "));
  }
  const auto list = text::join(known, ":");
  if (SSL_CTX_set1_groups_list(context, list.c_str()) != 1) return tls_setup_failure();
  return ok();
}

int accept_any_certificate(X509_STORE_CTX* /*check*/, void* /*unused*/) { return 1; }

Result<Owned<SSL_CTX>> new_server_context(const ServerIdentity& identity,
                                          const ServerOptions& options, bool ask_for_certificate) {
  DAVIT_TRY(auto owned, new_tls_context(TLS_server_method()));
  auto* context = owned.get();
  DAVIT_CHECK(use_identity(context, identity.certificate, identity.key, "server"));
  if (options.min_tls_version == TlsVersion::v1_3) {
    SSL_CTX_set_min_proto_version(context, TLS1_3_VERSION);
  }
  if (!options.cipher_suites.empty()) {
    DAVIT_CHECK(limit_cipher_suites(context, options.cipher_suites));
  }
  if (!options.key_exchanges.empty()) DAVIT_CHECK(limit_groups(context, options.key_exchanges));
  // Tickets resume sessions at no cost in memory here.
  SSL_CTX_set_session_cache_mode(context, SSL_SESS_CACHE_OFF);
  // OpenSSL fails the resumption of a verified session unless there is some such id.
  constexpr std::array<unsigned char, 1> id{1};
  SSL_CTX_set_session_id_context(context, id.data(), id.size());
  if (!options.client_ca_bundle.empty()) {
    DAVIT_CHECK(trust_bundle(context, options.client_ca_bundle));
    SSL_CTX_set_verify(context, SSL_VERIFY_PEER | SSL_VERIFY_FAIL_IF_NO_PEER_CERT, nullptr);
  } else if (ask_for_certificate) {
    SSL_CTX_set_verify(context, SSL_VERIFY_PEER, nullptr);
    SSL_CTX_set_cert_verify_callback(context, accept_any_certificate, nullptr);
  }
  if (ask_for_certificate) {
    // A ticket keeps a client's certificate, but not the rest of its chain.
    SSL_CTX_set_options(context, SSL_OP_NO_TICKET);
    SSL_CTX_set_num_tickets(context, 0);
    constexpr long longest_chain_bytes = 16384;
    SSL_CTX_set_max_cert_list(context, longest_chain_bytes);
  }
  return owned;
}

}  // namespace

Result<std::shared_ptr<const ServerTls>> ServerTls::make(const ServerIdentity& identity,
                                                         const ServerOptions& options,
                                                         bool ask_for_certificate) {
  const auto tls = std::make_shared<ServerTls>();
  DAVIT_TRY(tls->context_, new_server_context(identity, options, ask_for_certificate));
  for (const auto& named : options.named_identities) {
    DAVIT_TRY(auto context, new_server_context(named.identity, options, ask_for_certificate));
    tls->named_.push_back({.context = std::move(context), .names = named.names});
  }
  SSL_CTX_callback_ctrl(tls->context_.get(), SSL_CTRL_SET_TLSEXT_SERVERNAME_CB,
                        reinterpret_cast<void (*)()>(&on_server_name));
  SSL_CTX_set_tlsext_servername_arg(tls->context_.get(), tls.get());
  return tls;
}

Result<TlsChannel> ServerTls::open(int socket) const {
  DAVIT_TRY(auto channel, new_channel(context_.get(), socket));
  SSL_set_accept_state(channel.ssl.get());
  return channel;
}

int ServerTls::on_server_name(SSL* ssl, int* /*alert*/, void* self) {
  if (const char* host = SSL_get_servername(ssl, TLSEXT_NAMETYPE_host_name)) {
    SSL_set_SSL_CTX(ssl, static_cast<const ServerTls*>(self)->context_for(host));
  }
  return SSL_TLSEXT_ERR_OK;
}

SSL_CTX* ServerTls::context_for(const std::string& host) const {
  const auto wildcard = "*" + host.substr(std::min(host.find('.'), host.size()));
  for (const auto& [pattern, flags] :
       {std::pair(host, X509_CHECK_FLAG_NO_WILDCARDS), std::pair(wildcard, 0)}) {
    for (const auto& [context, names] : named_) {
      for (const auto& name : names) {
        if (text::equal_ignoring_case(name, pattern)) return context.get();
      }
    }
    for (const auto& [context, names] : named_) {
      auto* certificate = SSL_CTX_get0_certificate(context.get());
      if (names.empty() && X509_check_host(certificate, host.c_str(), 0, flags, nullptr) == 1) {
        return context.get();
      }
    }
  }
  return context_.get();
}

std::string client_certificate_chain(const SSL* ssl) {
  auto* leaf = SSL_get0_peer_certificate(ssl);
  if (leaf == nullptr) return "";
  const Owned<BIO> pem(BIO_new(BIO_s_mem()));
  if (!pem) return "";
  PEM_write_bio_X509(pem.get(), leaf);
  const auto* rest = SSL_get_peer_cert_chain(ssl);
  for (int at = 0; at < sk_X509_num(rest); ++at) {
    PEM_write_bio_X509(pem.get(), sk_X509_value(rest, at));
  }
  return contents_of(pem.get());
}

}  // namespace davit::http
