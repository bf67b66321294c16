#include "certificates.hpp"

#include <openssl/pem.h>
#include <openssl/x509v3.h>

#include "openssl.hpp"

namespace davit::http {
namespace {

Owned<BIO> pem_source(const std::string& pem) {
  return Owned<BIO>(BIO_new_mem_buf(pem.data(), -1));
}

Owned<EVP_PKEY> key_from(const Secret& pem) {
  return Owned<EVP_PKEY>(
      PEM_read_bio_PrivateKey(pem_source(pem.reveal()).get(), nullptr, nullptr, nullptr));
}

template <class Write>
std::string to_pem(const Write& write) {
  const Owned<BIO> sink(BIO_new(BIO_s_mem()));
  write(sink.get());
  char* bytes = nullptr;
  const auto size = BIO_get_mem_data(sink.get(), &bytes);
  return {bytes, static_cast<std::size_t>(size)};
}

Secret key_to_pem(EVP_PKEY* key, const EVP_CIPHER* cipher) {
  std::string passphrase = "open sesame";
  return Secret(to_pem([&](BIO* sink) {
    PEM_write_bio_PrivateKey(sink, key, cipher, nullptr, 0, nullptr, passphrase.data());
  }));
}

}  // namespace

ServerIdentity issue(const CertificateRequest& request) {
  constexpr long hour = 3600;
  const Owned<EVP_PKEY> key(EVP_PKEY_Q_keygen(nullptr, nullptr, "EC", "P-256"));
  const Owned<X509> owned(X509_new());
  auto* certificate = owned.get();
  X509_set_version(certificate, X509_VERSION_3);
  X509_set_pubkey(certificate, key.get());
  X509_gmtime_adj(X509_getm_notBefore(certificate), -2 * hour);
  X509_gmtime_adj(X509_getm_notAfter(certificate), request.expired ? -hour : hour);
  const Owned<X509_NAME> name(X509_NAME_new());
  X509_NAME_add_entry_by_txt(name.get(), "CN", MBSTRING_ASC,
                             reinterpret_cast<const unsigned char*>(request.common_name.c_str()),
                             -1, -1, 0);
  X509_set_subject_name(certificate, name.get());
  const Owned<X509_EXTENSION> extension(
      request.names.empty()
          ? X509V3_EXT_conf_nid(nullptr, nullptr, NID_basic_constraints, "critical,CA:TRUE")
          : X509V3_EXT_conf_nid(nullptr, nullptr, NID_subject_alt_name, request.names.c_str()));
  X509_add_ext(certificate, extension.get(), -1);

  if (request.issuer == nullptr) {
    X509_set_issuer_name(certificate, X509_get_subject_name(certificate));
    X509_sign(certificate, key.get(), EVP_sha256());
  } else {
    const Owned<X509> issuer(PEM_read_bio_X509(pem_source(request.issuer->certificate).get(),
                                               nullptr, nullptr, nullptr));
    X509_set_issuer_name(certificate, X509_get_subject_name(issuer.get()));
    X509_sign(certificate, key_from(request.issuer->key).get(), EVP_sha256());
  }
  return {.certificate = to_pem([&](BIO* sink) { PEM_write_bio_X509(sink, certificate); }),
          .key = key_to_pem(key.get(), nullptr)};
}

Secret encrypted(const Secret& key) { return key_to_pem(key_from(key).get(), EVP_aes_128_cbc()); }

Secret in_traditional_form(const Secret& key) {
  const Owned<BIO> out(BIO_new(BIO_s_mem()));
  PEM_write_bio_PrivateKey_traditional(out.get(), key_from(key).get(), nullptr, nullptr, 0, nullptr,
                                       nullptr);
  char* text = nullptr;
  const auto size = BIO_get_mem_data(out.get(), &text);
  return Secret(std::string(text, size));
}

}  // namespace davit::http
