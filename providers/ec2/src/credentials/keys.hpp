#pragma once

#include <string>

#include <davit/ec2/credentials.hpp>

#include "../config/profile.hpp"

namespace davit::ec2 {

/// Refuses what cannot be a key or token, and says where it is without showing it.
Result<Credentials> make_credentials(const Setting& key_id, const Setting& secret,
                                     const Setting& token);

/// Credentials as a service or a program gave them.
struct IssuedKeys {
  std::string key_id;
  std::string secret;
  std::string token;
  /// Empty if they never expire.
  std::string expiration;
};

/// The error names `issuer`, and shows nothing of `keys`.
Result<Credentials> read_issued_keys(const IssuedKeys& keys, std::string_view issuer);

}  // namespace davit::ec2
