#pragma once

#include <string>
#include <string_view>

#include <davit/runtime/owner_id.hpp>

#include "resources.hpp"

// An owner id is bound to its object's kind, namespace and name. It lives in the status, and in an
// annotation for backups to keep. The broker knows the resource by a digest of it, so no copied or
// forged annotation can name the resource of another object.
namespace davit::service {

inline constexpr std::string_view record_annotation = "davit.dev/service-record";

/// What it takes to find the resource again, and to delete it.
inline Record lasting_part(const Record& record) {
  return {.owner = record.owner,
          .placement = record.placement,
          .attempted = {.plan = record.plan()},
          .had_credentials = record.had_credentials};
}

inline Record annotated_record(const kube::ObjectMeta& metadata) {
  const auto document =
      json::Document::parse(kube::value_of(metadata.annotations, record_annotation));
  return document ? Record::from_json(document->root()).value_or(Record()) : Record();
}

// Another broker in an edited annotation would be sent the instance's parameter Secrets.
inline bool belongs_to(const ServiceInstance& instance, const Record& record) {
  return runtime::is_id_of(instance_resource, instance.metadata.key(), record.owner) &&
         record.placement.instance_owner.empty() &&
         record.placement.broker == instance.spec.broker_name;
}

inline bool belongs_to(const ServiceBinding& binding, const Record& record) {
  return runtime::is_id_of(binding_resource, binding.metadata.key(), record.owner) &&
         runtime::is_id_of(instance_resource, binding.instance_key(),
                           record.placement.instance_owner);
}

template <class T>
Record find_own_record(const T& object) {
  const auto& stored = object.status;
  if (stored.object_uid == object.metadata.uid &&
      (stored.owner.empty() || belongs_to(object, stored))) {
    return stored;
  }
  const auto kept = belongs_to(object, stored) ? stored : annotated_record(object.metadata);
  Record record;
  if (belongs_to(object, kept)) {
    // The resource may have been made or deleted since the backup, so the broker is asked again.
    record = lasting_part(kept);
    record.phase = Phase::creating;
    record.restored = true;
  }
  if (const auto* held = stored.conditions.find(runtime::held_condition)) {
    record.conditions.set(*held, held->last_transition_time);
  }
  record.object_uid = object.metadata.uid;
  return record;
}

/// The object's status if it was written for this very object. Otherwise what a backup kept of
/// it, or nothing for a copy.
inline Record own_record(const ServiceInstance& instance) { return find_own_record(instance); }
inline Record own_record(const ServiceBinding& binding) { return find_own_record(binding); }

/// Brings the annotation in line with the status.
inline void mirror_record(kube::ObjectMeta& metadata, const Record& record) {
  if (record.owner.empty()) {
    metadata.annotations.erase(std::string(record_annotation));
  } else {
    metadata.annotations.insert_or_assign(std::string(record_annotation),
                                          json::write(lasting_part(record).to_json()));
  }
}

}  // namespace davit::service
