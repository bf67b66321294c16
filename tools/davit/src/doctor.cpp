#include <algorithm>
#include <set>

#include <davit/core/concurrency.hpp>
#include <davit/core/text.hpp>
#include <davit/kube/api.hpp>
#include <davit/node/controllers.hpp>

#include "cluster_findings.hpp"
#include "manager_settings.hpp"
#include "output.hpp"
#include "permissions.hpp"
#include "subcommands.hpp"

namespace davit::command {
namespace {

struct DoctorSettings : ManagerSettings {
  OutputFormat output;
};

/// Goes on past a problem to find the others. Tables are printed as each section is examined.
class Examination {
 public:
  Examination(Session& session, const DoctorSettings& settings)
      : session_(&session), settings_(&settings) {}

  Task<void> run() {
    DAVIT_CO_TRY(const auto controllers, settings_->chosen_controllers(*make_null_logger()));
    const auto is_chosen = [&](std::string_view name) {
      return std::ranges::count(controllers, name, &ControllerEntry::name) > 0;
    };
    running_ = {.init_and_sync = is_chosen("cloud-node"),
                .lifecycle = is_chosen("cloud-node-lifecycle")};
    if (std::ranges::any_of(controllers, [](const auto& entry) { return !entry.add; })) {
      DAVIT_CO_CHECK(end_section("cloud", co_await examine_cloud()));
    }
    std::optional<kube::Client> client;
    DAVIT_CO_CHECK(end_section("kubernetes", co_await examine_kubernetes(client, controllers)));
    if (client) DAVIT_CO_CHECK(end_section("objects", co_await examine_custom_objects(*client)));
    if (cloud_ && client && (running_.init_and_sync || running_.lifecycle)) {
      const auto examined = co_await examine_nodes(*cloud_, *client);
      if (!examined) DAVIT_CO_CHECK(end_section("nodes", examined));
    }
    report_["problems"] = problems_;
    if (!prints_tables()) settings_->output.print(session_->out, {}, report_);
    if (problems_ > 0) {
      co_return fail(Code::failed_precondition, "found {} problem{}", problems_,
                     problems_ == 1 ? "" : "s");
    }
    if (prints_tables()) session_->out << "No problems found.\n";
    co_return ok();
  }

 private:
  [[nodiscard]] bool prints_tables() const { return settings_->output.name == "table"; }

  Task<void> examine_cloud() {
    DAVIT_CO_TRY(auto cloud, settings_->cloud.open(*session_));
    findings_.push_back({.subject = "provider", .detail = cloud.provider_name()});
    DAVIT_CO_TRY(const auto findings, co_await cloud.diagnose());
    findings_.insert(findings_.end(), findings.begin(), findings.end());
    cloud_ = cloud;
    co_return ok();
  }

  /// Sets `working` if the API server answers.
  Task<void> examine_kubernetes(std::optional<kube::Client>& working,
                                const std::vector<ControllerEntry>& controllers) {
    DAVIT_CO_TRY(const auto client, settings_->kube.connect(*session_));
    findings_.push_back({.subject = "server", .detail = client.server_url()});
    DAVIT_CO_TRY(auto user, co_await kubernetes_user(client));
    if (settings_->kube.as_user.empty() && !user.starts_with("system:serviceaccount:")) {
      user += "; for the manager's rights, add --as=system:serviceaccount:kube-system:davit";
    }
    findings_.push_back({.subject = "user", .detail = std::move(user)});

    for (const auto& entry : controllers) {
      const auto off = co_await why_off(entry, client);
      if (!off && (!entry.why_off || off.error().code == Code::cancelled)) DAVIT_CO_CHECK(off);
      const auto& reason = off ? *off : off.error().message;
      if (reason.empty()) controllers_on_.push_back(entry);
      findings_.push_back({.subject = "controller " + entry.name,
                           .detail = reason.empty() ? "on" : "off: " + reason,
                           .problem = !off});
    }
    working = client;
    const auto election = settings_->leader_election();
    if (election) DAVIT_CO_CHECK(election->validate());
    DAVIT_CO_CHECK(co_await examine_permissions(client));
    const auto lease = co_await examine_lease(client, settings_->election);
    if (lease) findings_.push_back(*lease);
    // A manager that takes no lease need not be able to read it.
    if (!lease && election) co_return fail(lease.error());
    co_return ok();
  }

  Task<std::string> why_off(const ControllerEntry& entry, const kube::Client& client) const {
    if (entry.why_off && !cloud_) co_return "the cloud does not answer";
    if (entry.why_off && cloud_) co_return co_await entry.why_off(client, *cloud_);
    DAVIT_CO_TRY(const auto missing, co_await client.first_unserved(entry.custom_resources));
    co_return missing ? fmt::format("{} is not installed", missing->kind) : "";
  }

  Task<void> examine_permissions(const kube::Client& client) {
    const auto needed = permissions_for(controllers_on_, settings_->leader_election(),
                                        settings_->endpoints.needs_review_rights());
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

  Task<void> examine_custom_objects(const kube::Client& client) {
    std::set<std::string_view> seen;
    for (const auto& entry : controllers_on_) {
      if (entry.examine && cloud_) {
        DAVIT_CO_CHECK(add_findings(co_await entry.examine(client, *cloud_)));
      }
      // Its objects have phases in place of conditions.
      if (entry.name == "node-update") {
        DAVIT_CO_CHECK(add_findings(co_await examine_rollout(client)));
        continue;
      }
      for (const auto& resource : entry.custom_resources) {
        if (!seen.insert(resource.plural).second) continue;
        DAVIT_CO_CHECK(add_findings(co_await examine_objects(client, resource)));
      }
    }
    co_return ok();
  }

  Task<void> examine_nodes(const Cloud& cloud, const kube::Client& client) {
    DAVIT_CO_TRY(const auto nodes, co_await kube::Api<kube::Node>(client).list());
    Table table(nodes.size() + 1);
    table[0] = {"NODE", "READY", "INSTANCE", "STATE", "THE MANAGER WOULD"};
    json::Array values(nodes.size());
    // All at once, so that the lookups share a batch.
    std::vector<Task<void>> rows;
    rows.reserve(nodes.size());
    for (std::size_t at = 0; at < nodes.size(); ++at) {
      rows.push_back(fill_row(cloud, nodes[at], table[at + 1], values[at]));
    }
    DAVIT_CO_CHECK(co_await run_all(std::move(rows)));
    show_section("nodes", table, std::move(values));
    co_return ok();
  }

  Task<void> fill_row(const Cloud& cloud, const kube::Node& node, std::vector<std::string>& row,
                      json::Value& value) {
    DAVIT_CO_TRY(const auto explained,
                 co_await node::explain(cloud, node, settings_->nodes, running_));
    const auto& instance = explained.instance;
    const auto provider_id =
        instance ? instance->identifier().provider_id() : node.spec.provider_id;
    const auto state = instance ? instance->fields().native_state : "";
    row = {node.metadata.name, node.is_ready() ? "yes" : "no", provider_id, state,
           flagged(explained.action, explained.problem)};
    value = json::Object{{"subject", node.metadata.name}, {"detail", explained.action},
                         {"problem", explained.problem},  {"ready", node.is_ready()},
                         {"providerID", provider_id},     {"nativeState", state}};
    co_return ok();
  }

  /// An error is a problem like any other, unless the command was interrupted.
  Result<void> add_findings(const Result<std::vector<Finding>>& found) {
    if (found) {
      findings_.insert(findings_.end(), found->begin(), found->end());
    } else if (found.error().code == Code::cancelled) {
      return fail(found.error());
    } else {
      findings_.push_back({.subject = "error", .detail = found.error().message, .problem = true});
    }
    return ok();
  }

  Result<void> end_section(std::string_view name, const Result<void>& examined) {
    if (!examined) DAVIT_CHECK(add_findings(fail(examined.error())));
    Table table{{text::to_upper(name)}};
    json::Array values;
    for (const auto& [subject, detail, problem] : std::exchange(findings_, {})) {
      table.push_back({"  " + subject, flagged(detail, problem)});
      values.push_back(
          json::Object{{"subject", subject}, {"detail", detail}, {"problem", problem}});
    }
    if (!values.empty()) show_section(name, table, std::move(values));
    return ok();
  }

  void show_section(std::string_view name, const Table& table, json::Array values) {
    report_[name] = std::move(values);
    if (!prints_tables()) return;
    print_table(session_->out, table);
    session_->out << '\n' << std::flush;
  }

  std::string flagged(const std::string& text, bool problem) {
    if (!problem) return text;
    ++problems_;
    return "PROBLEM: " + text;
  }

  Session* session_;
  const DoctorSettings* settings_;
  /// Set if it answers.
  std::optional<Cloud> cloud_;
  /// Of the section in progress.
  std::vector<Finding> findings_;
  json::Object report_{{"problems", 0},
                       {"cloud", json::Array()},
                       {"kubernetes", json::Array()},
                       {"objects", json::Array()},
                       {"nodes", json::Array()}};
  std::vector<ControllerEntry> controllers_on_;
  node::Running running_;
  int problems_ = 0;
};

Task<void> run_doctor(Session& session, std::shared_ptr<const DoctorSettings> settings) {
  Examination examination(session, *settings);
  co_return co_await examination.run();
}

}  // namespace

void declare_doctor(const Flags& davit) {
  const auto settings = std::make_shared<DoctorSettings>();
  const auto flags =
      davit.subcommand("doctor", "Check what the manager, given the same flags, would find and do",
                       [settings](Session& session) { return run_doctor(session, settings); });
  settings->output.declare(flags);
  flags.text("--as", "USER", settings->kube.as_user,
             "Check this account, such as system:serviceaccount:kube-system:davit");
  flags.texts("--as-group", "GROUP", settings->kube.as_groups, "A group of that account");
  settings->declare(flags);
}

}  // namespace davit::command
