#pragma once

#include <memory>
#include <span>
#include <string>

#include <openssl/ssl.h>

namespace davit::http {

struct OpensslDeleter {
  void operator()(BIO* bio) const { BIO_free(bio); }
  void operator()(BIO_METHOD* method) const { BIO_meth_free(method); }
  void operator()(EVP_PKEY* key) const { EVP_PKEY_free(key); }
  void operator()(SSL* ssl) const { SSL_free(ssl); }
  void operator()(SSL_CTX* context) const { SSL_CTX_free(context); }
  void operator()(SSL_SESSION* session) const { SSL_SESSION_free(session); }
  void operator()(X509_NAME* name) const { X509_NAME_free(name); }
  void operator()(STACK_OF(X509) * borrowed) const { sk_X509_free(borrowed); }
  void operator()(X509_STORE_CTX* check) const { X509_STORE_CTX_free(check); }
  void operator()(X509* certificate) const { X509_free(certificate); }
  void operator()(X509_EXTENSION* extension) const { X509_EXTENSION_free(extension); }
};

template <class T>
using Owned = std::unique_ptr<T, OpensslDeleter>;

/// The root cause among this thread's OpenSSL errors, which it then clears.
std::string take_openssl_error();

/// Borrows the certificates.
inline Owned<STACK_OF(X509)> as_stack(std::span<const Owned<X509>> certificates) {
  Owned<STACK_OF(X509)> stack(sk_X509_new_null());
  for (const auto& certificate : certificates) sk_X509_push(stack.get(), certificate.get());
  return stack;
}

inline std::string contents_of(BIO* memory) {
  char* bytes = nullptr;
  const auto size = BIO_get_mem_data(memory, &bytes);
  return {bytes, static_cast<std::size_t>(size)};
}

}  // namespace davit::http
