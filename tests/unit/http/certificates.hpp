#pragma once

#include <string>

#include <davit/http/server.hpp>

namespace davit::http {

struct CertificateRequest {
  std::string common_name;
  /// Such as "DNS:localhost,IP:127.0.0.1". Empty for an authority.
  std::string names;
  /// Null for a self-signed one.
  const ServerIdentity* issuer = nullptr;
  bool expired = false;
};

ServerIdentity issue(const CertificateRequest& request);
Secret encrypted(const Secret& key);
/// Under "EC PRIVATE KEY".
Secret in_traditional_form(const Secret& key);

}  // namespace davit::http
