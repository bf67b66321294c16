#pragma once

#include <string>
#include <string_view>

#include <davit/ec2/credentials.hpp>
#include <davit/http/message.hpp>
#include <davit/http/url.hpp>

namespace davit::ec2 {

struct SigningInput {
  std::string_view method;
  /// As it is sent.
  std::string_view path;
  http::Query query;
  std::string_view body;
  std::string_view region;
  std::string_view service;
  WallTime time;
  /// Every service but S3 resolves "." and ".." and merges slashes.
  bool normalize_path = true;
};

/// The steps of a signature. The first holds the session token, so none may be logged.
struct SigningSteps {
  std::string canonical_request;
  std::string string_to_sign;
  std::string signature;
};

/// Signature Version 4 over all of `headers`, which must hold Host. Adds X-Amz-Date, any
/// X-Amz-Security-Token, and Authorization to them.
Result<SigningSteps> sign(const SigningInput& input, const Credentials& credentials,
                          http::Headers& headers);

Result<std::string> sha256_hex(std::string_view bytes);

}  // namespace davit::ec2
