#include <algorithm>
#include <array>

#include <unistd.h>

#include <davit/core/concurrency.hpp>
#include <davit/core/version.hpp>

#include "manager_settings.hpp"
#include "subcommands.hpp"

namespace davit::command {
namespace {

constexpr Metric build_info{"davit_build_info", "1, with the version and the cluster's name."};

std::string lease_identity(Random& random) {
  std::array<char, 256> host{};
  ::gethostname(host.data(), host.size() - 1);
  return fmt::format("{}_{}", host.data(), random.uuid());
}

/// So that the first lookups need not wait for a login. If it fails, they try again and report it.
Task<void> log_in(Cloud cloud) {
  DAVIT_CO_CHECK(co_await cloud.scope());
  co_return ok();
}

/// One run of `davit manager`, from the choice of controllers to the stop.
class ManagerProcess {
 public:
  ManagerProcess(const kube::Client& client, runtime::ManagerOptions options,
                 std::optional<Cloud> cloud, const std::vector<ControllerEntry>& controllers)
      : manager_(client, std::move(options)), cloud_(std::move(cloud)) {
    for (const auto& entry : controllers) {
      manager_.add_when_served(entry.name, entry.custom_resources, [this, entry] {
        if (entry.add) entry.add(manager_);
        if (entry.add_with_cloud && cloud_) entry.add_with_cloud(manager_, *cloud_);
      });
    }
  }

  Task<void> run() {
    Job logging_in;
    if (cloud_) logging_in = spawn(manager_.context().executor, log_in(*cloud_));
    co_return co_await manager_.run();
  }

  [[nodiscard]] const kube::Client& client() const { return manager_.client(); }

  void stop() {
    manager_.context().log->info("stopping");
    manager_.stop();
  }

  [[nodiscard]] Result<void> health() const { return manager_.health(); }

 private:
  runtime::Manager manager_;
  std::optional<Cloud> cloud_;
};

Result<std::unique_ptr<ManagerProcess>> prepare_manager(const Session& session,
                                                        const ManagerSettings& settings) {
  DAVIT_TRY(auto controllers, choose_controllers(settings.controller_table,
                                                 settings.controller_lists, *session.context.log));
  runtime::ManagerOptions options{.leader_election = settings.leader_election()};
  if (options.leader_election) {
    DAVIT_CHECK(options.leader_election->validate());
    options.leader_election->identity = lease_identity(*session.context.random);
  }
  std::optional<Cloud> cloud;
  if (std::ranges::any_of(controllers, [](const auto& entry) { return !entry.add; })) {
    DAVIT_TRY(cloud, settings.cloud.open(session));
  }
  DAVIT_TRY(const auto client, settings.kube.connect(session));
  return std::make_unique<ManagerProcess>(client, std::move(options), std::move(cloud),
                                          controllers);
}

Task<void> run_manager(Session& session, std::shared_ptr<const ManagerSettings> settings) {
  const auto metrics = std::make_shared<PrometheusMetrics>();
  session.context.metrics = metrics;
  session.context.dry_run = settings->kube.options.dry_run;
  metrics->set(build_info, {{"version", version}, {"cluster", settings->cluster_name}}, 1);
  DAVIT_CO_TRY(const auto process, prepare_manager(session, *settings));
  DAVIT_CO_TRY(const auto server, settings->endpoints.listen(session, process->client(), metrics,
                                                             [&] { return process->health(); }));
  session.context.log->info(session.context.dry_run ? "starting a dry run" : "starting",
                            {{"version", version},
                             {"cluster", settings->cluster_name},
                             {"endpoints", server ? server->url() : "none"}});

  session.on_interrupt = [&] { process->stop(); };
  auto running = server ? run_first(process->run(), server->run()) : process->run();
  auto outcome = co_await std::move(running);
  session.on_interrupt = nullptr;
  co_return outcome;
}

}  // namespace

void declare_manager(const Flags& davit) {
  const auto settings = std::make_shared<ManagerSettings>();
  settings->declare(
      davit.subcommand("manager", "Run the controllers",
                       [settings](Session& session) { return run_manager(session, settings); }));
}

}  // namespace davit::command
