#include <ostream>

#include <davit/kube/object.hpp>

#include "json_fields.hpp"

namespace davit::kube {
namespace {

OwnerReference owner_from_json(json::View view) {
  return {.api_version = view["apiVersion"].text(),
          .kind = view["kind"].text(),
          .name = view["name"].text(),
          .uid = view["uid"].text(),
          .controller = view["controller"].as_bool(),
          .block_owner_deletion = view["blockOwnerDeletion"].as_bool()};
}

json::Object owner_to_json(const OwnerReference& owner) {
  json::Object object{{"apiVersion", owner.api_version},
                      {"kind", owner.kind},
                      {"name", owner.name},
                      {"uid", owner.uid}};
  if (owner.controller) object["controller"] = *owner.controller;
  if (owner.block_owner_deletion) object["blockOwnerDeletion"] = *owner.block_owner_deletion;
  return object;
}

StringMap string_map_from_json(json::View view) {
  StringMap map;
  // The server sorts the keys, so the hint is right.
  for (const auto& [key, value] : view.members()) map.emplace_hint(map.end(), key, value.text());
  return map;
}

}  // namespace

std::string Resource::api_version() const {
  return group.empty() ? std::string(version) : fmt::format("{}/{}", group, version);
}

std::string Resource::crd_name() const { return fmt::format("{}.{}", plural, group); }

std::string ObjectKey::to_string() const { return ns.empty() ? name : ns + "/" + name; }

std::string_view value_of(const StringMap& map, std::string_view key) {
  const auto found = map.find(key);
  return found == map.end() ? std::string_view() : std::string_view(found->second);
}

json::Object to_json(const StringMap& map) {
  json::Object object(map.size());
  for (const auto& [key, value] : map) object[key] = value;
  return object;
}

ObjectMeta ObjectMeta::from_json(json::View view) {
  return {.name = view["name"].text(),
          .ns = view["namespace"].text(),
          .uid = view["uid"].text(),
          .resource_version = view["resourceVersion"].text(),
          .generation = view["generation"].as_int().value_or(0),
          .labels = string_map_from_json(view["labels"]),
          .annotations = string_map_from_json(view["annotations"]),
          .finalizers = detail::read_list(view["finalizers"], &json::View::text),
          .owner_references = detail::read_list(view["ownerReferences"], owner_from_json),
          .creation_timestamp = parse_timestamp(view["creationTimestamp"].text()),
          .deletion_timestamp = parse_timestamp(view["deletionTimestamp"].text())};
}

json::Object ObjectMeta::to_json() const {
  constexpr std::size_t usual_members = 8;
  json::Object object(usual_members);
  detail::put(object, "name", name);
  detail::put(object, "namespace", ns);
  detail::put(object, "uid", uid);
  detail::put(object, "resourceVersion", resource_version);
  if (generation != 0) object["generation"] = generation;
  if (!labels.empty()) object["labels"] = kube::to_json(labels);
  if (!annotations.empty()) object["annotations"] = kube::to_json(annotations);
  if (!finalizers.empty()) object["finalizers"] = json::Array(finalizers.begin(), finalizers.end());
  detail::write_list(object, "ownerReferences", owner_references, owner_to_json);
  if (creation_timestamp) object["creationTimestamp"] = format_timestamp(*creation_timestamp);
  if (deletion_timestamp) object["deletionTimestamp"] = format_timestamp(*deletion_timestamp);
  return object;
}

UnreadableObject UnreadableObject::of(const Resource& resource, json::View object,
                                      const Error& cause) {
  auto metadata = ObjectMeta::from_json(object["metadata"]);
  auto error = cause.within(fmt::format("read {} '{}'", resource.kind, metadata.key().to_string()));
  // Whatever the type's own code, it must not pass for the server's word that the object is gone.
  if (error.code == Code::not_found) error.code = Code::bad_reply;
  return {.metadata = std::move(metadata), .error = std::move(error)};
}

std::ostream& operator<<(std::ostream& out, const ObjectKey& key) { return out << key.to_string(); }

}  // namespace davit::kube
