#include "writer.hpp"

#include <algorithm>

#include <davit/core/detail/json.hpp>
#include <davit/core/text.hpp>

#include "fields.hpp"
#include "validation.hpp"

namespace davit::testing::api {
namespace {

constexpr std::int64_t default_pod_grace_seconds = 30;
constexpr std::int64_t max_grace_seconds = 1'000'000'000;

/// A built-in kind is stored from Go structs, which leave out a field that is empty or false.
void drop_if_empty(json::Object& object, std::string_view key) {
  const auto* value = object.if_contains(key);
  if (value == nullptr) return;
  if (*value == json::Array() || *value == json::Object() || *value == false || *value == "") {
    object.erase(key);
  }
}

void normalize_node(json::Object& node) {
  for (const auto* key : {"providerID", "taints", "unschedulable"}) {
    drop_if_empty(child(node, "spec"), key);
  }
  for (const auto* key : {"addresses", "conditions", "volumesAttached"}) {
    drop_if_empty(child(node, "status"), key);
  }
}

void normalize_service(json::Object& service) {
  auto& balancer = child(child(service, "status"), "loadBalancer");
  if (text_at(service, "spec.type") != "LoadBalancer") balancer.clear();
  drop_if_empty(child(service, "status"), "conditions");
}

/// As the admission plugin TaintNodesByCondition does.
void taint_not_ready(json::Object& node) {
  constexpr std::string_view key = "node.kubernetes.io/not-ready";
  for (const auto& taint : objects_at(node, "spec.taints")) {
    if (text_at(taint, "key") == key && text_at(taint, "effect") == "NoSchedule") return;
  }
  auto taints = array_at(node, "spec.taints");
  taints.emplace_back(json::Object{{"key", key}, {"effect", "NoSchedule"}});
  child(node, "spec")["taints"] = std::move(taints);
}

/// Writes the object as the server would store it.
void normalize(const kube::Resource& resource, json::Object& object) {
  object["apiVersion"] = resource.api_version();
  object["kind"] = resource.kind;
  if (resource == secrets) {
    for (const auto& [key, text] : string_map_at(object, "stringData")) {
      child(object, "data")[key] = text::base64_encode(text);
    }
    object.erase("stringData");
    object.emplace("type", "Opaque");
  }
  if (resource == nodes) normalize_node(object);
  auto& metadata = child(object, "metadata");
  if (!resource.namespaced) metadata.erase("namespace");
  for (const auto* key : {"labels", "annotations", "finalizers", "ownerReferences"}) {
    drop_if_empty(metadata, key);
  }
}

json::Object merged(json::Object object, const json::Value& patch) {
  json::Value value(std::move(object));
  davit::detail::apply_merge_patch(value, patch);
  return std::move(value.get_object());
}

/// Undoes what `after` changes beyond the reach of the write.
void confine(const Kind& kind, const json::Object& before, json::Object& after, Reach reach) {
  if (reach == Reach::main && kind.has_status) copy_member(before, after, "status");
  if (reach == Reach::status && kind.custom) {
    auto kept = before;
    copy_member(after, kept, "status");
    after = std::move(kept);
  }
  // The status of a built-in kind takes labels and annotations along.
  if (reach == Reach::status) copy_member(before, after, "spec");

  const auto& old_metadata = object_at(before, "metadata");
  auto& metadata = child(after, "metadata");
  if (text_at(metadata, "uid").empty()) copy_member(old_metadata, metadata, "uid");
  copy_member(old_metadata, metadata, "resourceVersion");
  copy_member(old_metadata, metadata, "generation");
  if (reach == Reach::everything) return;
  for (const auto* key : {"creationTimestamp", "deletionTimestamp", "deletionGracePeriodSeconds"}) {
    copy_member(old_metadata, metadata, key);
  }
}

bool differ_in_intent(const json::Object& one, const json::Object& other) {
  const auto is_within = [](const json::Object& part, const json::Object& whole) {
    return std::all_of(part.begin(), part.end(), [&](const auto& member) {
      if (member.key() == "metadata" || member.key() == "status") return true;
      const auto* same = whole.if_contains(member.key());
      return same != nullptr && *same == member.value();
    });
  };
  return !is_within(one, other) || !is_within(other, one);
}

void advance_generation(json::Object& object) {
  if (const auto generation = int_at(object, "metadata.generation")) {
    child(object, "metadata")["generation"] = *generation + 1;
  }
}

bool is_released(const json::Object& object) {
  return value_at(object, "metadata.deletionTimestamp") != nullptr &&
         int_at(object, "metadata.deletionGracePeriodSeconds").value_or(0) == 0 &&
         array_at(object, "metadata.finalizers").empty();
}

/// Only a pod that may be running is given time to stop.
std::int64_t grace_seconds(const kube::Resource& resource, const json::Object& object,
                           const kube::DeleteOptions& options) {
  const auto phase = text_at(object, "status.phase");
  if (resource != pods || text_at(object, "spec.nodeName").empty() || phase == "Succeeded" ||
      phase == "Failed") {
    return 0;
  }
  const auto own = int_at(object, "spec.terminationGracePeriodSeconds");
  const auto grace = options.grace_period_seconds.value_or(own.value_or(default_pod_grace_seconds));
  return grace < 0 ? 1 : std::min(grace, max_grace_seconds);
}

Outcome<void> check_precondition(const kube::Resource& resource, const json::Object& object,
                                 std::string_view field, const std::string& wanted) {
  const auto actual = text_at(object, field);
  if (wanted.empty() || wanted == actual) return {};
  return conflict(resource, text_at(object, "metadata.name"),
                  fmt::format("the precondition wants {} {}, but it is {}", field, wanted, actual));
}

}  // namespace

Outcome<json::Object> Writer::read(const kube::ObjectKey& key) const {
  const auto stored = table_->find(key);
  if (!stored) return not_found(table_->resource(), key.name);
  return stored->object();
}

Outcome<std::string> Writer::create(const std::string& ns, json::Object body, Reach reach) {
  const auto& kind = table_->kind();
  auto object = merged({}, std::move(body));  // Drops the nulls.
  normalize(kind.resource, object);
  if (reach == Reach::main && kind.has_status && kind.resource != nodes) object.erase("status");
  if (reach == Reach::main && kind.resource == pods) child(object, "status")["phase"] = "Pending";
  if (reach == Reach::main && kind.resource == nodes) taint_not_ready(object);

  auto& metadata = child(object, "metadata");
  if (kind.resource.namespaced) {
    const auto own = text_at(metadata, "namespace");
    if (ns.empty()) return refuse(400, fmt::format("{} need a namespace", kind.resource.plural));
    if (!own.empty() && own != ns) return refuse(400, "the namespace is not that of the URL");
    metadata["namespace"] = ns;
  }
  if (reach != Reach::everything) {
    if (!text_at(metadata, "resourceVersion").empty()) {
      return refuse(500, "a new object cannot have a resourceVersion");
    }
    metadata.erase("creationTimestamp");
    metadata.erase("deletionTimestamp");
  }
  name_new_object(metadata);
  if (kind.resource == services) normalize_service(object);

  DAVIT_CHECK(validate(kind, object));
  const kube::ObjectKey key{.name = text_at(metadata, "name"),
                            .ns = text_at(metadata, "namespace")};
  if (table_->find(key)) return already_exists(kind.resource, key.name);
  return store(std::move(object));
}

void Writer::name_new_object(json::Object& metadata) const {
  const auto& context = storage_->context();
  const auto uid = context.random->uuid();
  const auto prefix = text_at(metadata, "generateName");
  if (text_at(metadata, "name").empty() && !prefix.empty()) {
    metadata["name"] = prefix + uid.substr(0, 5);
  }
  metadata["uid"] = uid;
  metadata.emplace("creationTimestamp", format_timestamp(context.clock->wall_now()));
  metadata.erase("generation");
  if (table_->kind().has_generation) metadata["generation"] = 1;
}

Outcome<std::string> Writer::replace(const kube::ObjectKey& key, json::Object object, Reach reach) {
  DAVIT_TRY(const auto before, read(key));
  if (!key.ns.empty()) child(object, "metadata").emplace("namespace", key.ns);
  return update(key, before, merged({}, std::move(object)), reach);
}

Outcome<std::string> Writer::patch(const kube::ObjectKey& key, const json::Object& patch,
                                   Reach reach) {
  DAVIT_TRY(const auto before, read(key));
  return update(key, before, merged(before, patch), reach);
}

Outcome<std::string> Writer::update(const kube::ObjectKey& key, const json::Object& before,
                                    json::Object after, Reach reach) {
  const auto& resource = table_->resource();
  normalize(resource, after);
  if (text_at(after, "metadata.name") != key.name ||
      text_at(after, "metadata.namespace") != key.ns) {
    return refuse(400, "the object's name or namespace is not that of the URL");
  }
  const auto version = text_at(after, "metadata.resourceVersion");
  if (!version.empty() && version != text_at(before, "metadata.resourceVersion")) {
    return conflict(resource, key.name, "the object has been modified");
  }
  confine(table_->kind(), before, after, reach);
  if (resource == services) normalize_service(after);
  DAVIT_CHECK(validate_change(table_->kind(), before, after));

  if (after == before) return json::write(std::move(after));
  if (is_released(after) && !array_at(before, "metadata.finalizers").empty()) {
    return erase(key, after);
  }
  if (table_->kind().has_generation && differ_in_intent(before, after)) advance_generation(after);
  return store(std::move(after));
}

Outcome<std::string> Writer::remove(const kube::ObjectKey& key,
                                    const kube::DeleteOptions& options) {
  const auto& resource = table_->resource();
  DAVIT_TRY(auto object, read(key));
  DAVIT_CHECK(check_precondition(resource, object, "metadata.uid", options.uid));
  DAVIT_CHECK(
      check_precondition(resource, object, "metadata.resourceVersion", options.resource_version));

  const auto grace = grace_seconds(resource, object, options);
  const auto due = parse_timestamp(text_at(object, "metadata.deletionTimestamp"));
  const auto old_grace = int_at(object, "metadata.deletionGracePeriodSeconds").value_or(0);
  // Deleting again can only shorten the grace.
  if (due && grace >= old_grace) {
    return grace == 0 && is_released(object) ? erase(key, object) : json::write(object);
  }
  const auto began =
      due ? *due - std::chrono::seconds(old_grace) : storage_->context().clock->wall_now();
  auto& metadata = child(object, "metadata");
  metadata["deletionTimestamp"] = format_timestamp(began + std::chrono::seconds(grace));
  metadata["deletionGracePeriodSeconds"] = grace;
  if (!due) advance_generation(object);
  return is_released(object) ? erase(key, object) : store(std::move(object));
}

std::string Writer::store(json::Object object) {
  return dry_run_ ? json::write(std::move(object))
                  : storage_->put(*table_, std::move(object))->text;
}

std::string Writer::erase(const kube::ObjectKey& key, const json::Object& last_state) {
  if (!dry_run_) storage_->erase(*table_, key);
  return json::write(last_state);
}

kube::DeleteOptions delete_options_from(const json::Object& body) {
  return {.uid = text_at(body, "preconditions.uid"),
          .resource_version = text_at(body, "preconditions.resourceVersion"),
          .grace_period_seconds = int_at(body, "gracePeriodSeconds")};
}

}  // namespace davit::testing::api
