#include "hold.hpp"

#include <davit/runtime/owner_guard.hpp>

#include "home_cluster.hpp"

namespace davit::runtime {

std::string how_to_keep() {
  return fmt::format("To let go of this object and keep what it owns, annotate it {}=true.",
                     abandon_annotation);
}

std::string how_to_keep_or_remove() {
  return fmt::format(
      "{} To manage that again, save the object first, and create it from the copy afterwards. To "
      "remove what it owns, annotate it {}=true.",
      how_to_keep(), confirm_deletion_annotation);
}

Hold hold_for_other_cluster(std::string_view home, bool deleting) {
  const auto whose = home == unknown_home
                         ? "It comes from a backup, and does not say which cluster made it"
                         : "Another Kubernetes cluster made it";
  return {.reason = other_cluster_reason,
          .message = fmt::format("{}, so nothing outside is {}. Once no other cluster manages it, "
                                 "run `davit take-over`{}",
                                 whose, deleting ? "removed" : "changed or removed",
                                 deleting ? ", and the deletion goes on. " + how_to_keep() : ".")};
}

Hold hold_for_unreadable(std::string_view what, const Error& error, std::string_view remedy) {
  return {
      .reason = "CheckFailed",
      .message = fmt::format("Nothing outside is changed or removed until {} can be read; apply "
                             "the roles of `davit manifests`. {} The cause: {}",
                             what, remedy, error.message),
      .next = Requeue::after(recheck_period)};
}

}  // namespace davit::runtime
