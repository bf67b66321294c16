#include "validation.hpp"

#include <algorithm>
#include <set>

#include <davit/core/text.hpp>
#include <davit/kube/labels.hpp>

#include "fields.hpp"

namespace davit::testing::api {
namespace {

/// The object under check.
struct Subject {
  const kube::Resource* resource;
  const json::Object* object;

  [[nodiscard]] Refused refused(std::string field, std::string why) const {
    return invalid(*resource, text_at(*object, "metadata.name"), std::move(field), std::move(why));
  }

  [[nodiscard]] Refused bad_value(std::string field, std::string_view value,
                                  std::string_view rule) const {
    return refused(std::move(field), fmt::format("Invalid value: \"{}\": {}", value, rule));
  }
};

Outcome<void> check_name(const Subject& subject) {
  const auto name = text_at(*subject.object, "metadata.name");
  if (name.empty()) return subject.refused("metadata.name", "Required value");
  // Core events are held only to what a path can carry.
  const bool valid = *subject.resource == events ? name.find_first_of("/%") == std::string::npos
                                                 : kube::is_valid_object_name(name);
  if (!valid) return subject.bad_value("metadata.name", name, "must be a lowercase DNS subdomain");
  return {};
}

Outcome<void> check_labels_and_annotations(const Subject& subject) {
  for (const auto* field : {"metadata.labels", "metadata.annotations"}) {
    for (const auto& member : object_at(*subject.object, field)) {
      if (!member.value().is_string()) return refuse(400, fmt::format("{} must be text", field));
    }
  }
  for (const auto& [key, value] : string_map_at(*subject.object, "metadata.labels")) {
    if (!kube::is_valid_label_key(key)) {
      return subject.bad_value("metadata.labels", key, "must be a qualified name");
    }
    if (!kube::is_valid_label_value(value)) {
      return subject.bad_value("metadata.labels", value, "must be a valid label value");
    }
  }
  constexpr std::size_t max_annotation_bytes = std::size_t{256} << 10U;
  std::size_t bytes = 0;
  for (const auto& [key, value] : string_map_at(*subject.object, "metadata.annotations")) {
    bytes += key.size() + value.size();
    if (bytes > max_annotation_bytes) {
      return subject.refused("metadata.annotations", "Too long: the limit is 256 KiB in all");
    }
    if (!kube::is_valid_label_key(text::to_lower(key))) {
      return subject.bad_value("metadata.annotations", key, "must be a qualified name");
    }
  }
  return {};
}

Outcome<void> check_finalizers(const Subject& subject, bool needs_domain) {
  for (const auto& item : array_at(*subject.object, "metadata.finalizers")) {
    if (!item.is_string()) return refuse(400, "metadata.finalizers must be text");
    const std::string_view name = item.get_string();
    const bool standard = name == "kubernetes" || name == "orphan" || name == "foregroundDeletion";
    if (!kube::is_valid_label_key(name) || (needs_domain && !standard && !name.contains('/'))) {
      return subject.bad_value("metadata.finalizers", name, "must be a fully qualified name");
    }
  }
  return {};
}

Outcome<void> check_owners(const Subject& subject) {
  int controllers = 0;
  for (const auto& owner : objects_at(*subject.object, "metadata.ownerReferences")) {
    if (const auto* is = value_at(owner, "controller");
        is != nullptr && *is == true && ++controllers > 1) {
      return subject.refused("metadata.ownerReferences",
                             "Only one reference can have Controller set to true");
    }
    for (const std::string field : {"apiVersion", "kind", "name", "uid"}) {
      if (text_at(owner, field).empty()) {
        return subject.refused("metadata.ownerReferences." + field, "Required value");
      }
    }
  }
  return {};
}

Outcome<void> check_unique(const Subject& subject, const std::string& list, std::string_view one,
                           std::string_view other) {
  std::set<std::pair<std::string, std::string>> seen;
  for (const auto& item : objects_at(*subject.object, list)) {
    if (!seen.emplace(text_at(item, one), text_at(item, other)).second) {
      return subject.refused(list, "Duplicate value: " + json::write(item));
    }
  }
  return {};
}

Outcome<void> check_node(const Subject& subject) {
  for (const auto& taint : objects_at(*subject.object, "spec.taints")) {
    const auto key = text_at(taint, "key");
    const auto effect = text_at(taint, "effect");
    if (!kube::is_valid_label_key(key) || !kube::is_valid_label_value(text_at(taint, "value"))) {
      return subject.bad_value("spec.taints", key, "must have a label's key and value");
    }
    if (effect != "NoSchedule" && effect != "PreferNoSchedule" && effect != "NoExecute") {
      return subject.bad_value("spec.taints", effect, "is no effect of a taint");
    }
  }
  DAVIT_CHECK(check_unique(subject, "spec.taints", "key", "effect"));
  return check_unique(subject, "status.addresses", "type", "address");
}

Outcome<void> check_lease(const Subject& subject) {
  for (const auto* field : {"spec.acquireTime", "spec.renewTime"}) {
    const auto text = text_at(*subject.object, field);
    const auto dot = text.find('.');
    const bool has_micros =
        dot != std::string::npos && text.find_first_not_of("0123456789", dot + 1) == dot + 7;
    if (!text.empty() && !(has_micros && parse_timestamp(text))) {
      return refuse(400, fmt::format("{} needs six fractional digits: \"{}\"", field, text));
    }
  }
  if (int_at(*subject.object, "spec.leaseDurationSeconds").value_or(1) <= 0) {
    return subject.refused("spec.leaseDurationSeconds", "must be greater than 0");
  }
  if (int_at(*subject.object, "spec.leaseTransitions").value_or(0) < 0) {
    return subject.refused("spec.leaseTransitions", "must not be negative");
  }
  return {};
}

Outcome<void> check_event(const Subject& subject) {
  const auto ns = text_at(*subject.object, "involvedObject.namespace");
  if ((ns.empty() ? "default" : ns) == text_at(*subject.object, "metadata.namespace")) return {};
  return subject.bad_value("involvedObject.namespace", ns, "does not match event.namespace");
}

}  // namespace

Outcome<void> validate(const Kind& kind, const json::Object& object) {
  const auto& resource = kind.resource;
  const Subject subject{.resource = &resource, .object = &object};
  DAVIT_CHECK(check_name(subject));
  DAVIT_CHECK(check_labels_and_annotations(subject));
  DAVIT_CHECK(check_finalizers(subject, !kind.custom && kind.resource != definitions));
  DAVIT_CHECK(check_owners(subject));
  if (resource == events) return check_event(subject);
  if (resource == nodes) return check_node(subject);
  if (resource == leases) return check_lease(subject);
  return {};
}

Outcome<void> validate_change(const Kind& kind, const json::Object& before,
                              const json::Object& after) {
  const auto& resource = kind.resource;
  const Subject subject{.resource = &resource, .object = &after};
  if (const auto uid = text_at(after, "metadata.uid"); uid != text_at(before, "metadata.uid")) {
    return subject.bad_value("metadata.uid", uid, "field is immutable");
  }
  if (value_at(before, "metadata.deletionTimestamp") != nullptr) {
    const auto& held = array_at(before, "metadata.finalizers");
    for (const auto& finalizer : array_at(after, "metadata.finalizers")) {
      if (std::find(held.begin(), held.end(), finalizer) != held.end()) continue;
      return subject.refused("metadata.finalizers",
                             "Forbidden: none can be added to an object that is being deleted");
    }
  }
  const auto provider_id = text_at(before, "spec.providerID");
  if (resource == nodes && !provider_id.empty() &&
      provider_id != text_at(after, "spec.providerID")) {
    return subject.refused("spec.providerID", "Forbidden: it cannot change once it is set");
  }
  return validate(kind, after);
}

}  // namespace davit::testing::api
