#pragma once

#include <chrono>
#include <cstdint>
#include <functional>
#include <memory>
#include <string>
#include <vector>

#include <davit/fake/provider.hpp>
#include <davit/runtime/manager.hpp>
#include <davit/testing/api_server.hpp>
#include <davit/testing/simulation.hpp>

namespace davit::testing {

struct HarnessOptions {
  std::uint64_t seed = 1;
  /// The custom resources that the server has from the start.
  std::vector<kube::Resource> resources;
  /// See `ApiServer::collect_garbage`.
  bool collect_garbage = true;

  // The rest is read for each new manager.

  runtime::ManagerOptions manager;
  kube::ClientOptions client;
  CloudOptions cloud;
  /// As `--dry-run`: see `Context::dry_run`.
  bool dry_run = false;
  /// How far the manager's calendar is ahead of the server's and the cloud's.
  Duration clock_offset{};
  /// Takes the manager's requests in place of `server().transport("manager")`, as a proxy would.
  std::shared_ptr<http::Transport> transport;
};

/// A manager between the in-memory API server and the fake cloud, on virtual time. It starts when
/// the harness first runs. Inject faults through `server()` and `provider()`.
class Harness {
 public:
  /// Adds controllers. It is called again for each new manager.
  using Setup = std::function<void(runtime::Manager&, Cloud)>;

  explicit Harness(Setup setup = nullptr, std::uint64_t seed = 1);
  Harness(Setup setup, HarnessOptions options);
  Harness(const Harness&) = delete;
  Harness& operator=(const Harness&) = delete;
  ~Harness();

  /// A change takes effect after `restart`.
  [[nodiscard]] HarnessOptions& options() { return options_; }
  [[nodiscard]] Simulation& simulation() { return simulation_; }
  [[nodiscard]] ApiServer& server() { return server_; }
  [[nodiscard]] fake::FakeProvider& provider() { return *provider_; }
  /// The same, for a `Cloud` of your own.
  [[nodiscard]] std::shared_ptr<fake::FakeProvider> shared_provider() { return provider_; }
  /// Puts another provider, such as a mock, behind the managers that are made from now on.
  void use_provider(std::shared_ptr<Provider> provider);

  /// These two last until `restart`.
  [[nodiscard]] runtime::Manager& manager();
  [[nodiscard]] Cloud cloud();

  /// Starts the manager, unless it runs. The calls below do so too, but `simulation()` does not.
  void start();
  void run_for(Duration span);
  /// Runs until a second passes with no request, watches aside, and no call of the fake cloud.
  /// Throws std::runtime_error if the controllers are still busy after a simulated hour.
  void run_until_idle();
  /// Runs until `condition` holds, and says whether it did within `limit`.
  [[nodiscard]] bool run_until(const std::function<bool()>& condition,
                               Duration limit = std::chrono::minutes(10));
  /// One reconcile, with the caches up to date, of a reconciler that no controller drives.
  Result<runtime::Requeue> step(runtime::Reconciler& reconciler, kube::ObjectKey key);
  /// Ends the manager as a crash would. A new one starts when the harness next runs.
  void restart();

  /// The Events on the server, by object and then oldest first. Repeats count as one, and
  /// `resource` is left empty.
  [[nodiscard]] std::vector<runtime::Event> events() const;
  /// Those about objects of that name.
  [[nodiscard]] std::vector<runtime::Event> events_about(const std::string& name) const;

 private:
  struct Process;
  Process& process();

  Simulation simulation_;
  HarnessOptions options_;
  ApiServer server_;
  std::shared_ptr<fake::FakeProvider> provider_;
  std::shared_ptr<Provider> provider_in_use_;
  Setup setup_;
  std::unique_ptr<Process> process_;
};

}  // namespace davit::testing
