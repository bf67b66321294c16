#include "node_shadow.hpp"

#include <algorithm>
#include <array>

#include <davit/core/text.hpp>
#include <davit/kube/ownership.hpp>

#include "node_marks.hpp"

namespace davit::update {

std::string to_string(State state) { return std::string(json::to_value(state).as_string()); }

std::string_view activity(State state) {
  constexpr std::array names{"Idle", "Staging", "Draining", "Rebooting", "Monitoring"};
  return names.at(std::to_underlying(state));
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
  kube::set_owner(shadow.metadata, node, {.block_owner_deletion = false}).value();
  shadow.spec.awaiting_health = is_marked_unhealthy(node);
  return shadow;
}

bool NodeShadow::belongs_to(const kube::Node& node) const {
  return kube::is_controlled_by(metadata, node.metadata);
}

bool NodeShadow::reached() const {
  return status.attempt == spec.attempt && status.state == spec.state && !status.failed;
}

std::string_view NodeShadow::target(std::string_view pinned) const {
  const auto wanted = pinned.empty() ? std::string_view(status.available_version) : pinned;
  if (status.current_version.empty() || wanted == status.current_version) return {};
  return wanted;
}

}  // namespace davit::update
