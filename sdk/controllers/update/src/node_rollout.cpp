#include "node_rollout.hpp"

#include <algorithm>

namespace davit::update {

std::vector<json::Object> crds() {
  return {kube::crd_of<NodeShadow>(), kube::crd_of<NodeRollout>()};
}

Result<void> NodeRollout::Spec::after_read(json::View /*view*/) {
  const auto valid = version.empty() ? ok() : check_version(version);
  if (!valid) invalid = valid.error().within("spec.version").message;
  return ok();
}

const Slot* NodeRollout::slot_of(std::string_view node) const {
  const auto found = std::ranges::find(status.slots, node, &Slot::node);
  return found == status.slots.end() ? nullptr : &*found;
}

bool NodeRollout::halted() const {
  return spec.max_failures > 0 && status.failures >= spec.max_failures &&
         status.version == spec.version;
}

std::optional<Cause> NodeRollout::why_stopped(WallTime now) const {
  if (spec.paused) {
    const auto why = kube::value_of(metadata.annotations, paused_because_annotation);
    if (why.empty()) return make_cause("Paused", "the rollout is paused", now);
    return make_cause("Paused",
                      fmt::format("the rollout was created paused, because {}; apply your policy, "
                                  "and run 'davit updates resume'",
                                  why),
                      now);
  }
  if (!halted()) return std::nullopt;
  return make_cause(
      "Halted",
      fmt::format("failures have reached {}; 'davit updates resume' goes on", spec.max_failures),
      now);
}

std::optional<Cause> NodeRollout::why_closed(WallTime now) const {
  if (auto stopped = why_stopped(now)) return stopped;
  if (!spec.invalid.empty()) return make_cause("InvalidPolicy", spec.invalid, now);
  auto opens = spec.windows.empty() ? now : WallTime::max();
  for (const auto& window : spec.windows) opens = std::min(opens, window.next_open(now));
  if (opens == now) return std::nullopt;
  return make_cause("OutsideWindow", "the next window opens at " + format_timestamp(opens), now);
}

}  // namespace davit::update
