#include "node_controllers.hpp"

#include <davit/core/text.hpp>

namespace davit::command {
namespace {

Result<void> set_deletion_limit(node::DeletionPolicy& policy, const std::string& text) {
  constexpr std::size_t whole = 100;
  const auto pieces = text::split(text, ',');
  policy.limit_count = 0;
  policy.limit_percent = 0;
  bool valid = !pieces.empty();
  for (const auto piece : pieces) {
    const bool percent = piece.ends_with('%');
    const auto number = parse_count(piece.substr(0, piece.size() - (percent ? 1 : 0)));
    valid = valid && number && (!percent || *number <= whole);
    (percent ? policy.limit_percent : policy.limit_count) = number.value_or(0);
  }
  if (valid) return ok();
  return fail(Code::invalid_argument, "expected a count, a percentage or both, such as 3,10%");
}

void declare_deletion_flags(const Flags& flags, node::DeletionPolicy& policy) {
  flags.custom("--node-deletion", "on|off", "Delete a Node whose instance is gone", "on",
               [&policy](const std::string& value) -> Result<void> {
                 const auto enabled = value == "on" || value == "off" ? std::optional(value == "on")
                                                                      : text::parse_bool(value);
                 if (!enabled) return fail(Code::invalid_argument, "expected on or off");
                 policy.enabled = *enabled;
                 return ok();
               });
  flags.duration("--node-deletion-grace", policy.grace, "How long an absence must last",
                 Duration::zero());
  flags.custom("--node-deletion-limit", "N,N%",
               "How many Nodes may be absent at once: the larger of the two",
               fmt::format("{},{}%", policy.limit_count, policy.limit_percent),
               [&policy](const std::string& value) { return set_deletion_limit(policy, value); });
  flags.duration("--node-deletion-hold", policy.hold,
                 "How long an absence must last past that limit", Duration::zero());
}

}  // namespace

void declare_node_controllers(const Flags& command, node::Options& options,
                              std::vector<ControllerEntry>& table) {
  const auto flags = command.under("Nodes");
  flags.custom("--node-selector", "SELECTOR",
               "Leave alone the Nodes that do not match (repeatable)", "",
               [&options, all = std::string()](const std::string& value) mutable -> Result<void> {
                 all += all.empty() || value.empty() ? value : "," + value;
                 DAVIT_TRY(options.selector, kube::LabelSelector::parse(all));
                 return ok();
               });
  flags.duration("--node-monitor-period", options.monitor_period,
                 "Between lookups of the Nodes that are not Ready");
  flags.duration("--node-status-update-frequency", options.sync_period,
                 "Between syncs of addresses and labels");
  flags.count("--concurrent-node-syncs", options.max_concurrent_writes, "Nodes written at once");
  flags.boolean("--node-out-of-service-taint", options.out_of_service_taint,
                "Also give a stopped instance's Node the out-of-service taint");
  declare_deletion_flags(flags, options.deletion);

  table.push_back({.name = "cloud-node",
                   .manifests = "nodes",
                   .add_with_cloud = [&options](runtime::Manager& manager, const Clouds& clouds) {
                     node::add_init_controller(manager, clouds, options);
                     node::add_sync_controller(manager, clouds, options);
                   }});
  table.push_back({.name = "cloud-node-lifecycle",
                   .manifests = "nodes",
                   .add_with_cloud = [&options](runtime::Manager& manager, const Clouds& clouds) {
                     node::add_lifecycle_controller(manager, clouds, options);
                   }});
}

}  // namespace davit::command
