#include "cloud_search.hpp"
#include "instance_match.hpp"
#include "lifecycle_decision.hpp"
#include "modifiers.hpp"

namespace davit::node {
namespace {

Explanation explain_joining(const Cloud& cloud, const kube::Node& node,
                            const Result<InstanceStatus>& instance, const Options& options) {
  const auto stuck = [](const Error& error) { return "leave uninitialized: " + error.message; };
  if (!instance) return {.action = stuck(instance.error()), .problem = true};
  const auto after = runtime::preview(node, initialization(cloud, *instance, options));
  if (!after) return {.instance = *instance, .action = stuck(after.error()), .problem = true};
  return {.instance = *instance, .action = "initialize"};
}

Explanation explain_present(const kube::Node& node, const InstanceStatus& instance,
                            LifecycleAction action, const Cloud& cloud, const Options& options,
                            Running running) {
  auto after = runtime::preview(
      node, running.init_and_sync ? synchronization(cloud, instance, options) : Writes());
  if (!after) {
    return {
        .instance = instance, .action = "cannot sync: " + after.error().message, .problem = true};
  }
  if (running.lifecycle)
    apply_power_taints(*after, node.is_ready() ? LifecycleAction::mark_running : action, options);
  std::vector<std::string> steps;
  if (after->metadata.annotations != node.metadata.annotations) steps.emplace_back("record scope");
  if (after->metadata.labels != node.metadata.labels) steps.emplace_back("update labels");
  if (after->status.addresses != node.status.addresses) steps.emplace_back("update addresses");
  if (after->spec.taints != node.spec.taints) {
    steps.emplace_back(after->spec.taints.size() > node.spec.taints.size() ? "taint as shut down"
                                                                           : "remove taint");
  }
  return {.instance = instance, .action = steps.empty() ? "nothing" : text::join(steps, ", ")};
}

Explanation explain_joined(const kube::Node& node, const Result<Lookup>& lookup, const Cloud& cloud,
                           const Options& options, Running running) {
  const bool has_scope = recorded_scope(node.metadata).has_value();
  const auto action = decide(node, lookup, options.deletion.enabled && running.lifecycle, false);
  const auto problem = [](std::string text) {
    return Explanation{.action = std::move(text), .problem = true};
  };
  switch (action) {
    case LifecycleAction::mark_stopped:
    case LifecycleAction::mark_running:
    case LifecycleAction::mark_not_stopped:
      return explain_present(node, std::get<InstanceStatus>(*lookup), action, cloud, options,
                             running);
    case LifecycleAction::report_not_mine:
      // A Node with a scope was once seen by Davit, so the credentials may be the wrong ones.
      return {.action = "leave alone: " + std::get<NotMine>(*lookup).reason, .problem = has_scope};
    case LifecycleAction::report_lookup_failure:
      return problem("leave alone: " + lookup.error().message);
    case LifecycleAction::report_missing_scope:
      return problem("keep: its instance is absent, but it records no scope");
    case LifecycleAction::report_deletion_off:
      return problem("keep: its instance is absent, but deletion is off");
    case LifecycleAction::await_grace:
    case LifecycleAction::delete_node:
      if (node.is_ready()) return problem("keep: its instance is absent, but it is Ready");
      return problem(fmt::format("delete after {} at the earliest, if its instance stays absent",
                                 format_duration(options.deletion.grace)));
  }
  std::unreachable();
}

Task<Explanation> look_at_joined(const Clouds& clouds, const kube::Node& node,
                                 const Options& options, Running running) {
  const auto found = co_await cloud_of(clouds, node);
  if (!found) {
    Result<Lookup> lookup = fail(found.error());
    if (found.error().code == Code::not_mine) lookup = NotMine{found.error().message};
    co_return explain_joined(node, lookup, clouds.first().cloud, options, running);
  }
  const auto& serving = **found;
  const auto lookup = co_await look_up(serving.cloud, node);
  auto explanation = explain_joined(node, lookup, serving.cloud, options, running);
  if (!node.spec.provider_id.empty()) explanation.cloud = serving.name;
  co_return explanation;
}

Task<Explanation> look_at_joining(const Clouds& clouds, const kube::Node& node,
                                  const Options& options) {
  const auto match = co_await search_clouds(clouds, node, [&node](const NamedCloud& one) {
    return find_loose_match(one.cloud, node, {});
  });
  const auto found = match ? co_await cloud_of(clouds, *match) : fail(match.error());
  if (!found) co_return explain_joining(clouds.first().cloud, node, fail(found.error()), options);
  auto explanation = explain_joining((*found)->cloud, node, match, options);
  explanation.cloud = (*found)->name;
  co_return explanation;
}

}  // namespace

Task<Explanation> explain(Clouds clouds, kube::Node node, Options options, Running running) {
  if (!is_managed(node, options)) {
    co_return Explanation{.action = "leave alone: excluded by its labels"};
  }
  if (is_initialized(node)) co_return co_await look_at_joined(clouds, node, options, running);
  if (!running.init_and_sync) co_return Explanation{.action = "leave to another manager"};
  co_return co_await look_at_joining(clouds, node, options);
}

}  // namespace davit::node
