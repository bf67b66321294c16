#include "tls.hpp"

#include <system_error>
#include <vector>

#include <openssl/x509v3.h>

#include <davit/core/file.hpp>
#include <davit/core/text.hpp>

#include "pem.hpp"

namespace davit::http {
namespace {

bool is_blank(std::string_view pem) { return text::trim(pem).empty(); }

Result<void> expect_name(SSL* ssl, std::string name) {
  // An address is verified as one, and is never sent as a server name.
  if (X509_VERIFY_PARAM_set1_ip_asc(SSL_get0_param(ssl), name.c_str()) == 1) return ok();
  if (name.size() > 1 && name.ends_with('.')) name.pop_back();
  if (SSL_set1_host(ssl, name.c_str()) == 1 && SSL_set_tlsext_host_name(ssl, name.data()) == 1) {
    return ok();
  }
  return fail(Code::invalid_argument, "'{}' is no TLS server name: {}", name, take_openssl_error());
}

bool has_identity(const TlsOptions& options) {
  return !is_blank(options.client_certificate) || !options.client_key.empty();
}

Result<Owned<SSL_CTX>> new_client_context(const TlsOptions& options) {
  DAVIT_TRY(auto context, new_tls_context(TLS_client_method()));
  SSL_CTX_set_verify(context.get(), options.skip_verification ? SSL_VERIFY_NONE : SSL_VERIFY_PEER,
                     nullptr);
  if (!is_blank(options.ca_bundle)) DAVIT_CHECK(trust_bundle(context.get(), options.ca_bundle));
  if (has_identity(options)) {
    DAVIT_CHECK(
        use_identity(context.get(), options.client_certificate, options.client_key, "client"));
  }
  return context;
}

/// `options` with what its files hold. A file that is missing, empty or a pipe changes nothing.
TlsOptions with_files_read(TlsOptions options) {
  const auto read = [](const std::filesystem::path& file, const std::string& in_use) {
    std::error_code ignored;
    if (in_use.empty() || !is_regular_file(file, ignored)) return in_use;
    const auto text = read_text_file(file).value_or("");
    return is_blank(text) ? in_use : text;
  };
  options.ca_bundle = read(options.ca_file, options.ca_bundle);
  options.client_certificate = read(options.client_certificate_file, options.client_certificate);
  options.client_key = Secret(read(options.client_key_file, options.client_key.reveal()));
  return options;
}

}  // namespace

Result<ClientTls> ClientTls::make(const TlsOptions& options) {
  ClientTls tls;
  tls.options_ = options;
  tls.last_read_ = with_files_read(options);
  if (!is_blank(options.ca_bundle) || has_identity(options)) {
    DAVIT_TRY(tls.context_, new_client_context(options));
  }
  return tls;
}

bool ClientTls::refresh(Logger& log) {
  auto latest = with_files_read(options_);
  if (latest == last_read_) return false;
  last_read_ = latest;
  auto context = new_client_context(latest);
  if (!context) {
    // A certificate and its key are seldom replaced at the same instant.
    log.warning("keeping the last TLS settings", {{"error", context.error().message}});
    return false;
  }
  log.info("the TLS files have changed, and were read again");
  options_ = std::move(latest);
  context_ = *std::move(context);
  has_system_roots_ = false;
  sessions_.clear();
  return true;
}

void ClientTls::expire_system_roots(TimePoint now) {
  // Reading them all is slow.
  constexpr std::chrono::seconds shortest_life(10);
  if (now < next_expiry_) return;
  next_expiry_ = now + shortest_life;
  has_system_roots_ = false;
}

Result<TlsChannel> ClientTls::open(int socket, const Origin& origin) {
  if (!context_) {
    DAVIT_TRY(context_, new_client_context(options_));
  }
  if (!has_system_roots_ && !options_.skip_verification && is_blank(options_.ca_bundle)) {
    has_system_roots_ = true;
    DAVIT_CHECK(trust(context_.get(), read_system_authorities()));
  }
  DAVIT_TRY(auto channel, new_channel(context_.get(), socket));
  SSL_set_connect_state(channel.ssl.get());
  const auto& name = options_.server_name;
  DAVIT_CHECK(expect_name(channel.ssl.get(), name.empty() ? origin.host : name));
  if (const auto known = sessions_.find(origin); known != sessions_.end()) {
    // A copy, since OpenSSL changes a session that it resumes.
    const Owned<SSL_SESSION> session(SSL_SESSION_dup(known->second.get()));
    SSL_set_session(channel.ssl.get(), session.get());
  }
  return channel;
}

void ClientTls::remember(const Origin& origin, Owned<SSL_SESSION> session) {
  if (session && SSL_SESSION_is_resumable(session.get()) == 1) {
    sessions_.insert_or_assign(origin, std::move(session));
  }
}

}  // namespace davit::http
