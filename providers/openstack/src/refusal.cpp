#include "refusal.hpp"

#include <algorithm>

#include <davit/core/detail/text.hpp>
#include <davit/core/json.hpp>

namespace davit::openstack {
namespace {

constexpr std::size_t longest_quotation = 600;

/// Glance puts the message at the top. The others wrap it in one member, which Nova and Cinder
/// name after the error.
void read_error_body(json::View body, Refusal& refusal) {
  if (const auto message = body["message"].as_string()) {
    refusal.words = message->substr(0, message->find("<br />"));
    return;
  }
  for (const auto& [name, wrapped] : body.members()) {
    const auto message = wrapped["message"].as_string();
    if (!message && name != "NeutronError") continue;
    refusal.kind = wrapped["type"].as_string().value_or(name);
    refusal.words = message ? std::string(*message) : wrapped.text();
    return;
  }
}

bool is_over_quota(const Refusal& refusal, bool asks_to_wait) {
  // The last two say that a network has no address left.
  if (refusal.kind == "OverQuota" || refusal.kind.starts_with("IpAddressGenerationFailure") ||
      refusal.kind == "ExternalIpAddressExhausted") {
    return true;
  }
  // Cinder's name for every quota error, and an old name for a rate limit.
  if (refusal.kind == "overLimit" && !asks_to_wait) return true;
  if (refusal.status != 403 && refusal.status != 413) return false;
  const auto words = davit::detail::to_lower(refusal.words);
  // Nova's 403 tells a quota from a policy only in words. The last are those of unified limits.
  return (words.contains("quota") && words.contains("exceed")) ||
         words.contains("maximum number of") || words.contains("is over a limit");
}

Code code_of(const Refusal& refusal, bool asks_to_wait) {
  if (is_over_quota(refusal, asks_to_wait)) return Code::quota_exceeded;
  switch (refusal.status) {
    case 404:
      return Code::bad_reply;
    case 409:
      return Code::failed_precondition;
    case 412:
      return Code::conflict;
    case 413:  // How rate limits were reported before 429 existed.
      return asks_to_wait ? Code::throttled : Code::invalid_argument;
    default:
      const auto usual = http::code_for_status(refusal.status);
      return usual == Code::not_found ? Code::bad_reply : usual;
  }
}

}  // namespace

std::string quotable(std::string words, const std::vector<Secret>& secrets) {
  for (const auto& secret : secrets) {
    const auto quoted = json::write(json::Value(secret.reveal()));
    words = Secret(davit::detail::base64_encode(secret.reveal())).redact(words);
    words = Secret(quoted.substr(1, quoted.size() - 2)).redact(words);
    words = secret.redact(words);
  }
  std::ranges::replace_if(words, [](unsigned char byte) { return byte < ' '; }, ' ');
  return davit::detail::abbreviate(davit::detail::trim(words), longest_quotation);
}

Refusal read_refusal(std::string_view exchange, const http::Response& response, WallTime now,
                     const std::vector<Secret>& secrets) {
  Refusal refusal{.status = response.status};
  if (const auto body = json::Document::parse(response.body)) {
    read_error_body(body->root(), refusal);
  }

  auto wait = http::retry_after(response.headers, now);
  if (wait && *wait <= Duration::zero()) wait.reset();
  const auto said = refusal.words.empty()
                        ? std::string(", with no OpenStack error in the body (is it a proxy's?)")
                        : ": " + quotable(refusal.words, secrets);
  refusal.error = {.code = code_of(refusal, wait.has_value()),
                   .message = fmt::format("{} answered {}{}", exchange, response.status, said),
                   .retry_after = wait};
  return refusal;
}

}  // namespace davit::openstack
