#include <openssl/err.h>
#include <openssl/x509v3.h>

#include <davit/http/client_certificate.hpp>

#include "pem.hpp"
#include "tls_context.hpp"

namespace davit::http {
namespace {

std::vector<std::string> subject_values(X509* certificate, int attribute) {
  std::vector<std::string> values;
  const auto* subject = X509_get_subject_name(certificate);
  for (int at = X509_NAME_get_index_by_NID(subject, attribute, -1); at >= 0;
       at = X509_NAME_get_index_by_NID(subject, attribute, at)) {
    unsigned char* text = nullptr;
    const int size =
        ASN1_STRING_to_UTF8(&text, X509_NAME_ENTRY_get_data(X509_NAME_get_entry(subject, at)));
    if (size > 0) values.emplace_back(text, text + size);
    OPENSSL_free(text);
  }
  return values;
}

}  // namespace

Result<CertificateSubject> verify_client_certificate(std::string_view chain,
                                                     std::string_view ca_bundle, WallTime now) {
  DAVIT_TRY(const auto shown, read_certificates(chain, "client certificate"));
  DAVIT_TRY(const auto authorities, read_authorities(ca_bundle));
  auto* leaf = shown.front().get();
  const auto untrusted = as_stack(shown);
  const auto trusted = as_stack(authorities);
  const Owned<X509_STORE_CTX> check(X509_STORE_CTX_new());
  if (!check || X509_STORE_CTX_init(check.get(), nullptr, leaf, untrusted.get()) != 1 ||
      X509_STORE_CTX_set_purpose(check.get(), X509_PURPOSE_SSL_CLIENT) != 1) {
    return tls_setup_failure();
  }
  X509_STORE_CTX_set0_trusted_stack(check.get(), trusted.get());
  X509_STORE_CTX_set_flags(check.get(), X509_V_FLAG_PARTIAL_CHAIN);
  X509_STORE_CTX_set_time(check.get(), 0, std::chrono::system_clock::to_time_t(now));
  if (X509_verify_cert(check.get()) != 1) {
    ERR_clear_error();
    return fail(Code::unauthenticated, "the client certificate is not trusted: {}",
                X509_verify_cert_error_string(X509_STORE_CTX_get_error(check.get())));
  }
  const auto names = subject_values(leaf, NID_commonName);
  if (names.empty()) return fail(Code::unauthenticated, "the client certificate names nobody");
  return CertificateSubject{.common_name = names.back(),
                            .organizations = subject_values(leaf, NID_organizationName)};
}

Result<void> check_ca_bundle(std::string_view pem) {
  DAVIT_CHECK(read_authorities(pem));
  return ok();
}

}  // namespace davit::http
