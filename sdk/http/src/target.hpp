#pragma once

#include <string>
#include <string_view>

#include <davit/core/result.hpp>
#include <davit/core/secret.hpp>

namespace davit::http {

struct Origin {
  bool tls = false;
  /// In lower case, and an IPv6 address without brackets.
  std::string host;
  int port = 0;

  /// "host:443" or "[::1]:443".
  [[nodiscard]] std::string host_and_port() const;
  /// The same without a default port, as the Host header has it.
  [[nodiscard]] std::string authority() const;
  /// "https://host".
  [[nodiscard]] std::string url() const;

  friend auto operator<=>(const Origin&, const Origin&) = default;
};

/// A URL as the wire needs it.
struct Target {
  Origin origin;
  /// The path and query, still encoded.
  std::string resource;
  /// "user:password", decoded, or empty.
  Secret user_information;

  static Result<Target> parse(std::string_view text);
};

}  // namespace davit::http
