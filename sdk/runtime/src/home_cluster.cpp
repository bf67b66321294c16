#include <algorithm>

#include <davit/kube/resources.hpp>
#include <davit/runtime/owner_guard.hpp>
#include <davit/runtime/take_over.hpp>

#include "hold_checks.hpp"

namespace davit::runtime {

std::string_view recorded_home(const kube::Resource& resource, const kube::ObjectMeta& metadata) {
  const auto value = kube::value_of(metadata.annotations, home_cluster_annotation);
  return is_id_of(resource, metadata.key(), value) ? value.substr(0, value.rfind('.')) : "";
}

std::string_view home_of(const kube::Resource& resource, const kube::ObjectMeta& metadata,
                         const Conditions& conditions, bool has_status) {
  const auto recorded = recorded_home(resource, metadata);
  if (!recorded.empty()) return recorded;
  // An edit that drops the annotations must not count as a take-over.
  const auto* held = conditions.find(held_condition);
  if (held != nullptr && held->reason == other_cluster_reason) return unknown_home;
  const auto suffix = id_suffix(resource, metadata.key());
  const auto has_id = [&](const auto& annotation) { return annotation.second.contains(suffix); };
  // A restore makes the object anew, so a status that it brings along predates the object.
  const auto is_older = [&](const Condition& condition) {
    return condition.last_transition_time + timestamp_tolerance < metadata.creation_timestamp;
  };
  const auto& all = conditions.all();
  const bool restored = std::ranges::any_of(metadata.annotations, has_id) &&
                        (!has_status || (!all.empty() && std::ranges::all_of(all, is_older)));
  return restored ? unknown_home : "";
}

Task<std::string> read_cluster_uid(kube::Client client) {
  const kube::Target target{.resource = kube::namespace_resource, .key = {.name = "kube-system"}};
  DAVIT_CO_TRY(const auto found, co_await client.get(target));
  auto uid = found.root()["metadata"]["uid"].text();
  if (uid.empty()) co_return fail(Code::bad_reply, "the namespace kube-system has no UID");
  co_return uid;
}

bool has_other_home(const kube::Resource& resource, const kube::ObjectMeta& metadata,
                    const Conditions& conditions, bool has_status, std::string_view cluster_uid) {
  const auto home = home_of(resource, metadata, conditions, has_status);
  return !home.empty() && home != cluster_uid;
}

Task<std::vector<kube::ObjectKey>> take_over(kube::Client client, kube::Resource resource,
                                             std::string ns) {
  DAVIT_CO_TRY(const auto here, co_await read_cluster_uid(client));
  std::vector<kube::ObjectMeta> foreign;
  const auto collect = [&](json::View object) {
    auto metadata = kube::ObjectMeta::from_json(object["metadata"]);
    const auto status = object["status"];
    if (has_other_home(resource, metadata, Conditions::from_json(status["conditions"]),
                       !status.members().empty(), here)) {
      foreign.push_back(std::move(metadata));
    }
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
        here + id_suffix(resource, key);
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
