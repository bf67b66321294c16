#include "tls.hpp"

#include <array>
#include <system_error>
#include <vector>

#include <openssl/err.h>
#include <openssl/x509v3.h>
#include <sys/socket.h>

#include <davit/core/detail/text.hpp>
#include <davit/core/file.hpp>

#include "pem.hpp"

namespace davit::http {
namespace {

std::unexpected<Error> tls_setup_failure() {
  return fail(Code::internal, "set up TLS: {}", take_openssl_error());
}

bool is_blank(std::string_view pem) { return davit::detail::trim(pem).empty(); }

Result<void> use_identity(SSL_CTX* context, std::string_view certificate_pem, const Secret& key_pem,
                          std::string_view owner) {
  DAVIT_TRY(const auto chain,
            read_certificates(certificate_pem, fmt::format("{} certificate", owner)));
  DAVIT_TRY(const auto key, read_key(key_pem, owner));
  if (X509_check_private_key(chain.front().get(), key.get()) != 1) {
    ERR_clear_error();
    return fail(Code::invalid_argument, "the {0} key does not match the {0} certificate", owner);
  }
  bool accepted = SSL_CTX_use_certificate(context, chain.front().get()) == 1 &&
                  SSL_CTX_use_PrivateKey(context, key.get()) == 1;
  for (std::size_t i = 1; accepted && i < chain.size(); ++i) {
    accepted = SSL_CTX_add1_chain_cert(context, chain[i].get()) == 1;
  }
  if (accepted) return ok();
  return fail(Code::invalid_argument, "the {} certificate cannot be used: {}", owner,
              take_openssl_error());
}

Result<void> trust(SSL_CTX* context, const std::vector<Owned<X509>>& authorities) {
  for (const auto& authority : authorities) {
    if (X509_STORE_add_cert(SSL_CTX_get_cert_store(context), authority.get()) != 1) {
      return tls_setup_failure();
    }
  }
  return ok();
}

Result<void> trust_bundle(SSL_CTX* context, std::string_view pem) {
  DAVIT_TRY(const auto authorities, read_authorities(pem));
  return trust(context, authorities);
}

Result<Owned<SSL_CTX>> new_tls_context(const SSL_METHOD* method) {
  Owned<SSL_CTX> context(SSL_CTX_new(method));
  if (!context) return tls_setup_failure();
  // The system's configuration may ask for more, but not for less.
  if (SSL_CTX_get_min_proto_version(context.get()) < TLS1_2_VERSION) {
    SSL_CTX_set_min_proto_version(context.get(), TLS1_2_VERSION);
  }
  SSL_CTX_set_options(context.get(), SSL_OP_NO_RENEGOTIATION);
  SSL_CTX_set_mode(context.get(), SSL_MODE_RELEASE_BUFFERS | SSL_MODE_NO_AUTO_CHAIN);
  SSL_CTX_set_read_ahead(context.get(), 1);
  // As in Go, any entry of a bundle ends a chain, and a common name is no host name.
  auto* checks = SSL_CTX_get0_param(context.get());
  X509_VERIFY_PARAM_set_flags(checks, X509_V_FLAG_PARTIAL_CHAIN);
  X509_VERIFY_PARAM_set_hostflags(
      checks, X509_CHECK_FLAG_NO_PARTIAL_WILDCARDS | X509_CHECK_FLAG_NEVER_CHECK_SUBJECT);
  return context;
}

/// OpenSSL's own socket writer raises SIGPIPE. This one finds its socket in the reading BIO.
int write_without_signal(BIO* writer, const char* bytes, int size) {
  const auto socket =
      static_cast<int>(BIO_get_fd(static_cast<BIO*>(BIO_get_data(writer)), nullptr));
  const auto sent = static_cast<int>(::send(socket, bytes, size, MSG_NOSIGNAL));
  BIO_clear_retry_flags(writer);
  if (BIO_sock_should_retry(sent) != 0) BIO_set_retry_write(writer);
  return sent;
}

long control_writer(BIO* /*writer*/, int command, long /*number*/, void* /*pointer*/) {
  return command == BIO_CTRL_FLUSH ? 1 : 0;
}

Result<TlsChannel> new_channel(SSL_CTX* context, int socket) {
  TlsChannel channel{.socket_writer = Owned<BIO_METHOD>(BIO_meth_new(BIO_TYPE_SOURCE_SINK, "send")),
                     .ssl = Owned<SSL>(SSL_new(context))};
  if (!channel.socket_writer || !channel.ssl) return tls_setup_failure();
  BIO_meth_set_write(channel.socket_writer.get(), write_without_signal);
  BIO_meth_set_ctrl(channel.socket_writer.get(), control_writer);
  Owned<BIO> reader(BIO_new_socket(socket, BIO_NOCLOSE));
  Owned<BIO> writer(BIO_new(channel.socket_writer.get()));
  if (!reader || !writer) return tls_setup_failure();
  BIO_set_data(writer.get(), reader.get());
  BIO_set_init(writer.get(), 1);
  SSL_set_bio(channel.ssl.get(), reader.release(), writer.release());
  return channel;
}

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

std::string take_openssl_error() {
  const auto code = ERR_get_error();
  ERR_clear_error();
  if (ERR_SYSTEM_ERROR(code)) return std::generic_category().message(ERR_GET_REASON(code));
  const char* reason = ERR_reason_error_string(code);
  return reason != nullptr ? reason : "unknown cause";
}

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

Result<void> ClientTls::prepare() {
  if (!context_) {
    DAVIT_TRY(context_, new_client_context(options_));
  }
  if (has_system_roots_ || options_.skip_verification || !is_blank(options_.ca_bundle)) return ok();
  has_system_roots_ = true;
  return trust(context_.get(), read_system_authorities());
}

Result<TlsChannel> ClientTls::open(int socket, const Origin& origin) {
  DAVIT_CHECK(prepare());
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

Result<ServerTls> ServerTls::make(const ServerIdentity& identity,
                                  const std::string& client_ca_bundle) {
  ServerTls tls;
  DAVIT_TRY(tls.context_, new_tls_context(TLS_server_method()));
  auto* context = tls.context_.get();
  DAVIT_CHECK(use_identity(context, identity.certificate, identity.key, "server"));
  // Tickets resume sessions at no cost in memory here.
  SSL_CTX_set_session_cache_mode(context, SSL_SESS_CACHE_OFF);
  if (!client_ca_bundle.empty()) {
    DAVIT_CHECK(trust_bundle(context, client_ca_bundle));
    SSL_CTX_set_verify(context, SSL_VERIFY_PEER | SSL_VERIFY_FAIL_IF_NO_PEER_CERT, nullptr);
    // OpenSSL fails the resumption of a verified session unless there is some such id.
    constexpr std::array<unsigned char, 1> id{1};
    SSL_CTX_set_session_id_context(context, id.data(), id.size());
  }
  return tls;
}

Result<TlsChannel> ServerTls::open(int socket) const {
  DAVIT_TRY(auto channel, new_channel(context_.get(), socket));
  SSL_set_accept_state(channel.ssl.get());
  return channel;
}

}  // namespace davit::http
