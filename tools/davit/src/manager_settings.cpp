#include "manager_settings.hpp"

#include "machine_controllers.hpp"
#include "node_controllers.hpp"
#include "service_controllers.hpp"
#include "update_controller.hpp"
#include "upstream_flags.hpp"

namespace davit::command {

void ManagerSettings::declare(const Flags& flags) {
  flags.texts("--controllers", "LIST", controller_lists,
              "Which to run: '*' (the default), 'name' and '-name', with commas between");
  declare_connections(flags);
  declare_node_controllers(flags, nodes, controller_table);
  declare_machine_controllers(flags, machines, controller_table);
  declare_update_controller(flags, controller_table);
  declare_service_controllers(flags, controller_table);
  declare_serving(flags);
  declare_ignored_upstream_flags(flags);
}

}  // namespace davit::command
