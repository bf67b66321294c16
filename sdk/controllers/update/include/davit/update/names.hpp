#pragma once

#include <string_view>

#include <davit/kube/object.hpp>

namespace davit::update {

/// One for each Node that opts in, under the Node's name.
inline constexpr kube::Resource shadow_resource{
    .group = "davit.dev", .version = "v1alpha1", .plural = "nodeshadows", .kind = "NodeShadow"};

/// The cluster has one, named `rollout_name`: the policy, and which Nodes hold a slot.
inline constexpr kube::Resource rollout_resource{
    .group = "davit.dev", .version = "v1alpha1", .plural = "noderollouts", .kind = "NodeRollout"};
inline constexpr std::string_view rollout_name = "default";

inline constexpr std::string_view default_opt_in_label = "davit.dev/updater-interface-version";
inline constexpr std::string_view exclusion_label =
    "node.kubernetes.io/exclude-from-external-load-balancers";

/// On a Node whose cordon, or whose `exclusion_label`, an update made and will undo.
inline constexpr std::string_view cordoned_annotation = "davit.dev/update-cordoned";
inline constexpr std::string_view excluded_annotation = "davit.dev/update-excluded";
/// On a Node that stays cordoned after its reboot, because `health` has not passed.
inline constexpr std::string_view unhealthy_annotation = "davit.dev/update-unhealthy";
/// On a NodeRollout that was created paused. The value says why.
inline constexpr std::string_view paused_because_annotation = "davit.dev/paused-because";

/// The CustomResourceDefinitions of these resources.
std::vector<json::Object> crds();

}  // namespace davit::update
