#include <chrono>
#include <cstdint>

#include <openssl/pem.h>
#include <openssl/rand.h>
#include <openssl/x509v3.h>

#include <davit/http/server.hpp>

#include "openssl.hpp"

namespace davit::http {
namespace {

bool add_extension(X509* certificate, int id, const char* value) {
  X509V3_CTX issuer{};
  X509V3_set_ctx(&issuer, certificate, certificate, nullptr, nullptr, 0);
  const Owned<X509_EXTENSION> extension(X509V3_EXT_conf_nid(nullptr, &issuer, id, value));
  return extension && X509_add_ext(certificate, extension.get(), -1) == 1;
}

/// Unique, so that several such certificates can share a bundle.
bool name_uniquely(X509* certificate) {
  std::uint64_t serial = 0;
  if (RAND_bytes(reinterpret_cast<unsigned char*>(&serial), sizeof serial) != 1) return false;
  const auto text = fmt::format("davit-{:x}", serial);
  const Owned<X509_NAME> owned_name(X509_NAME_new());
  auto* name = owned_name.get();
  return name != nullptr &&
         ASN1_INTEGER_set_uint64(X509_get_serialNumber(certificate), serial | 1U) == 1 &&
         X509_NAME_add_entry_by_txt(name, "CN", MBSTRING_ASC,
                                    reinterpret_cast<const unsigned char*>(text.c_str()), -1, -1,
                                    0) == 1 &&
         X509_set_subject_name(certificate, name) == 1 &&
         X509_set_issuer_name(certificate, name) == 1;
}

bool self_sign(X509* certificate, EVP_PKEY* key) {
  constexpr std::chrono::seconds clock_skew = std::chrono::hours(1);
  constexpr std::chrono::seconds lifetime = std::chrono::years(1);
  return X509_set_version(certificate, X509_VERSION_3) == 1 && name_uniquely(certificate) &&
         X509_gmtime_adj(X509_getm_notBefore(certificate), -clock_skew.count()) != nullptr &&
         X509_gmtime_adj(X509_getm_notAfter(certificate), lifetime.count()) != nullptr &&
         X509_set_pubkey(certificate, key) == 1 &&
         add_extension(certificate, NID_basic_constraints, "critical,CA:TRUE") &&
         add_extension(certificate, NID_subject_key_identifier, "hash") &&
         add_extension(certificate, NID_subject_alt_name, "DNS:localhost,IP:127.0.0.1,IP:::1") &&
         X509_sign(certificate, key, EVP_sha256()) > 0;
}

}  // namespace

Result<ServerIdentity> ServerIdentity::self_signed() {
  const Owned<EVP_PKEY> key(EVP_PKEY_Q_keygen(nullptr, nullptr, "EC", "P-256"));
  const Owned<X509> certificate(X509_new());
  const Owned<BIO> certificate_pem(BIO_new(BIO_s_mem()));
  const Owned<BIO> key_pem(BIO_new(BIO_s_mem()));
  const bool made =
      key && certificate && certificate_pem && key_pem && self_sign(certificate.get(), key.get()) &&
      PEM_write_bio_X509(certificate_pem.get(), certificate.get()) == 1 &&
      PEM_write_bio_PrivateKey(key_pem.get(), key.get(), nullptr, nullptr, 0, nullptr, nullptr) ==
          1;
  if (!made) return fail(Code::internal, "make a certificate: {}", take_openssl_error());
  return ServerIdentity{.certificate = contents_of(certificate_pem.get()),
                        .key = Secret(contents_of(key_pem.get()))};
}

}  // namespace davit::http
