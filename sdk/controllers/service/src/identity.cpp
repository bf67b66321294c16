#include "identity.hpp"

#include <davit/runtime/owner_guard.hpp>
#include <davit/runtime/owner_id.hpp>

namespace davit::service {
namespace {

/// What it takes to find the resource again, and to delete it.
Record lasting_part(const Record& record) {
  return {.owner = record.owner,
          .placement = record.placement,
          .attempted = {.plan = record.plan()},
          .had_credentials = record.had_credentials};
}

Record annotated_record(const kube::ObjectMeta& metadata) {
  const auto document =
      json::Document::parse(kube::value_of(metadata.annotations, record_annotation));
  return document ? Record::from_json(document->root()).value_or(Record()) : Record();
}

// Another broker in an edited annotation would be sent the instance's parameter Secrets.
bool belongs_to(const ServiceInstance& instance, const Record& record) {
  return runtime::is_id_of(instance_resource, instance.metadata.key(), record.owner) &&
         record.placement.instance_owner.empty() &&
         record.placement.broker == instance.spec.broker_name;
}

bool belongs_to(const ServiceBinding& binding, const Record& record) {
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

}  // namespace

Record own_record(const ServiceInstance& instance) { return find_own_record(instance); }
Record own_record(const ServiceBinding& binding) { return find_own_record(binding); }

void mirror_record(kube::ObjectMeta& metadata, const Record& record) {
  if (record.owner.empty()) {
    metadata.annotations.erase(std::string(record_annotation));
  } else {
    metadata.annotations.insert_or_assign(std::string(record_annotation),
                                          json::write(lasting_part(record).to_json()));
  }
}

std::string external_id(std::string_view owner) {
  const auto high = runtime::digest_of(fmt::format("high:{}", owner));
  const auto low = runtime::digest_of(fmt::format("low:{}", owner));
  return fmt::format("{}-{}-4{}-8{}-{}", high.substr(0, 8), high.substr(8, 4), high.substr(13),
                     low.substr(1, 3), low.substr(4));
}

}  // namespace davit::service
