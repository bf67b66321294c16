#pragma once

#include <string>
#include <string_view>
#include <vector>

#include <davit/core/result.hpp>
#include <davit/core/time.hpp>

namespace davit::http {

struct CertificateSubject {
  std::string common_name;
  std::vector<std::string> organizations;
};

/// Whom the first certificate of `chain` names. `Code::unauthenticated` unless it is valid at
/// `now`, is meant for a client, and leads to a certificate of `ca_bundle`. Both are PEM.
Result<CertificateSubject> verify_client_certificate(std::string_view chain,
                                                     std::string_view ca_bundle, WallTime now);

/// Fails unless `pem` holds one certificate or more.
Result<void> check_ca_bundle(std::string_view pem);

}  // namespace davit::http
