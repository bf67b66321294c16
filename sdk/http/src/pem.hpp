#pragma once

#include <string_view>
#include <vector>

#include <davit/core/result.hpp>
#include <davit/core/secret.hpp>

#include "openssl.hpp"

// Certificates and keys, read as Go's clients read them.
namespace davit::http {

/// A certificate, and the valid entries of its chain. `subject` names the text in errors.
Result<std::vector<Owned<X509>>> read_certificates(std::string_view pem, std::string_view subject);
/// The valid entries of a CA bundle. Fails if there is none.
Result<std::vector<Owned<X509>>> read_authorities(std::string_view pem);
/// Those of the system's bundle, and of every file in its directories.
std::vector<Owned<X509>> read_system_authorities();

/// The first private key, in any form under any heading. `owner` is "client" or "server".
Result<Owned<EVP_PKEY>> read_key(const Secret& pem, std::string_view owner);

}  // namespace davit::http
