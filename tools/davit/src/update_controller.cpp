#include "update_controller.hpp"

#include <davit/kube/labels.hpp>
#include <davit/update/controllers.hpp>

namespace davit::command {
namespace {

Result<void> set_opt_in_label(update::Options& options, const std::string& text) {
  const auto equals = text.find('=');
  options.label = text.substr(0, equals);
  options.label_value.reset();
  if (equals != std::string::npos) options.label_value = text.substr(equals + 1);
  if (kube::is_valid_label_key(options.label) &&
      kube::is_valid_label_value(options.label_value.value_or(""))) {
    return ok();
  }
  return fail(Code::invalid_argument, "expected a label's key, or key=value");
}

}  // namespace

void declare_update_controller(const Flags& command, std::vector<ControllerEntry>& table) {
  const auto options = std::make_shared<update::Options>();
  options->own_node = Environment::of_process().get("NODE_NAME");

  const auto flags = command.under("Node updates");
  flags.custom("--update-label", "KEY[=VALUE]", "Nodes opt in to updates with this label",
               options->label,
               [options](const std::string& text) { return set_opt_in_label(*options, text); });
  flags.text("--update-own-node", "NAME", options->own_node,
             "This manager's Node, which is updated last; by default $NODE_NAME");

  table.push_back({.name = "node-update",
                   .manifests = "updates",
                   .custom_resources = {update::shadow_resource, update::rollout_resource},
                   .add = [options](runtime::Manager& manager) {
                     update::add_controllers(manager, *options);
                   }});
}

}  // namespace davit::command
