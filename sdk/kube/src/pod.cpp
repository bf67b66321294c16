#include <davit/kube/pod.hpp>

#include "json_fields.hpp"

namespace davit::kube {
namespace {

json::Object claim_to_json(const std::string& claim) {
  return {{"name", claim}, {"persistentVolumeClaim", json::Object{{"claimName", claim}}}};
}

}  // namespace

bool Pod::finished() const { return status.phase == "Succeeded" || status.phase == "Failed"; }

Result<Pod> Pod::from_json(json::View view) {
  Pod pod;
  pod.metadata = ObjectMeta::from_json(view["metadata"]);
  if (pod.metadata.name.empty()) return fail(Code::bad_reply, "a Pod has no metadata.name");

  pod.spec.node_name = view["spec"]["nodeName"].text();
  for (const auto& volume : view["spec"]["volumes"].items()) {
    if (const auto claim = volume["persistentVolumeClaim"]["claimName"].as_string()) {
      pod.spec.claims.emplace_back(*claim);
    } else if (volume["ephemeral"].exists()) {
      pod.spec.claims.push_back(fmt::format("{}-{}", pod.metadata.name, volume["name"].text()));
    }
  }
  pod.status.phase = view["status"]["phase"].text();
  return pod;
}

json::Object Pod::to_json() const {
  json::Object spec_json;
  detail::put(spec_json, "nodeName", spec.node_name);
  detail::write_list(spec_json, "volumes", spec.claims, claim_to_json);

  json::Object object{{"metadata", metadata.to_json()}, {"spec", std::move(spec_json)}};
  detail::put(object["status"].emplace_object(), "phase", status.phase);
  return object;
}

}  // namespace davit::kube
