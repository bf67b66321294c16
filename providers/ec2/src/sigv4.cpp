#include "sigv4.hpp"

#include <algorithm>
#include <array>
#include <map>

#include <openssl/evp.h>
#include <openssl/hmac.h>
#include <openssl/sha.h>

#include <davit/core/text.hpp>

namespace davit::ec2 {
namespace {

constexpr std::string_view signing_algorithm = "AWS4-HMAC-SHA256";

using Digest = std::array<unsigned char, SHA256_DIGEST_LENGTH>;

std::string in_hex(std::string_view bytes) {
  std::string hex;
  for (const char byte : bytes) hex += fmt::format("{:02x}", static_cast<unsigned char>(byte));
  return hex;
}

Result<std::string> hmac_sha256(std::string_view key, std::string_view text) {
  Digest digest{};
  if (HMAC(EVP_sha256(), key.data(), static_cast<int>(key.size()),
           reinterpret_cast<const unsigned char*>(text.data()), text.size(), digest.data(),
           nullptr) == nullptr) {
    return fail(Code::unsupported, "OpenSSL offers no HMAC-SHA256");
  }
  return std::string(digest.begin(), digest.end());
}

std::string canonical_path(std::string_view path, bool normalize) {
  if (path.starts_with('/')) path.remove_prefix(1);
  std::vector<std::string> segments;
  for (const auto segment : text::split(path, '/')) {
    if (!normalize || (!segment.empty() && segment != "." && segment != "..")) {
      segments.push_back(http::percent_encode(segment));
    } else if (segment == ".." && !segments.empty()) {
      segments.pop_back();
    }
  }
  if (normalize && !segments.empty() && path.ends_with('/')) segments.emplace_back();
  return "/" + text::join(segments, "/");
}

std::string canonical_query(http::Query query) {
  std::ranges::sort(query, {}, [](const auto& parameter) {
    return std::pair(http::percent_encode(parameter.first), http::percent_encode(parameter.second));
  });
  return http::encode_query(query);
}

std::string with_single_spaces(std::string_view value) {
  std::string text;
  for (const char c : text::trim(value)) {
    if (!std::string_view(" \t\r\n").contains(c)) {
      text += c;
    } else if (!text.ends_with(' ')) {
      text += ' ';
    }
  }
  return text;
}

}  // namespace

Result<std::string> sha256_hex(std::string_view bytes) {
  Digest digest{};
  if (EVP_Digest(bytes.data(), bytes.size(), digest.data(), nullptr, EVP_sha256(), nullptr) != 1) {
    return fail(Code::unsupported, "OpenSSL offers no SHA-256");
  }
  return in_hex(std::string(digest.begin(), digest.end()));
}

Result<SigningSteps> sign(const SigningInput& input, const Credentials& credentials,
                          http::Headers& headers) {
  auto timestamp = format_timestamp(input.time);
  std::erase_if(timestamp, [](char c) { return c == '-' || c == ':'; });
  headers.set("X-Amz-Date", timestamp);
  if (!credentials.session_token.empty()) {
    headers.set("X-Amz-Security-Token", credentials.session_token.reveal());
  }

  std::map<std::string, std::vector<std::string>> values_by_name;
  for (const auto& [name, value] : headers.fields()) {
    values_by_name[text::to_lower(name)].push_back(with_single_spaces(value));
  }
  std::string lines;
  std::string names;
  for (const auto& [name, values] : values_by_name) {
    lines += fmt::format("{}:{}\n", name, text::join(values, ","));
    names.append(names.empty() ? "" : ";").append(name);
  }

  SigningSteps steps;
  DAVIT_TRY(const auto body_digest, sha256_hex(input.body));
  steps.canonical_request = fmt::format("{}\n{}\n{}\n{}\n{}\n{}", input.method,
                                        canonical_path(input.path, input.normalize_path),
                                        canonical_query(input.query), lines, names, body_digest);
  const auto scope = fmt::format("{}/{}/{}/aws4_request", timestamp.substr(0, timestamp.find('T')),
                                 input.region, input.service);
  DAVIT_TRY(const auto request_digest, sha256_hex(steps.canonical_request));
  steps.string_to_sign =
      fmt::format("{}\n{}\n{}\n{}", signing_algorithm, timestamp, scope, request_digest);

  auto key = "AWS4" + credentials.secret_access_key.reveal();
  for (const auto part : text::split(scope, '/')) {
    DAVIT_TRY(key, hmac_sha256(key, part));
  }
  DAVIT_TRY(const auto signature, hmac_sha256(key, steps.string_to_sign));
  steps.signature = in_hex(signature);
  headers.set("Authorization",
              fmt::format("{} Credential={}/{}, SignedHeaders={}, Signature={}", signing_algorithm,
                          credentials.access_key_id, scope, names, steps.signature));
  return steps;
}

}  // namespace davit::ec2
