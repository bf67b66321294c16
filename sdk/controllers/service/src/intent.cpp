#include "intent.hpp"

#include <davit/core/detail/text.hpp>
#include <davit/service/names.hpp>

namespace davit::service {
namespace {

/// Empty if the annotation says neither yes nor no.
std::optional<bool> is_abandoned(const kube::ObjectMeta& metadata) {
  const auto found = metadata.annotations.find(std::string(abandon_annotation));
  if (found == metadata.annotations.end()) return false;
  return detail::parse_bool(found->second);
}

}  // namespace

Intent intent_of(const kube::ObjectMeta& metadata) {
  const auto abandoned = is_abandoned(metadata);
  // One wrong guess would destroy the resource, and the other would leak it.
  if (!abandoned) return Intent::leave_alone;
  if (metadata.deletion_timestamp) return *abandoned ? Intent::abandon : Intent::remove;
  return *abandoned ? Intent::leave_alone : Intent::keep;
}

StatusUpdate why_left_alone(const kube::ObjectMeta& metadata) {
  if (is_abandoned(metadata).has_value()) {
    return {.kind = StatusUpdate::Kind::paused,
            .reason = "Abandoned",
            .message = fmt::format("The broker is not called while {} is set", abandon_annotation)};
  }
  return {.kind = StatusUpdate::Kind::warning,
          .reason = "InvalidAnnotation",
          .message = fmt::format("{} must be true or false; until then the broker is not called",
                                 abandon_annotation)};
}

}  // namespace davit::service
