#include "node_shadow.hpp"

#include <algorithm>
#include <array>

#include <davit/core/text.hpp>

#include "fields.hpp"
#include "node_marks.hpp"

namespace davit::update {
namespace {

using detail::find_named;

// In the order of their enumerations.
using StateNames = std::array<std::string_view, 5>;
constexpr StateNames state_names{"Idle", "Staged", "Draining", "Rebooted", "Monitoring"};
constexpr StateNames activity_names{"Idle", "Staging", "Draining", "Rebooting", "Monitoring"};
constexpr std::array<std::string_view, 4> outcome_names{"", "Succeeded", "Failed", "Withdrawn"};

Result<State> read_state(json::View part) {
  const auto text = part["state"].as_string().value_or("Idle");
  if (const auto state = parse_state(text)) return *state;
  return fail(Code::bad_reply, "a NodeShadow has the unknown state '{}'", text);
}

}  // namespace

std::string_view to_string(State state) { return state_names.at(std::to_underlying(state)); }
std::string_view activity(State state) { return activity_names.at(std::to_underlying(state)); }

std::optional<State> parse_state(std::string_view text) {
  return find_named<State>(state_names, text);
}

Result<void> check_version(std::string_view version) {
  constexpr std::size_t longest = 128;
  constexpr std::string_view punctuation = "._+:~-";
  const auto allowed = [&](char c) { return text::is_alphanumeric(c) || punctuation.contains(c); };
  if (!version.empty() && version.size() <= longest && text::is_alphanumeric(version.front()) &&
      std::ranges::all_of(version, allowed)) {
    return ok();
  }
  return fail(Code::invalid_argument,
              "'{}' is no version: expected up to {} letters, digits and {}, starting with a "
              "letter or a digit",
              text::abbreviate(version, longest), longest, punctuation);
}

Cause make_cause(std::string reason, std::string_view message, WallTime since) {
  constexpr std::size_t longest = 1024;
  return {.reason = std::move(reason),
          .message = text::abbreviate(text::to_valid_utf8(message), longest),
          .since = since};
}

std::optional<Cause> continued(const std::optional<Cause>& previous, std::optional<Cause> next) {
  if (previous && next && previous->reason == next->reason) next->since = previous->since;
  return next;
}

NodeShadow NodeShadow::for_node(const kube::Node& node) {
  NodeShadow shadow;
  shadow.metadata.name = node.metadata.name;
  shadow.metadata.owner_references.push_back({.api_version = "v1",
                                              .kind = "Node",
                                              .name = node.metadata.name,
                                              .uid = node.metadata.uid,
                                              .controller = true});
  shadow.spec.awaiting_health = is_marked_unhealthy(node);
  return shadow;
}

bool NodeShadow::belongs_to(const kube::Node& node) const {
  return std::ranges::count(metadata.owner_references, node.metadata.uid,
                            &kube::OwnerReference::uid) > 0;
}

bool NodeShadow::reached() const {
  return status.attempt == spec.attempt && status.state == spec.state && !status.failed;
}

std::string_view NodeShadow::target(std::string_view pinned) const {
  const auto wanted = pinned.empty() ? std::string_view(status.available_version) : pinned;
  if (status.current_version.empty() || wanted == status.current_version) return {};
  return wanted;
}

Result<NodeShadow> NodeShadow::from_json(json::View view) {
  NodeShadow shadow{.metadata = kube::ObjectMeta::from_json(view["metadata"])};
  const auto asked = view["spec"];
  DAVIT_TRY(shadow.spec.state, read_state(asked));
  shadow.spec.attempt = asked["attempt"].as_int().value_or(0);
  shadow.spec.version = asked["version"].text();
  shadow.spec.since = parse_timestamp(asked["since"].text());
  shadow.spec.outcome =
      find_named<Outcome>(outcome_names, asked["outcome"].text()).value_or(Outcome::none);
  shadow.spec.failures = asked["failures"].as_int().value_or(0);
  shadow.spec.last_failure = read_cause(asked["lastFailure"]);
  shadow.spec.blocked = read_cause(asked["blocked"]);
  shadow.spec.cordoned = asked["cordoned"].as_bool().value_or(false);
  shadow.spec.excluded = asked["excluded"].as_bool().value_or(false);
  shadow.spec.awaiting_health = asked["awaitingHealth"].as_bool().value_or(false);
  shadow.spec.recheck = asked["recheck"].as_int().value_or(0);

  const auto reported = view["status"];
  DAVIT_TRY(shadow.status.state, read_state(reported));
  shadow.status.attempt = reported["attempt"].as_int().value_or(0);
  shadow.status.current_version = reported["currentVersion"].text();
  shadow.status.available_version = reported["availableVersion"].text();
  shadow.status.reboot_claim = reported["rebootClaim"].text();
  shadow.status.boot_id = reported["bootID"].text();
  shadow.status.failed = reported["failed"].as_bool().value_or(false);
  shadow.status.problem = read_cause(reported["problem"]);
  shadow.status.recheck = reported["recheck"].as_int().value_or(0);
  return shadow;
}

json::Object NodeShadow::to_json() const {
  json::Object asked;
  asked["state"] = to_string(spec.state);
  asked["attempt"] = spec.attempt;
  put(asked, "version", spec.version);
  put_whole_seconds(asked, "since", spec.since);
  put(asked, "outcome", outcome_names.at(std::to_underlying(spec.outcome)));
  asked["failures"] = spec.failures;
  put_cause(asked, "lastFailure", spec.last_failure);
  put_cause(asked, "blocked", spec.blocked);
  if (spec.cordoned) asked["cordoned"] = true;
  if (spec.excluded) asked["excluded"] = true;
  if (spec.awaiting_health) asked["awaitingHealth"] = true;
  if (spec.recheck != 0) asked["recheck"] = spec.recheck;

  json::Object reported;
  // Left out until there is a report, so that the first one writes them.
  if (status != Status()) {
    reported["state"] = to_string(status.state);
    reported["attempt"] = status.attempt;
  }
  put(reported, "currentVersion", status.current_version);
  put(reported, "availableVersion", status.available_version);
  put(reported, "rebootClaim", status.reboot_claim);
  put(reported, "bootID", status.boot_id);
  if (status.failed) reported["failed"] = true;
  put_cause(reported, "problem", status.problem);
  if (status.recheck != 0) reported["recheck"] = status.recheck;

  json::Object object;
  object["metadata"] = metadata.to_json();
  object["spec"] = std::move(asked);
  object["status"] = std::move(reported);
  return object;
}

}  // namespace davit::update
