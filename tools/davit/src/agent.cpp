#include <davit/core/concurrency.hpp>
#include <davit/core/sync.hpp>
#include <davit/update/agent.hpp>

#include "connections.hpp"
#include "endpoints.hpp"
#include "subcommands.hpp"

namespace davit::command {
namespace {

struct AgentSettings {
  KubeFlags kube;
  EndpointFlags endpoints{.port = 0};
  update::AgentOptions agent;
  update::Program program;

  void declare(const Flags& flags) {
    flags.text("--node-name", "NAME", agent.node_name, "This Node; by default $NODE_NAME");
    flags.text("--updater", "PROGRAM", program.path, "Run as check, stage, reboot and health");
    flags.texts("--updater-arg", "WORD", program.arguments, "Passed before that verb");
    flags.duration("--check-period", agent.check_period, "Between checks for a new version");
    flags.duration("--poll-period", agent.poll_period,
                   "Between runs while a reboot or good health is awaited");
    flags.duration("--stage-timeout", agent.stage_timeout, "For a run of stage");
    flags.duration("--updater-timeout", agent.call_timeout, "For any other run");
    flags.boolean("--dry-run", kube.options.dry_run, "Run only check, and change nothing");
    kube.declare(flags);
    endpoints.declare(flags.under("Health and metrics"));
  }
};

Task<void> run_agent(Session& session, AgentSettings settings) {
  auto& node_name = settings.agent.node_name;
  if (node_name.empty()) node_name = session.environment.get("NODE_NAME");
  if (node_name.empty()) co_return fail(Code::invalid_argument, "--node-name is needed");
  if (settings.program.path.empty()) co_return fail(Code::invalid_argument, "--updater is needed");
  settings.program.environment = session.environment;

  const auto metrics = std::make_shared<PrometheusMetrics>();
  session.context.metrics = metrics;
  session.context.dry_run = settings.kube.options.dry_run;
  DAVIT_CO_TRY(const auto client, settings.kube.connect(session));
  const update::Agent agent(client, update::make_program_updater(session.context, settings.program),
                            settings.agent);
  DAVIT_CO_TRY(const auto server,
               settings.endpoints.listen(session, client, metrics, [&] { return agent.health(); }));
  session.context.log->info("starting", {{"node", node_name}, {"updater", settings.program.path}});

  const Signal interrupted;
  session.on_interrupt = [interrupted] { interrupted.notify_all(); };
  auto running = server ? run_first(agent.run(), server->run()) : agent.run();
  co_return co_await run_first(interrupted.wait(), std::move(running));
}

}  // namespace

void declare_agent(const Flags& davit) {
  const auto settings = std::make_shared<AgentSettings>();
  settings->declare(
      davit.subcommand("agent", "Update this Node when its shadow says so",
                       [settings](Session& session) { return run_agent(session, *settings); }));
}

}  // namespace davit::command
