#include "node_facts.hpp"

#include <davit/core/detail/text.hpp>

namespace davit::node {
namespace {

Task<Lookup> ask_about(Cloud& cloud, Task<Lookup> (Cloud::*ask)(InstanceIdentifier) const,
                       const kube::Node& node) {
  auto identifier = identifier_of(node);
  if (!identifier) co_return NotMine{identifier.error().message};
  co_return co_await (cloud.*ask)(*std::move(identifier));
}

// Every waiting Node holds a frame of one of the two coroutines below, so they only await.

Result<InstanceStatus> required(const Result<std::optional<InstanceStatus>>& named,
                                const kube::Node& node) {
  if (!named) return fail(named.error());
  if (const auto& instance = *named) return *instance;
  return fail(Code::not_found,
              "the cloud lists no instance named '{}'; if it has another name, start the "
              "kubelet with --provider-id",
              node.metadata.name);
}

Result<InstanceStatus> required(const Result<Lookup>& lookup, const kube::Node& node) {
  if (!lookup) return fail(lookup.error());
  if (const auto* instance = std::get_if<InstanceStatus>(&*lookup)) return *instance;
  if (const auto* foreign = std::get_if<NotMine>(&*lookup)) {
    return fail(Code::not_mine, "{}", foreign->reason);
  }
  return fail(Code::not_found, "the cloud has no instance {}", node.spec.provider_id);
}

Task<InstanceStatus> find_namesake(Cloud& cloud, const kube::Node& node) {
  const auto named = co_await cloud.find_by_name(node.metadata.name);
  co_return required(named, node);
}

Task<InstanceStatus> find_bound_instance(Cloud& cloud, const kube::Node& node) {
  const auto lookup = co_await look_up(cloud, node);
  co_return required(lookup, node);
}

}  // namespace

bool is_managed(const kube::Node& node, const Options& options) {
  const auto& labels = node.metadata.labels;
  const auto ignore = labels.find(ignore_label);
  const bool ignored = ignore != labels.end() && detail::parse_bool(ignore->second).value_or(true);
  return !ignored && options.selector.matches(labels);
}

bool is_initialized(const kube::Node& node) { return !node.has_taint(uninitialized_taint); }

bool is_being_removed(const kube::Node& node) {
  return node.metadata.deletion_timestamp ||
         node.metadata.annotations.contains(removing_annotation) ||
         node.has_taint("ToBeDeletedByClusterAutoscaler") ||
         node.has_taint("karpenter.sh/disrupted");
}

std::optional<Scope> recorded_scope(const kube::Node& node) {
  auto scope = Scope::parse(kube::value_of(node.metadata.annotations, scope_annotation));
  if (!scope) return std::nullopt;
  return *std::move(scope);
}

Result<InstanceIdentifier> identifier_of(const kube::Node& node) {
  if (node.spec.provider_id.empty()) return fail(Code::not_mine, "the Node has no providerID");
  auto identifier = InstanceIdentifier::parse(node.spec.provider_id);
  if (!identifier) return fail(Code::not_mine, "{}", identifier.error().message);
  identifier->scope = recorded_scope(node);
  return identifier;
}

bool same_binding(const kube::Node& one, const kube::Node& other) {
  return one.metadata.uid == other.metadata.uid && one.spec.provider_id == other.spec.provider_id &&
         kube::value_of(one.metadata.annotations, scope_annotation) ==
             kube::value_of(other.metadata.annotations, scope_annotation);
}

Task<Lookup> look_up(Cloud& cloud, const kube::Node& node) {
  return ask_about(cloud, &Cloud::find, node);
}

Task<Lookup> poll_instance(Cloud& cloud, const kube::Node& node) {
  return ask_about(cloud, &Cloud::poll, node);
}

Task<InstanceStatus> find_instance_to_join(Cloud& cloud, const kube::Node& node) {
  if (node.spec.provider_id.empty()) return find_namesake(cloud, node);
  return find_bound_instance(cloud, node);
}

}  // namespace davit::node
