#include "home_cluster.hpp"

#include <algorithm>

#include <davit/runtime/detail/owner_id.hpp>
#include <davit/runtime/owner_guard.hpp>
#include <davit/runtime/take_over.hpp>

namespace davit::runtime {

std::string home_value(const kube::Resource& resource, const kube::ObjectKey& key,
                       std::string_view cluster_uid) {
  return std::string(cluster_uid) + detail::id_suffix(resource, key);
}

std::string_view recorded_home(const kube::Resource& resource, const kube::ObjectMeta& metadata) {
  const auto value = kube::value_of(metadata.annotations, home_cluster_annotation);
  return is_id_of(resource, metadata.key(), value) ? value.substr(0, value.rfind('.')) : "";
}

bool has_id_in_annotations(const kube::Resource& resource, const kube::ObjectMeta& metadata) {
  const auto suffix = detail::id_suffix(resource, metadata.key());
  return std::ranges::any_of(metadata.annotations,
                             [&](const auto& entry) { return entry.second.contains(suffix); });
}

bool is_held_for_other_cluster(const Conditions& conditions) {
  const auto* held = conditions.find(held_condition);
  return held != nullptr && held->reason == other_cluster_reason;
}

Task<std::string> read_cluster_uid(kube::Client client) {
  constexpr kube::Resource namespaces{.version = "v1", .plural = "namespaces", .kind = "Namespace"};
  DAVIT_CO_TRY(const auto found,
               co_await client.get({.resource = namespaces, .key = {.name = "kube-system"}}));
  auto uid = found.root()["metadata"]["uid"].text();
  if (uid.empty()) co_return fail(Code::bad_reply, "the namespace kube-system has no UID");
  co_return uid;
}

bool has_other_home(const kube::Resource& resource, const kube::ObjectMeta& metadata,
                    std::string_view cluster_uid) {
  const auto home = recorded_home(resource, metadata);
  return !home.empty() && home != cluster_uid;
}

Task<std::vector<kube::ObjectKey>> take_over(kube::Client client, kube::Resource resource,
                                             std::string ns) {
  DAVIT_CO_TRY(const auto here, co_await read_cluster_uid(client));
  std::vector<kube::ObjectMeta> foreign;
  const auto collect = [&](json::View object) {
    auto metadata = kube::ObjectMeta::from_json(object["metadata"]);
    const auto home = recorded_home(resource, metadata);
    const auto conditions = Conditions::from_json(object["status"]["conditions"]);
    const bool held = is_held_for_other_cluster(conditions) ||
                      (!object["status"].exists() && has_id_in_annotations(resource, metadata));
    if (home.empty() ? held : home != here) foreign.push_back(std::move(metadata));
    return ok();
  };
  DAVIT_CO_CHECK(co_await client.list(resource, {.ns = std::move(ns)}, collect));

  std::vector<kube::ObjectKey> taken;
  for (const auto& metadata : foreign) {
    const auto key = metadata.key();
    json::Object patch;
    auto& changed = patch["metadata"].emplace_object();
    changed["uid"] = metadata.uid;
    changed["annotations"].emplace_object()[home_cluster_annotation] =
        home_value(resource, key, here);
    const auto written = co_await client.merge_patch({.resource = resource, .key = key}, patch);
    if (!written && written.error().code == Code::not_found) continue;
    if (!written) co_return fail(written.error());
    if (recorded_home(resource, kube::ObjectMeta::from_json(written->root()["metadata"])) != here) {
      co_return fail(Code::failed_precondition,
                     "admission control dropped the annotation {} of {} {}",
                     home_cluster_annotation, resource.kind, key.to_string());
    }
    taken.push_back(key);
  }
  co_return taken;
}

}  // namespace davit::runtime
