#include <algorithm>

#include <davit/core/concurrency.hpp>
#include <davit/kube/api.hpp>
#include <davit/node/detail/explain.hpp>

#include "manager_settings.hpp"
#include "output.hpp"
#include "permissions.hpp"
#include "subcommands.hpp"

namespace davit::command {
namespace {

/// Prints each section as it is examined, and goes on past a problem to find the others.
class Examination {
 public:
  Examination(Session& session, const ManagerSettings& settings)
      : session_(&session), settings_(&settings) {}

  Task<void> run() {
    DAVIT_CO_TRY(const auto controllers,
                 choose_controllers(settings_->controller_table, settings_->controller_lists,
                                    *make_null_logger()));
    const auto is_chosen = [&](std::string_view name) {
      return std::ranges::count(controllers, name, &ControllerEntry::name) > 0;
    };
    running_ = {.init_and_sync = is_chosen("cloud-node"),
                .lifecycle = is_chosen("cloud-node-lifecycle")};
    const auto cloud = settings_->cloud.open(*session_);
    const auto client = settings_->kube.connect(*session_);
    const auto cloud_examined = co_await examine_cloud(cloud);
    print_findings("CLOUD", cloud_examined);
    const auto kubernetes_examined = co_await examine_kubernetes(client, controllers);
    print_findings("KUBERNETES", kubernetes_examined);
    if (cloud_examined && kubernetes_examined && (running_.init_and_sync || running_.lifecycle)) {
      const auto nodes_examined = co_await examine_nodes(*cloud, *client);
      if (!nodes_examined) print_findings("NODES", nodes_examined);
    }
    if (problems_ > 0) {
      co_return fail(Code::failed_precondition, "found {} problem{}", problems_,
                     problems_ == 1 ? "" : "s");
    }
    session_->out << "No problems found.\n";
    co_return ok();
  }

 private:
  Task<void> examine_cloud(const Result<Cloud>& opened) {
    DAVIT_CO_TRY(auto cloud, opened);
    findings_.push_back({.subject = "provider", .detail = cloud.provider_name()});
    DAVIT_CO_TRY(const auto findings, co_await cloud.diagnose());
    findings_.insert(findings_.end(), findings.begin(), findings.end());
    co_return ok();
  }

  Task<void> examine_kubernetes(const Result<kube::Client>& connected,
                                const std::vector<ControllerEntry>& controllers) {
    DAVIT_CO_TRY(const auto client, connected);
    findings_.push_back({.subject = "server", .detail = client.server_url()});
    DAVIT_CO_TRY(auto user, co_await kubernetes_user(client));
    findings_.push_back({.subject = "user", .detail = std::move(user)});

    std::vector<ControllerEntry> running;
    for (const auto& entry : controllers) {
      DAVIT_CO_TRY(const auto missing, co_await missing_resource(client, entry));
      if (!missing) running.push_back(entry);
      findings_.push_back(
          {.subject = "controller " + entry.name,
           .detail = missing ? fmt::format("off: {} is not installed", missing->kind) : "on"});
    }
    const auto election = settings_->leader_election();
    if (election) DAVIT_CO_CHECK(election->validate());
    const auto needed = permissions_for(running, election);
    auto held = needed.size();
    for (const auto& permission : needed) {
      DAVIT_CO_TRY(const bool allowed, co_await is_allowed(client, permission));
      if (allowed) continue;
      --held;
      findings_.push_back({.subject = permission.to_string(),
                           .detail = "not allowed; 'davit manifests rbac' prints the roles",
                           .problem = true});
    }
    findings_.push_back(
        {.subject = "permissions", .detail = fmt::format("{} of {} held", held, needed.size())});
    co_return ok();
  }

  Task<void> examine_nodes(const Cloud& cloud, const kube::Client& client) {
    DAVIT_CO_TRY(const auto nodes, co_await kube::Api<kube::Node>(client).list());
    Table table(nodes.size() + 1);
    table[0] = {"NODE", "READY", "INSTANCE", "STATE", "THE MANAGER WOULD"};
    // All at once, so that the lookups share a batch.
    std::vector<Task<void>> rows;
    rows.reserve(nodes.size());
    for (std::size_t at = 0; at < nodes.size(); ++at) {
      rows.push_back(fill_row(cloud, nodes[at], table[at + 1]));
    }
    DAVIT_CO_CHECK(co_await run_all(std::move(rows)));
    print_table(session_->out, table);
    session_->out << '\n';
    co_return ok();
  }

  Task<void> fill_row(const Cloud& cloud, const kube::Node& node, std::vector<std::string>& row) {
    DAVIT_CO_TRY(const auto explained,
                 co_await node::explain(cloud, node, settings_->nodes, running_));
    const auto& instance = explained.instance;
    row = {node.metadata.name, node.is_ready() ? "yes" : "no",
           instance ? instance->identifier().provider_id() : node.spec.provider_id,
           instance ? instance->fields().native_state : "",
           flagged(explained.action, explained.problem)};
    co_return ok();
  }

  void print_findings(std::string heading, const Result<void>& examined) {
    if (!examined) {
      findings_.push_back(
          {.subject = "error", .detail = examined.error().message, .problem = true});
    }
    Table table{{std::move(heading)}};
    for (const auto& finding : std::exchange(findings_, {})) {
      table.push_back({"  " + finding.subject, flagged(finding.detail, finding.problem)});
    }
    print_table(session_->out, table);
    session_->out << '\n' << std::flush;
  }

  std::string flagged(const std::string& text, bool problem) {
    if (!problem) return text;
    ++problems_;
    return "PROBLEM: " + text;
  }

  Session* session_;
  const ManagerSettings* settings_;
  std::vector<Finding> findings_;
  node::Running running_;
  int problems_ = 0;
};

Task<void> run_doctor(Session& session, std::shared_ptr<const ManagerSettings> settings) {
  Examination examination(session, *settings);
  co_return co_await examination.run();
}

}  // namespace

void declare_doctor(const Flags& davit) {
  const auto settings = std::make_shared<ManagerSettings>();
  settings->declare(
      davit.subcommand("doctor", "Check what the manager, given the same flags, would find and do",
                       [settings](Session& session) { return run_doctor(session, settings); }));
}

}  // namespace davit::command
