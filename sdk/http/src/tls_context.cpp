#include "tls_context.hpp"

#include <system_error>

#include <openssl/err.h>
#include <openssl/x509v3.h>
#include <sys/socket.h>

#include "pem.hpp"

namespace davit::http {
namespace {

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

}  // namespace

std::string take_openssl_error() {
  const auto code = ERR_get_error();
  ERR_clear_error();
  if (ERR_SYSTEM_ERROR(code)) return std::generic_category().message(ERR_GET_REASON(code));
  const char* reason = ERR_reason_error_string(code);
  return reason != nullptr ? reason : "unknown cause";
}

std::unexpected<Error> tls_setup_failure() {
  return fail(Code::internal, "set up TLS: {}", take_openssl_error());
}

Result<void> use_identity(SSL_CTX* context, std::string_view certificate_pem, const Secret& key_pem,
                          std::string_view owner) {
  DAVIT_TRY(const auto chain,
            read_certificates(certificate_pem, fmt::format("{} certificate", owner)));
  DAVIT_TRY(const auto key, read_key(key_pem, owner));
  if (X509_check_private_key(chain.front().get(), key.get()) != 1) {
    ERR_clear_error();
    return fail(Code::invalid_argument, "the {0} key does not match the {0} certificate", owner);
  }
  const auto rest = as_stack(std::span(chain).subspan(1));
  if (SSL_CTX_use_cert_and_key(context, chain[0].get(), key.get(), rest.get(), 1) == 1) return ok();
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

}  // namespace davit::http
