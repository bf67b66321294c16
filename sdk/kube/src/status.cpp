#include "status.hpp"

#include <algorithm>
#include <iomanip>
#include <sstream>

#include <davit/core/text.hpp>
#include <davit/kit/quote.hpp>

namespace davit::kube::detail {
namespace {

constexpr std::size_t max_status_message = 2048;
/// The API server asks for seconds. A proxy's hour must not stop every controller for that long.
constexpr std::chrono::seconds longest_retry_after(60);

bool is_status(json::View view) { return view["kind"].as_string() == "Status"; }

bool has_cause(json::View status, std::string_view member, std::string_view value) {
  return std::ranges::any_of(status["details"]["causes"].items(),
                             [&](json::View cause) { return cause[member].as_string() == value; });
}

Code code_of_status(json::View status, int http_status) {
  // The server is behind the version asked for, as after a restart. A fresh list is the cure.
  if (has_cause(status, "reason", "ResourceVersionTooLarge")) return Code::expired;
  switch (http_status) {
    case 404:
      // The router's answer to an unknown path, which says nothing of any object.
      return status["message"].text().starts_with("the server could not find the requested") &&
                     status["details"]["name"].text().empty()
                 ? Code::unsupported
                 : Code::not_found;
    case 409:
      return status["reason"].as_string() == "AlreadyExists" ? Code::already_exists
                                                             : Code::conflict;
    case 422:
      // A patch that names the UID of a replaced object is refused as a change of that field.
      return has_cause(status, "field", "metadata.uid") ? Code::conflict : Code::invalid_argument;
    default:
      return http::code_for_status(http_status);
  }
}

std::string words_of_status(json::View status, int http_status, std::span<const Secret> secrets) {
  auto words = status["message"].text();
  if (words.empty()) words = fmt::format("HTTP {} {}", http_status, status["reason"].text());
  for (const auto& cause : status["details"]["causes"].items()) {
    if (words.size() > max_status_message) break;
    const auto message = cause["message"].text();
    if (words.contains(message)) continue;
    const auto field = cause["field"].text();
    words += fmt::format("; {}{}{}", field, field.empty() ? "" : ": ", message);
  }
  return text::abbreviate(kit::without_secrets(words, secrets), max_status_message);
}

// The body is not quoted: a proxy's error page may echo the request's credentials.
Error error_without_status(int http_status) {
  if (http_status == 404) {
    return {.code = Code::unsupported,
            .message =
                "HTTP 404 without a Kubernetes Status; check that the resource is installed "
                "and that the URL is an API server's"};
  }
  return {.code = http::code_for_status(http_status),
          .message = fmt::format("HTTP {} without a Kubernetes Status", http_status)};
}

}  // namespace

Result<json::Document> parse_from_server(std::string_view text) {
  auto document = json::Document::parse(text);
  if (document || text::is_valid_utf8(text)) return document;
  return json::Document::parse(text::to_valid_utf8(text));
}

Error error_from_status(json::View status, int http_status, std::span<const Secret> secrets) {
  Error error{.code = code_of_status(status, http_status),
              .message = words_of_status(status, http_status, secrets)};
  if (const auto wait = status["details"]["retryAfterSeconds"].as_int().value_or(0); wait > 0) {
    error.retry_after = std::min(std::chrono::seconds(wait), longest_retry_after);
  }
  return error;
}

Error error_from_reply(const http::Response& reply, WallTime now, std::span<const Secret> secrets) {
  const auto body = json::Document::parse(reply.body);
  auto error = body && is_status(body->root())
                   ? error_from_status(body->root(), reply.status, secrets)
                   : error_without_status(reply.status);
  if (const auto wait = http::retry_after(reply.headers, now)) {
    error.retry_after = std::min<Duration>(*wait, longest_retry_after);
  }
  return error;
}

bool is_unserved_path(const http::Response& reply) {
  if (reply.status != 404) return false;
  // An unknown group falls through to Go's own handler.
  if (text::trim(reply.body) == "404 page not found") return true;
  const auto body = json::Document::parse(reply.body);
  return body && is_status(body->root());
}

// The server sends each as `299 - "text"`, in a header of its own. Other codes are a proxy's.
std::vector<std::string> warnings_in(const http::Headers& headers) {
  std::vector<std::string> warnings;
  for (const auto& [name, value] : headers.fields()) {
    if (!text::equal_ignoring_case(name, "Warning") || !value.starts_with("299 ")) continue;
    const auto quote = value.find('"');
    if (quote == std::string::npos) continue;
    std::string text;
    std::istringstream(value.substr(quote)) >> std::quoted(text);
    warnings.push_back(text::abbreviate(text, max_status_message));
  }
  return warnings;
}

}  // namespace davit::kube::detail
