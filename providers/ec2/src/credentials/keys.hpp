#pragma once

#include <algorithm>

#include <davit/core/text.hpp>
#include <davit/ec2/credentials.hpp>

namespace davit::ec2 {

/// Whether `text` can be a key id, a secret or a token.
inline bool is_key_text(std::string_view text) {
  return std::ranges::all_of(text,
                             [](char c) { return c > ' ' && c <= '~' && c != '"' && c != '\''; });
}

/// Reads the JSON or XML in which a service or a program gives credentials. The error names
/// `issuer`, and shows nothing of `fields`.
template <class Fields>
Result<Credentials> read_issued_keys(const Fields& fields, const char* token_name,
                                     std::string_view issuer) {
  const auto id = fields["AccessKeyId"].text();
  const auto secret = fields["SecretAccessKey"].text();
  const std::string token(text::trim(fields[token_name].text()));
  if (id.empty() || secret.empty() || !is_key_text(id + secret + token)) {
    return fail(Code::unauthenticated, "{} gave no usable AccessKeyId, SecretAccessKey and token",
                issuer);
  }
  const auto expiration = fields["Expiration"].text();
  Credentials keys{id, Secret(secret), Secret(token), parse_timestamp(expiration)};
  if (keys.expires || expiration.empty()) return keys;
  return fail(Code::unauthenticated, "{} gave an Expiration that is no RFC 3339 time", issuer);
}

}  // namespace davit::ec2
