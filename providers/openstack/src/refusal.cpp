#include "refusal.hpp"

#include <algorithm>

#include <davit/cloud/service_pause.hpp>
#include <davit/core/text.hpp>

namespace davit::openstack {
namespace {

/// Glance, Octavia and Barbican put the message at the top. The others wrap it in one member, which
/// Nova and Cinder name after the error.
void read_error_body(Service service, json::View body, Refusal& refusal) {
  if (is_only_for_load_balancers(service)) {
    const auto words = body[service == Service::load_balancer ? "faultstring" : "description"];
    if (words.exists()) {
      refusal.words = words.text();
      refusal.from_service = true;
      return;
    }
  }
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

bool is_word_character(char c) { return c != '.' && text::is_label_character(c); }

bool states_a_number(std::string words) {
  std::ranges::replace_if(words, std::not_fn(is_word_character), ' ');
  return std::ranges::any_of(text::split(words, ' '), [](std::string_view word) {
    return !word.empty() && word.find_first_not_of("0123456789") == std::string_view::npos;
  });
}

/// Nova gives a quota and a policy the same kind. In any language, a policy names its rule, and
/// most quotas an amount or themselves. Those of server groups and ports say it only in words.
bool is_novas_quota(const Refusal& refusal) {
  const auto words = text::to_lower(refusal.words);
  if (words.contains("os_compute_api:")) return false;
  return states_a_number(words) || mentions(refusal, "cores") || mentions(refusal, "ram") ||
         mentions(refusal, "instances") || words.contains("quota") ||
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

Code code_of(Service service, const Refusal& refusal) {
  const bool asks_to_wait = refusal.error.retry_after.has_value();
  if (is_over_quota(refusal, asks_to_wait)) return Code::quota_exceeded;
  if (service == Service::load_balancer && refusal.status == 403 && mentions(refusal, "Quota")) {
    return Code::quota_exceeded;
  }
  switch (refusal.status) {
    case 404:  // Keystone's answer to a token that it does not know.
      return service == Service::identity && refusal.kind == "error" ? Code::unauthenticated
                                                                     : Code::bad_reply;
    case 406:  // Nova no longer has our microversion, and the next try negotiates again.
      return service == Service::compute ? Code::unreachable : refusal.error.code;
    case 409:
      return Code::failed_precondition;
    case 412:
      return Code::conflict;
    case 413:  // How rate limits were reported before 429 existed.
      return asks_to_wait ? Code::throttled : refusal.error.code;
    default:
      return refusal.error.code;
  }
}

}  // namespace

bool mentions(const Refusal& refusal, std::string_view identifier) {
  const auto& words = refusal.words;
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

void read_refusal(Service service, Refusal& refusal, json::View body,
                  const http::Headers& headers) {
  read_error_body(service, body, refusal);
  // Cinder's errors have the form of Nova's.
  if (service == Service::compute &&
      !headers.get("OpenStack-API-Version").value_or("compute").contains("compute")) {
    refusal.from_service = false;
  }
  if (auto& wait = refusal.error.retry_after) wait = std::min(*wait, ServicePause::longest);
  refusal.error.code = code_of(service, refusal);
}

}  // namespace davit::openstack
