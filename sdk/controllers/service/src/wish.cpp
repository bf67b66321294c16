#include "wish.hpp"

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

Wish wish_of(const kube::ObjectMeta& metadata) {
  const auto abandoned = is_abandoned(metadata);
  // One wrong guess would destroy the resource, and the other would leak it.
  if (!abandoned) return Wish::leave_alone;
  if (metadata.deletion_timestamp) return *abandoned ? Wish::abandon : Wish::remove;
  return *abandoned ? Wish::leave_alone : Wish::keep;
}

Notice why_left_alone(const kube::ObjectMeta& metadata) {
  if (is_abandoned(metadata).has_value()) {
    return {.tone = Notice::Tone::paused,
            .reason = "Abandoned",
            .message = fmt::format("The broker is not called while {} is set", abandon_annotation)};
  }
  return {.tone = Notice::Tone::trouble,
          .reason = "InvalidAnnotation",
          .message = fmt::format("{} must be true or false; until then the broker is not called",
                                 abandon_annotation)};
}

}  // namespace davit::service
