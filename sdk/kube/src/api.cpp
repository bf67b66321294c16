#include <davit/kube/api.hpp>
#include <davit/kube/resources.hpp>

#include "json_fields.hpp"

namespace davit::kube {

Task<std::optional<ObjectMeta>> find_crd(Client client, Resource resource) {
  const Target crd{.resource = crd_resource, .key = {.name = resource.crd_name()}};
  const auto found = co_await client.get(crd);
  if (found) co_return ObjectMeta::from_json(found->root()["metadata"]);
  if (found.error().code == Code::not_found) co_return std::nullopt;
  co_return fail(found.error());
}

namespace detail {
namespace {

/// Moves what a write of that part can change out of `object`.
json::Object take_part(json::Object& object, Part part) {
  json::Object status;
  if (auto* member = object.if_contains("status")) status["status"] = std::move(*member);
  object.erase("status");
  if (part == Part::status) return status;
  if (auto* metadata = object.if_contains("metadata");
      metadata != nullptr && metadata->is_object()) {
    for (const auto* servers_own :
         {"uid", "resourceVersion", "generation", "creationTimestamp", "deletionTimestamp"}) {
      metadata->get_object().erase(servers_own);
    }
  }
  return std::move(object);
}

Task<std::optional<json::Document>> write_parts(Client client, Resource resource, ObjectMeta read,
                                                json::Object before, json::Object after,
                                                std::optional<Part> part) {
  std::optional<json::Document> written;
  for (const auto next : {Part::status, Part::main}) {
    if (part && part != next) continue;
    auto patch = patch_between(before, after, next);
    if (patch.empty()) continue;
    auto reply = co_await patch_part(client, resource, read, next, std::move(patch));
    // The server answers for a missing subresource as for a missing object.
    if (!reply && reply.error().code == Code::not_found && !part && next == Part::status &&
        co_await client.get({.resource = resource, .key = read.key()})) {
      co_return fail(Code::unsupported,
                     "{} has no status subresource, so its status is not written", resource.kind);
    }
    if (!reply) {
      co_return fail(written ? reply.error().within("the status is written") : reply.error());
    }
    written = *std::move(reply);
    read.resource_version = written->root()["metadata"]["resourceVersion"].text();
  }
  co_return written;
}

}  // namespace

Task<json::Document> never_read(Resource resource, ObjectKey key) {
  co_return fail(Code::invalid_argument,
                 "{} '{}' lacks the UID or version that would guard the write; read it first",
                 resource.kind, key.to_string());
}

json::Object patch_between(json::Object& before, json::Object& after, Part part) {
  return json::merge_patch_between(take_part(before, part), take_part(after, part));
}

Task<json::Document> patch_part(const Client& client, const Resource& resource,
                                const ObjectMeta& read, Part part, json::Object patch) {
  if (read.resource_version.empty()) return never_read(resource, read.key());
  auto& member = patch["metadata"];
  auto& guard = member.is_object() ? member.get_object() : member.emplace_object();
  put(guard, "uid", read.uid);
  guard["resourceVersion"] = read.resource_version;
  return client.merge_patch({resource, read.key(), part == Part::status ? "status" : ""},
                            std::move(patch));
}

Task<std::optional<json::Document>> write_difference(Client client, Resource resource,
                                                     const ObjectMeta& read, json::Object before,
                                                     json::Object after, std::optional<Part> part) {
  // Labels and annotations would be costly to copy, and guard nothing.
  ObjectMeta guard{
      .name = read.name, .ns = read.ns, .uid = read.uid, .resource_version = read.resource_version};
  return write_parts(std::move(client), resource, std::move(guard), std::move(before),
                     std::move(after), part);
}

}  // namespace detail
}  // namespace davit::kube
