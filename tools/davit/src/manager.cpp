#include "manager_settings.hpp"
#include "subcommands.hpp"

namespace davit::command {
namespace {

Task<void> run_manager(Session& session, std::shared_ptr<const ManagerSettings> settings) {
  DAVIT_CO_TRY(auto controllers, settings->chosen_controllers(*session.context.log));
  co_return co_await run_controllers(session, *settings, std::move(controllers));
}

}  // namespace

void declare_manager(const Flags& davit) {
  const auto settings = std::make_shared<ManagerSettings>();
  settings->declare(
      davit.subcommand("manager", "Run the controllers",
                       [settings](Session& session) { return run_manager(session, settings); }));
}

}  // namespace davit::command
