#include "keys.hpp"

#include <algorithm>

namespace davit::ec2 {
namespace {

Result<void> check_key_text(const Setting& setting, std::string_view what) {
  const auto is_plain = [](char c) { return c > ' ' && c <= '~' && c != '"' && c != '\''; };
  if (std::ranges::all_of(setting.value, is_plain)) return ok();
  return kit::fail_at(setting.place, "the {} holds a space, a quote or a non-ASCII character",
                      what);
}

}  // namespace

Result<Credentials> make_credentials(const Setting& key_id, const Setting& secret,
                                     const Setting& token) {
  if (!key_id.is_set()) {
    return kit::fail_at(secret.place, "there is a secret access key, but no access key id");
  }
  if (!secret.is_set()) {
    return kit::fail_at(key_id.place, "there is an access key id, but no secret access key");
  }
  DAVIT_CHECK(check_key_text(key_id, "access key id"));
  DAVIT_CHECK(check_key_text(secret, "secret access key"));
  DAVIT_CHECK(check_key_text(token, "session token"));
  return Credentials{.access_key_id = key_id.value,
                     .secret_access_key = Secret(secret.value),
                     .session_token = Secret(token.value)};
}

Result<Credentials> read_issued_keys(const IssuedKeys& keys, std::string_view issuer) {
  auto credentials = make_credentials({keys.key_id, {}}, {keys.secret, {}}, {keys.token, {}});
  if (!credentials) {
    return fail(Code::unauthenticated, "{} gave no usable AccessKeyId, SecretAccessKey and token",
                issuer);
  }
  if (keys.expiration.empty()) return credentials;
  auto time = keys.expiration;
  // AWS's command also takes "+0100", which `date +%z` prints.
  if (time.size() > 5 && time.find_last_of("+-") == time.size() - 5)
    time.insert(time.size() - 2, ":");
  credentials->expires = parse_timestamp(time);
  if (credentials->expires) return credentials;
  return fail(Code::unauthenticated, "{} gave an Expiration that is no RFC 3339 time", issuer);
}

}  // namespace davit::ec2
