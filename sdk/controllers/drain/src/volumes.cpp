#include <set>

#include "pods.hpp"

namespace davit::drain {
namespace {

constexpr kube::Resource claims{.version = "v1",
                                .plural = "persistentvolumeclaims",
                                .kind = "PersistentVolumeClaim",
                                .namespaced = true};
constexpr kube::Resource persistent_volumes{
    .version = "v1", .plural = "persistentvolumes", .kind = "PersistentVolume"};

using Names = std::set<std::string>;

/// A volume has one name in a VolumeAttachment, and another in a Node's status.
Task<void> erase_claimed(kube::Client client, kube::ObjectKey key, Names& names) {
  DAVIT_CO_TRY(const auto claim, co_await get_if_present(client, {claims, std::move(key)}));
  const auto name = claim.root()["spec"]["volumeName"].text();
  if (name.empty()) co_return ok();
  names.erase(name);

  DAVIT_CO_TRY(const auto volume, co_await get_if_present(client, {persistent_volumes, {name}}));
  const auto csi = volume.root()["spec"]["csi"];
  names.erase(
      fmt::format("kubernetes.io/csi/{}^{}", csi["driver"].text(), csi["volumeHandle"].text()));
  co_return ok();
}

Task<Names> attached_to(kube::Client client, kube::Node node) {
  Names names(node.status.volumes_attached.begin(), node.status.volumes_attached.end());
  // A volume leaves the Node's status when its detach begins, and its attachment when that ends.
  const std::function<Result<void>(json::View)> note = [&](json::View attachment) {
    const auto spec = attachment["spec"];
    if (spec["nodeName"].text() == node.metadata.name) {
      const auto volume = spec["source"]["persistentVolumeName"].text();
      names.insert(volume.empty() ? attachment["metadata"]["name"].text() : volume);
    }
    return ok();
  };
  DAVIT_CO_CHECK(co_await client.list(kube::volume_attachment_resource, {}, note));
  co_return names;
}

}  // namespace

Task<std::vector<std::string>> volumes_to_detach(kube::Client client, kube::Node node) {
  if (node.metadata.name.empty()) {
    co_return fail(Code::invalid_argument, "list attached volumes: the Node has no name");
  }
  if (is_unreachable(node)) co_return std::vector<std::string>();
  DAVIT_CO_TRY(auto names, co_await attached_to(client, node));
  if (names.empty()) co_return std::vector<std::string>();

  DAVIT_CO_TRY(const auto residents, co_await residents_of(client, node));
  for (const auto& [pod, treatment] : residents) {
    if (treatment != Treatment::leave) continue;
    for (const auto& claim : pod.spec.claims) {
      DAVIT_CO_CHECK(co_await erase_claimed(client, {claim, pod.metadata.ns}, names));
    }
  }
  co_return std::vector<std::string>(names.begin(), names.end());
}

}  // namespace davit::drain
