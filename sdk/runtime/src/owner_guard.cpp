#include <map>

#include <davit/core/sync.hpp>
#include <davit/core/text.hpp>
#include <davit/kube/api.hpp>
#include <davit/runtime/finalizers.hpp>
#include <davit/runtime/on_change_recorder.hpp>
#include <davit/runtime/owner_guard.hpp>
#include <davit/runtime/take_over.hpp>

#include "annotation_patch.hpp"
#include "hold_checks.hpp"

namespace davit::runtime {
namespace {

/// Between tries of what the API server has refused.
constexpr Duration recheck_period = std::chrono::seconds(10);

/// What a person is told about an object that is held back.
struct Hold {
  std::string_view reason;
  std::string message;
  Requeue next;
};

std::string how_to_keep() {
  return fmt::format("To let go of this object and keep what it owns, annotate it {}=true.",
                     abandon_annotation);
}

std::string how_to_keep_or_remove() {
  return fmt::format(
      "{} To manage that again, save the object first, and create it from the copy afterwards, "
      "without its ownerReferences. To remove what it owns, annotate it {}=true.",
      how_to_keep(), confirm_deletion_annotation);
}

Hold hold_for_unreadable(std::string_view what, const Error& error, std::string_view remedy) {
  return {
      .reason = "CheckFailed",
      .message = fmt::format("Nothing outside is changed or removed until {} can be read; apply "
                             "the roles of `davit manifests`. {} The cause: {}",
                             what, remedy, error.message),
      .next = Requeue::after(recheck_period)};
}

/// The account is deleted along with the roles, and its token then fails too.
bool is_unreadable(const Error& error) {
  return !is_transient(error.code) && error.code != Code::cancelled;
}

std::optional<bool> flag_of(const kube::ObjectMeta& metadata, std::string_view annotation) {
  const auto found = metadata.annotations.find(annotation);
  if (found == metadata.annotations.end()) return false;
  return text::parse_bool(found->second);
}

std::optional<Hold> check_abandon_annotation(const kube::ObjectMeta& metadata) {
  if (is_abandoned(metadata).has_value()) return std::nullopt;
  return Hold{.reason = "InvalidAnnotation",
              .message = fmt::format("{} must be true or false", abandon_annotation)};
}

}  // namespace

struct OwnerGuard::Impl {
  Task<Clearance> check_live(Subject& subject) {
    const bool wanted = subject.options.wanted;
    if (!wanted && !has_finalizer(subject.metadata, finalizer) &&
        subject.options.annotations.empty()) {
      co_return Clearance();
    }
    if (!wanted && is_abandoned(subject.metadata) == true) {
      DAVIT_CO_CHECK(co_await show(subject, std::nullopt));
      co_return Clearance{.access = Access::abandon};
    }
    const auto here = co_await cluster_uid(!subject.has_status);
    if (!here && !is_unreadable(here.error())) co_return fail(here.error());
    auto hold = check_home(subject, here);
    std::string home(home_in(subject));
    const auto& alias = subject.options.cluster_alias;
    if (home.empty() || home == alias) home = here.value_or(alias);
    DAVIT_CO_TRY(auto unprotected, co_await store_metadata(subject, home));
    if (!hold) hold = std::move(unprotected);
    if (!hold && !wanted) hold = check_abandon_annotation(subject.metadata);
    DAVIT_CO_CHECK(co_await show(subject, hold));
    if (!hold) co_return Clearance{.access = Access::full};
    // Whoever reads the status to learn of a hold must not miss one.
    const bool shown = subject.conditions.is_true(held_condition) || client.options().dry_run;
    co_return Clearance{.access = shown ? Access::read_only : Access::none, .next = hold->next};
  }

  Task<Clearance> check_deleted(Subject& subject) {
    if (!has_finalizer(subject.metadata, finalizer)) co_return Clearance();
    if (is_abandoned(subject.metadata) == true) co_return Clearance{.access = Access::abandon};
    DAVIT_CO_TRY(const auto hold, co_await find_deletion_hold(subject));
    DAVIT_CO_CHECK(co_await show(subject, hold));
    co_return hold ? Clearance{.next = hold->next} : Clearance{.access = Access::full};
  }

  Task<std::optional<Hold>> find_deletion_hold(const Subject& subject) {
    const auto& metadata = subject.metadata;
    const bool cleared = cleared_deletion(metadata) == metadata.deletion_timestamp;
    const auto here = co_await cluster_uid(!cleared);
    if (!here && !is_unreadable(here.error())) co_return fail(here.error());
    if (auto hold = check_home(subject, here)) co_return hold;
    if (auto hold = check_abandon_annotation(metadata)) co_return hold;
    if (cleared || !subject.options.holds_for_crds ||
        flag_of(metadata, confirm_deletion_annotation) == true) {
      co_return std::nullopt;
    }

    const auto definition = co_await find_deleted_definition(client, subject.resource, metadata);
    if (!definition) {
      if (!is_unreadable(definition.error())) co_return fail(definition.error());
      co_return hold_for_unreadable("its CRD", definition.error(), how_to_keep_or_remove());
    }
    if (!definition->empty()) {
      co_return Hold{.reason = "CRDDeleted",
                     .message = fmt::format("It goes because the CRD {} was deleted, so nothing "
                                            "outside is removed. {}",
                                            *definition, how_to_keep_or_remove())};
    }
    DAVIT_CO_TRY(auto hold, co_await check_controller(metadata));
    if (!hold) cleared_deletion(metadata) = metadata.deletion_timestamp;
    co_return hold;
  }

  Task<std::optional<Hold>> check_controller(const kube::ObjectMeta& metadata) const {
    if (!metadata.annotations.contains(needs_owner_annotation)) co_return std::nullopt;
    const auto lost = co_await has_lost_controller(client, metadata);
    if (!lost && !is_unreadable(lost.error())) co_return fail(lost.error());
    if (!lost) co_return hold_for_unreadable("its owner", lost.error(), how_to_keep_or_remove());
    if (!*lost) co_return std::nullopt;
    co_return Hold{.reason = "OwnerMissing",
                   .message =
                       "Its owner is missing, as after a restore, so its deletion may be "
                       "unmeant and nothing outside is removed. " +
                       how_to_keep_or_remove()};
  }

  static std::string_view home_in(const Subject& subject) {
    return home_of(subject.resource, subject.metadata, subject.conditions, subject.has_status);
  }

  static std::optional<Hold> check_home(const Subject& subject, const Result<std::string>& here) {
    const bool deleting = subject.metadata.deletion_timestamp.has_value();
    const auto home = home_in(subject);
    const auto& alias = subject.options.cluster_alias;
    if (home.empty() || home == alias || (here && home == *here)) return std::nullopt;
    if (!here && home != unknown_home) {
      auto hold = hold_for_unreadable("the namespace kube-system", here.error(),
                                      deleting ? how_to_keep() : "It tells which cluster this is.");
      // Only this reason outlasts an edit that drops the home, which the alias would then become.
      if (!alias.empty()) hold.reason = other_cluster_reason;
      return hold;
    }
    const auto* whose = home == unknown_home
                            ? "It comes from a backup, and does not say which cluster made it"
                            : "Another Kubernetes cluster made it";
    return Hold{
        .reason = other_cluster_reason,
        .message = fmt::format("{}, so nothing outside is {}. Once no other cluster manages "
                               "it, run `davit take-over`{}",
                               whose, deleting ? "removed" : "changed or removed",
                               deleting ? ", and the deletion goes on. " + how_to_keep() : ".")};
  }

  /// All reconciles share one read. A manager can outlive its cluster, so a new object or deletion
  /// asks for a `recent` UID, which is no older than `recheck_period`. A refusal is kept that long.
  Task<std::string> cluster_uid(bool recent) {
    if (uid && !recent) co_return uid;
    DAVIT_CO_TRY(const auto turn, co_await uid_reads.acquire());
    const auto& clock = *client.context().clock;
    if (uid_read_at && clock.now() - *uid_read_at < recheck_period) co_return uid;
    auto fresh = co_await read_cluster_uid(client);
    if (!fresh && !is_unreadable(fresh.error())) co_return fresh;
    uid_read_at = clock.now();
    // Roles that are taken away do not change which cluster this is.
    if (fresh || !uid) uid = std::move(fresh);
    co_return uid;
  }

  /// Gives a hold if the finalizer cannot be stored: whatever was made then could be leaked.
  Task<std::optional<Hold>> store_metadata(Subject& subject, std::string home) {
    if (client.options().dry_run) co_return std::nullopt;
    const auto lacks_home = [&] {
      return !home.empty() && recorded_home(subject.resource, subject.metadata) != home;
    };
    const auto lacks_finalizer = [&] { return !has_finalizer(subject.metadata, finalizer); };
    json::Object changes;
    if (lacks_finalizer()) {
      const auto& present = subject.metadata.finalizers;
      json::Array finalizers(present.begin(), present.end());
      finalizers.emplace_back(finalizer);
      changes["finalizers"] = std::move(finalizers);
    }
    auto annotations = annotation_patch(subject.metadata, subject.options.annotations);
    const bool only_home = annotations.empty();
    if (lacks_home()) {
      annotations[home_cluster_annotation] =
          home + id_suffix(subject.resource, subject.metadata.key());
    }
    if (!annotations.empty()) changes["annotations"] = std::move(annotations);
    if (changes.empty()) co_return std::nullopt;
    auto written = co_await write(subject, kube::Part::main, changes);
    if (!written && !is_refusal(written.error())) co_return fail(written.error());
    auto cause = written ? "admission control drops it" : written.error().message;
    // The refusal may be of the annotation alone.
    if (!written && only_home && changes.size() > 1) {
      changes.erase("annotations");
      written = co_await write(subject, kube::Part::main, changes);
      if (!written && !is_refusal(written.error())) co_return fail(written.error());
    }

    if (lacks_finalizer()) {
      co_return Hold{.reason = "FinalizerRefused",
                     .message = fmt::format("Nothing outside is created or changed until the "
                                            "finalizer {} can be stored: {}",
                                            finalizer, cause),
                     .next = Requeue::after(recheck_period)};
    }
    if (lacks_home()) {
      events.about(subject.resource, subject.metadata, EventType::warning, "AnnotationRefused",
                   fmt::format("A backup of this object cannot be restored safely, since the "
                               "annotation {} cannot be stored: {}",
                               home_cluster_annotation, cause));
    }
    co_return std::nullopt;
  }

  /// Warns of a new hold, and sets or removes the condition.
  Task<void> show(Subject& subject, std::optional<Hold> hold) {
    const auto& metadata = subject.metadata;
    auto conditions = subject.conditions;
    if (hold) {
      if (events.note(metadata.uid, "hold", hold->message)) {
        events.always().about(subject.resource, metadata, EventType::warning,
                              std::string(hold->reason), hold->message);
      }
      const auto set = [&](std::string_view type, bool status) {
        conditions.set({.type = std::string(type),
                        .status = status,
                        .reason = std::string(hold->reason),
                        .message = hold->message,
                        .observed_generation = metadata.generation},
                       client.context().clock->wall_now());
      };
      set(held_condition, true);
      if (metadata.deletion_timestamp) set("Ready", false);  // For `kubectl get`.
    } else if (conditions.find(held_condition) != nullptr) {
      events.note(metadata.uid, "hold", "");
      conditions.remove(held_condition);
    }
    if (conditions == subject.conditions || client.options().dry_run) co_return ok();
    auto written = co_await write(subject, kube::Part::status,
                                  json::Object{{"conditions", conditions.to_json()}});
    // A hold stands although it cannot be shown, as when the roles are gone.
    if (written || (hold && hold->next.delay && is_refusal(written.error()))) co_return ok();
    events.warn_if_refused(subject.resource, metadata, written.error());
    co_return written;
  }

  /// Writes `members` of the status, or else of the metadata.
  Task<void> write(Subject& subject, kube::Part part, json::Object members) const {
    json::Object patch;
    patch[part == kube::Part::status ? "status" : "metadata"] = std::move(members);
    DAVIT_CO_TRY(auto reply,
                 co_await kube::detail::patch_part(client, subject.resource, subject.metadata, part,
                                                   std::move(patch)));
    subject.metadata = kube::ObjectMeta::from_json(reply.root()["metadata"]);
    subject.conditions = Conditions::from_json(reply.root()["status"]["conditions"]);
    subject.written = std::move(reply);
    co_return ok();
  }

  /// The deletion that was found to be meant. It stays so, whatever becomes of the CRD. Nothing
  /// says when an object is gone, so what has not been used for a day or two is dropped.
  std::optional<WallTime>& cleared_deletion(const kube::ObjectMeta& metadata) {
    if (auto& clock = *client.context().clock; clock.now() >= next_sweep) {
      next_sweep = clock.after(std::chrono::days(1));
      cleared_earlier = std::exchange(cleared_lately, {});
    }
    cleared_lately.insert(cleared_earlier.extract(metadata.uid));
    return cleared_lately[metadata.uid];
  }

  kube::Client client;
  OnChangeRecorder events;
  std::string finalizer;
  Result<std::string> uid = fail(Code::internal, "not read yet");
  std::optional<TimePoint> uid_read_at;
  Semaphore uid_reads{1};
  /// By UID.
  std::map<std::string, std::optional<WallTime>> cleared_lately, cleared_earlier;
  TimePoint next_sweep;
};

OwnerGuard::OwnerGuard(const kube::Client& client, std::shared_ptr<EventRecorder> events,
                       std::string finalizer)
    : impl_(std::make_shared<Impl>(client, OnChangeRecorder(client.context(), std::move(events)),
                                   std::move(finalizer))) {}

Task<Clearance> OwnerGuard::check_subject(Subject& subject) const {
  return subject.metadata.deletion_timestamp ? impl_->check_deleted(subject)
                                             : impl_->check_live(subject);
}

Task<std::string> OwnerGuard::cluster_uid() const { return impl_->cluster_uid(/*recent=*/true); }

std::optional<bool> is_abandoned(const kube::ObjectMeta& metadata) {
  return flag_of(metadata, abandon_annotation);
}

std::string why_held(const Conditions& conditions) {
  const auto* held = conditions.find(held_condition);
  return held != nullptr ? held->message : std::string();
}

}  // namespace davit::runtime
