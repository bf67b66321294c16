#pragma once

#include <string>
#include <string_view>
#include <vector>

#include <davit/core/json.hpp>
#include <davit/core/secret.hpp>
#include <davit/http/message.hpp>

namespace davit::kube::detail {

/// The server passes some fields on as they were stored, even with bytes that are no UTF-8.
Result<json::Document> parse_from_server(std::string_view text);

/// The error that a Kubernetes Status object states, in words that show none of `secrets`.
Error error_from_status(json::View status, int http_status, std::span<const Secret> secrets);

/// The error of a reply that is no success, whether or not its body is a Status.
Error error_from_reply(const http::Response& reply, WallTime now, std::span<const Secret> secrets);

/// Whether the API server itself, and no proxy, says that it has no such path.
bool is_unserved_path(const http::Response& reply);

/// The texts of a reply's `Warning` headers, such as that a field is unknown and was dropped.
std::vector<std::string> warnings_in(const http::Headers& headers);

}  // namespace davit::kube::detail
