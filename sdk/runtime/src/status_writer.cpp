#include <davit/runtime/status_writer.hpp>

#include "annotation_patch.hpp"

namespace davit::runtime {
namespace {

/// The path of a field that `patch` sets and `stored` lacks. Empty if there is none.
std::string first_dropped(const json::Value& patch, const json::Value* stored, std::string path) {
  if (patch.is_null()) return {};
  if (stored == nullptr) return path;
  if (patch.is_object() && stored->is_object()) {
    for (const auto& [key, member] : patch.get_object()) {
      auto dropped = first_dropped(member, stored->get_object().if_contains(key),
                                   path + "." + std::string(key));
      if (!dropped.empty()) return dropped;
    }
  } else if (patch.is_array() && stored->is_array()) {
    for (std::size_t i = 0; i < patch.get_array().size(); ++i) {
      auto dropped =
          first_dropped(patch.get_array()[i], stored->get_array().if_contains(i), path + "[]");
      if (!dropped.empty()) return dropped;
    }
  }
  return {};
}

/// What an event tells of. Other words are no change.
std::string state_of(std::optional<bool> status, std::string_view reason) {
  return fmt::format("{} {}", status ? fmt::to_string(*status) : "unknown", reason);
}

}  // namespace

StatusWriterBase::StatusWriterBase(kube::Client client, std::shared_ptr<OnChangeRecorder> events,
                                   kube::Resource resource, const std::string& uid,
                                   const Conditions& stored)
    : client_(std::move(client)),
      events_(std::move(events)),
      resource_(resource),
      announced_(client_.context(), events_) {
  for (const auto& one : stored.all())
    announced_.note(uid, one.type, state_of(one.status, one.reason));
}

void StatusWriterBase::show(std::string_view type, const StatusUpdate& update) {
  if (update.reason.empty()) return;
  set_condition(type, update.status, update.reason, update.message);
  changes_.insert_or_assign(std::string(type), update);
}

void StatusWriterBase::set_condition(std::string_view type, std::optional<bool> status,
                                     std::string_view reason, std::string message) {
  conditions().set({.type = std::string(type),
                    .status = status,
                    .reason = std::string(reason),
                    .message = std::move(message),
                    .observed_generation = metadata().generation},
                   client_.context().clock->wall_now());
}

std::string StatusWriterBase::reason_of(std::string_view type) {
  const auto* condition = conditions().find(type);
  return condition != nullptr ? condition->reason : std::string();
}

void StatusWriterBase::announce(StatusUpdate update) { news_.push_back(std::move(update)); }

Task<void> StatusWriterBase::commit_before_call() { return commit(store_if_unchanged()); }

Task<void> StatusWriterBase::commit_annotations(kube::StringMap changes) {
  return commit(store_annotations(std::move(changes)));
}

Task<void> StatusWriterBase::commit(Task<void> request) {
  if (client_.options().dry_run) {
    state_ = fail(Code::failed_precondition, "a dry run stores nothing, so it calls nothing");
  }
  co_return co_await write(std::move(request));
}

Task<void> StatusWriterBase::write_result() { return write(store_over_edits()); }

Task<void> StatusWriterBase::release(std::string finalizer, std::vector<std::string> annotations) {
  return write(store_without(std::move(finalizer), std::move(annotations)));
}

Task<void> StatusWriterBase::store_annotations(kube::StringMap changes) {
  json::Object patch;
  patch["metadata"].emplace_object()["annotations"] = annotation_patch(metadata(), changes);
  DAVIT_CO_TRY(const auto reply,
               co_await kube::detail::patch_part(client_, resource_, metadata(), kube::Part::main,
                                                 std::move(patch)));
  DAVIT_CO_CHECK(note_stored(reply.root()));
  const auto undone = annotation_patch(metadata(), changes);
  if (undone.empty()) co_return ok();
  co_return fail(Code::permission_denied,
                 "admission control undoes the annotation {} of {} '{}', so nothing outside is "
                 "changed",
                 std::string_view(undone.begin()->key()), resource_.kind,
                 metadata().key().to_string());
}

Task<json::Document> StatusWriterBase::patch_status(json::Object before, json::Object after) {
  auto patch = kube::detail::patch_between(before, after, kube::Part::status);
  const auto sent = patch.contains("status") ? patch.at("status") : json::Value();
  DAVIT_CO_TRY(auto reply, co_await kube::detail::patch_part(client_, resource_, metadata(),
                                                             kube::Part::status, std::move(patch)));

  const auto status = reply.root()["status"];
  const auto stored = status.exists() ? status.to_value() : json::Value(json::Object());
  const auto dropped = first_dropped(sent, &stored, "status");
  if (dropped.empty()) co_return reply;
  const auto message = fmt::format(
      "the server drops {} of {} '{}', so nothing outside is changed: its CRD is outdated; {}",
      dropped, resource_.kind, metadata().key().to_string(),
      resource_.group == "davit.dev" ? "apply `davit manifests`" : "add the field to its schema");
  events_->about(resource_, metadata(), EventType::warning, "CRDOutdated", message);
  co_return fail(Code::failed_precondition, "{}", message);
}

Task<void> StatusWriterBase::write(Task<void> request) {
  DAVIT_CO_CHECK(state_);
  state_ = co_await std::move(request);
  if (!state_) {
    events_->warn_if_refused(resource_, metadata(), state_.error());
    co_return state_;
  }
  for (const auto& update : std::exchange(news_, {})) send(update);
  for (const auto& [type, update] : std::exchange(changes_, {})) {
    if (update.severity == Severity::quiet) continue;
    const bool is_new =
        announced_.note(metadata().uid, type, state_of(update.status, update.reason));
    if (is_new || update.repeat_event) send(update);
  }
  co_return ok();
}

void StatusWriterBase::send(const StatusUpdate& update) const {
  if (update.reason.empty() || update.severity == Severity::quiet) return;
  const auto type = update.severity == Severity::warning ? EventType::warning : EventType::normal;
  events_->always().about(resource_, metadata(), type, update.reason, update.message);
}

}  // namespace davit::runtime
