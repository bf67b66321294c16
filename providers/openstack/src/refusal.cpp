#include "refusal.hpp"

#include <algorithm>

#include <davit/cloud/service_pause.hpp>
#include <davit/core/detail/ascii.hpp>
#include <davit/core/detail/text.hpp>
#include <davit/core/json.hpp>
#include <davit/kit/quote.hpp>

namespace davit::openstack {
namespace {

/// Glance puts the message at the top. The others wrap it in one member, which Nova and Cinder
/// name after the error.
void read_error_body(Service service, json::View body, Refusal& refusal) {
  if (const auto message = body["message"].as_string()) {
    refusal.words = message->substr(0, message->find("<br />"));
    refusal.from_service = body["title"].exists();
    return;
  }
  for (const auto& [name, wrapped] : body.members()) {
    const auto message = wrapped["message"].as_string();
    if (!message && name != "NeutronError") continue;
    refusal.kind = wrapped["type"].as_string().value_or(name);
    refusal.words = message ? std::string(*message) : wrapped.text();
    refusal.from_service = name != "error" || service == Service::identity;
    return;
  }
}

bool is_word_character(char c) { return c != '.' && davit::detail::is_label_character(c); }

bool states_a_number(std::string words) {
  std::ranges::replace_if(words, std::not_fn(is_word_character), ' ');
  return std::ranges::any_of(davit::detail::split(words, ' '), [](std::string_view word) {
    return !word.empty() && word.find_first_not_of("0123456789") == std::string_view::npos;
  });
}

/// Nova gives a quota and a policy the same kind. In any language, a policy names its rule, and
/// most quotas an amount or themselves. Those of server groups and ports say it only in words.
bool is_novas_quota(const Refusal& refusal) {
  const auto words = davit::detail::to_lower(refusal.words);
  if (words.contains("os_compute_api:")) return false;
  return states_a_number(words) || refusal.names("cores") || refusal.names("ram") ||
         refusal.names("instances") || words.contains("quota") ||
         words.contains("maximum number of");
}

bool is_over_quota(const Refusal& refusal, bool asks_to_wait) {
  // The last two say that a network has no address left.
  if (refusal.kind == "OverQuota" || refusal.kind.starts_with("IpAddressGenerationFailure") ||
      refusal.kind == "ExternalIpAddressExhausted") {
    return true;
  }
  // Cinder's name for every quota error, and an old name for a rate limit.
  if (refusal.kind == "overLimit" && !asks_to_wait) return true;
  return refusal.kind == "forbidden" && is_novas_quota(refusal);
}

Code code_of(const Refusal& refusal, bool asks_to_wait) {
  if (is_over_quota(refusal, asks_to_wait)) return Code::quota_exceeded;
  // How rate limits were reported before 429 existed.
  if (refusal.status == 413 && asks_to_wait) return Code::throttled;
  const auto usual = http::code_for_status(refusal.status);
  // A proxy may refuse access or ask for patience, but it knows nothing of the subject.
  if (!refusal.from_service && !is_transient(usual) && usual != Code::unauthenticated &&
      usual != Code::permission_denied) {
    return Code::bad_reply;
  }
  switch (refusal.status) {
    case 404:
      return Code::bad_reply;
    case 409:
      return Code::failed_precondition;
    case 412:
      return Code::conflict;
    default:
      return usual;
  }
}

}  // namespace

bool Refusal::names(std::string_view identifier) const {
  for (auto at = words.find(identifier); at != std::string::npos;
       at = words.find(identifier, at + 1)) {
    const auto end = at + identifier.size();
    if ((at == 0 || !is_word_character(words[at - 1])) &&
        (end == words.size() || !is_word_character(words[end]))) {
      return true;
    }
  }
  return false;
}

Refusal read_refusal(Service service, std::string_view exchange, const http::Response& response,
                     WallTime now, const std::vector<Secret>& secrets) {
  Refusal refusal{.status = response.status};
  if (const auto body = json::Document::parse(response.body)) {
    read_error_body(service, body->root(), refusal);
  }
  // Cinder's errors have the form of Nova's.
  if (service == Service::compute &&
      !response.headers.get("OpenStack-API-Version").value_or("compute").contains("compute")) {
    refusal.from_service = false;
  }

  auto wait = http::retry_after(response.headers, now);
  if (wait) wait = std::min(*wait, ServicePause::longest);
  if (wait == Duration::zero()) wait.reset();
  const auto said = refusal.words.empty()
                        ? std::string(", with no OpenStack error in the body (is it a proxy's?)")
                        : ": " + kit::quotable(refusal.words, secrets);
  refusal.error = {.code = code_of(refusal, wait.has_value()),
                   .message = fmt::format("{} answered {}{}", exchange, response.status, said),
                   .retry_after = wait};
  return refusal;
}

}  // namespace davit::openstack
