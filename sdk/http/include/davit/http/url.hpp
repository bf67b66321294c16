#pragma once

#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include <davit/core/result.hpp>

namespace davit::http {

/// Plain, unencoded names and values. A name may repeat.
using Query = std::vector<std::pair<std::string, std::string>>;

/// Encodes all but letters, digits and "-._~".
std::string percent_encode(std::string_view text);
/// "a=1&b=2", encoded.
std::string encode_query(const Query& query);

/// `base` with each segment and the query encoded and appended. Fails for a segment that is
/// empty, "." or "..", since that would address another resource.
Result<std::string> make_url(std::string_view base, const std::vector<std::string>& segments,
                             const Query& query = {});

/// An absolute http or https URL, decoded.
struct Url {
  std::string scheme;
  /// An IPv6 address has no brackets here.
  std::string host;
  /// The scheme's default if the URL names none.
  int port = 0;
  std::vector<std::string> segments;
  Query query;

  /// The error never shows a password or a query from `text`.
  static Result<Url> parse(std::string_view text);

  /// Empty if there is no such parameter.
  [[nodiscard]] std::string parameter(std::string_view name) const;
};

/// Resolves a page link or a redirect against `base`. Fails if it leads to another origin, where
/// credentials must not follow.
Result<std::string> resolve_within_origin(std::string_view base, std::string_view link);

/// `url` without its user information and query, for logs and errors.
std::string printable_url(std::string_view url);

}  // namespace davit::http
