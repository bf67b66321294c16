#include "manager_process.hpp"

#include <algorithm>
#include <array>

#include <unistd.h>

#include <davit/core/concurrency.hpp>
#include <davit/core/version.hpp>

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

/// A manager with its controllers and its clouds.
class ManagerProcess {
 public:
  ManagerProcess(const kube::Client& client, runtime::ManagerOptions options,
                 std::optional<Clouds> clouds, const std::vector<ControllerEntry>& controllers)
      : manager_(client, std::move(options)), clouds_(std::move(clouds)) {
    for (const auto& entry : controllers) {
      const auto set_up = [this, entry, added = std::make_shared<bool>()] {
        if (std::exchange(*added, true)) return;
        if (entry.add) entry.add(manager_);
        if (entry.add_with_cloud && clouds_) entry.add_with_cloud(manager_, *clouds_);
      };
      if (!entry.why_off || !clouds_) {
        manager_.add_when_served(entry.name, entry.custom_resources, set_up);
        continue;
      }
      // The first cloud that has what it needs turns it on, without a wait for the others.
      for (const auto& one : clouds_->all()) {
        manager_.add_when(one.qualify(entry.name),
                          std::bind_front(entry.why_off, client, one.cloud), set_up);
      }
    }
  }

  Task<void> run() {
    std::vector<Job> logins;
    if (clouds_) {
      for (const auto& one : clouds_->all()) {
        logins.push_back(spawn(manager_.context().executor, log_in(one.cloud)));
      }
    }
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
  std::optional<Clouds> clouds_;
};

Result<std::unique_ptr<ManagerProcess>> prepare_manager(
    const Session& session, const ManagerFlags& settings,
    const std::vector<ControllerEntry>& controllers) {
  auto options = settings.options;
  options.leader_election = settings.leader_election();
  if (options.leader_election) {
    DAVIT_CHECK(options.leader_election->validate());
    options.leader_election->identity = lease_identity(*session.context.random);
  }
  std::optional<Clouds> clouds;
  if (std::ranges::any_of(controllers, [](const auto& entry) { return !entry.add; })) {
    DAVIT_TRY(clouds, settings.cloud.open_all(session));
  }
  DAVIT_TRY(const auto client, settings.kube.connect(session));
  return std::make_unique<ManagerProcess>(client, std::move(options), std::move(clouds),
                                          controllers);
}

void declare_election_flags(const Flags& flags, bool& enabled, runtime::LeaderElection& election) {
  flags.boolean("--leader-elect", enabled, "Act only while holding the lease");
  flags.text("--leader-elect-resource-name", "NAME", election.lease_name, "The lease's name");
  flags.text("--leader-elect-resource-namespace", "NAME", election.lease_namespace,
             "The lease's namespace");
  flags.custom("--leader-elect-resource-lock", "leases", "The only kind of lock", "",
               [](const std::string& value) -> Result<void> {
                 if (value == "leases") return ok();
                 return fail(Code::invalid_argument, "expected leases");
               });
  flags.duration("--leader-elect-lease-duration", election.lease_duration,
                 "How long the others wait for a silent leader");
  flags.duration("--leader-elect-renew-deadline", election.renew_deadline,
                 "How long a leader acts without a renewal");
  flags.duration("--leader-elect-retry-period", election.retry_period, "Between renewals");
}

}  // namespace

void ManagerFlags::declare_connections(const Flags& flags, bool with_cloud) {
  flags.text("--cluster-name", "NAME", cluster_name,
             "Part of the load balancers' names; keep the one that upstream had");
  flags.boolean("--dry-run", kube.options.dry_run, "Log what would be done, and change nothing");
  if (with_cloud) cloud.declare(flags);
  kube.declare(flags);
}

void ManagerFlags::declare_serving(const Flags& flags) {
  declare_election_flags(flags.under("Leader election"), leader_elect, election);
  endpoints.declare(flags.under("Health and metrics"));
}

std::optional<runtime::LeaderElection> ManagerFlags::leader_election() const {
  // A dry run watches beside the real manager, and must neither wait for it nor depose it.
  if (!leader_elect || kube.options.dry_run) return std::nullopt;
  return election;
}

Task<void> run_controllers(Session& session, const ManagerFlags& settings,
                           std::vector<ControllerEntry> controllers) {
  const auto metrics = std::make_shared<PrometheusMetrics>();
  session.context.metrics = metrics;
  session.context.dry_run = settings.kube.options.dry_run;
  metrics->set(build_info, {{"version", version}, {"cluster", settings.cluster_name}}, 1);
  DAVIT_CO_TRY(const auto process, prepare_manager(session, settings, controllers));
  DAVIT_CO_TRY(const auto server, settings.endpoints.listen(session, process->client(), metrics,
                                                            [&] { return process->health(); }));
  session.context.log->info(session.context.dry_run ? "starting a dry run" : "starting",
                            {{"version", version},
                             {"cluster", settings.cluster_name},
                             {"endpoints", server ? server->url() : "none"}});

  session.on_interrupt = [&] { process->stop(); };
  auto running = server ? run_first(process->run(), server->run()) : process->run();
  auto outcome = co_await std::move(running);
  session.on_interrupt = nullptr;
  co_return outcome;
}

}  // namespace davit::command
