#include <algorithm>
#include <map>
#include <set>

#include <davit/core/concurrency.hpp>
#include <davit/core/text.hpp>
#include <davit/kube/api.hpp>
#include <davit/machine/names.hpp>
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
      DAVIT_CO_CHECK(end_section("cloud", co_await examine_clouds()));
    }
    std::optional<kube::Client> client;
    DAVIT_CO_CHECK(end_section("kubernetes", co_await examine_kubernetes(client, controllers)));
    if (client) DAVIT_CO_CHECK(end_section("objects", co_await examine_custom_objects(*client)));
    if (clouds_ && client && (running_.init_and_sync || running_.lifecycle)) {
      const auto examined = co_await examine_nodes(*clouds_, *client);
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

  /// Side by side, so that the waits for those that hang do not add up.
  Task<void> examine_clouds() {
    DAVIT_CO_TRY(const auto clouds, settings_->cloud.open_all(*session_));
    std::map<std::string, std::vector<Finding>> found;
    std::vector<Task<void>> examinations;
    for (const auto& one : clouds.all())
      examinations.push_back(examine_cloud(one, found[one.name]));
    DAVIT_CO_CHECK(co_await run_all(std::move(examinations)));
    std::map<std::pair<std::string, Scope>, std::string> by_scope;
    for (const auto& [name, cloud] : clouds.all()) {
      auto& findings = found[name];
      if (const auto scope = scopes_.find(name); scope != scopes_.end()) {
        const auto [first, is_new] =
            by_scope.try_emplace({cloud.provider_name(), scope->second}, name);
        findings.push_back(
            {.subject = "scope", .detail = scope->second.to_string(), .problem = !is_new});
        if (!is_new) findings.back().detail += fmt::format(" is that of '{}' too", first->second);
      }
      for (auto& finding : findings) {
        if (clouds.are_named()) finding.subject = name + ": " + finding.subject;
        findings_.push_back(std::move(finding));
      }
    }
    if (!answering_.empty()) clouds_ = clouds;
    co_return ok();
  }

  Task<void> examine_cloud(const NamedCloud& one, std::vector<Finding>& findings) {
    findings.push_back({.subject = "provider", .detail = one.cloud.provider_name()});
    const auto diagnosed = co_await one.cloud.diagnose();
    DAVIT_CO_CHECK(add_findings_to(findings, diagnosed));
    if (!diagnosed) co_return ok();
    answering_.insert(one.name);
    if (one.name.empty()) co_return ok();
    if (const auto scope = co_await one.cloud.scope()) scopes_.emplace(one.name, *scope);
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

    for (const auto& entry : controllers)
      DAVIT_CO_CHECK(co_await examine_controller(entry, client));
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

  Task<void> examine_controller(const ControllerEntry& entry, const kube::Client& client) {
    bool on = false;
    const auto note = [&](const std::string& name, const Result<std::string>& off) {
      const auto& reason = off ? *off : off.error().message;
      on = on || reason.empty();
      findings_.push_back({.subject = "controller " + name,
                           .detail = reason.empty() ? "on" : "off: " + reason,
                           .problem = !off});
    };
    const Result<std::string> silent = "the cloud does not answer";
    if (!entry.why_off) {
      DAVIT_CO_TRY(const auto missing, co_await client.first_unserved(entry.custom_resources));
      note(entry.name, missing ? fmt::format("{} is not installed", missing->kind) : "");
    } else if (!clouds_) {
      note(entry.name, silent);
    } else {
      for (const auto& one : clouds_->all()) {
        auto off = silent;
        if (answering_.contains(one.name)) off = co_await entry.why_off(client, one.cloud);
        if (!off && off.error().code == Code::cancelled) co_return fail(off.error());
        note(one.qualify(entry.name), off);
      }
    }
    if (on) controllers_on_.push_back(entry);
    co_return ok();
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
    const auto uses_clusters = [](const ControllerEntry& entry) {
      return std::ranges::count(entry.custom_resources, machine::cluster_resource) > 0;
    };
    std::set<kube::ObjectKey> paused;
    if (std::ranges::any_of(controllers_on_, uses_clusters)) {
      DAVIT_CO_TRY(paused, co_await find_paused_clusters(client));
    }
    std::set<std::string_view> seen;
    for (const auto& entry : controllers_on_) {
      if (entry.examine && clouds_) {
        DAVIT_CO_CHECK(add_findings(co_await entry.examine(client, *clouds_)));
      }
      // Its objects have phases in place of conditions.
      if (entry.name == "node-update") {
        DAVIT_CO_CHECK(add_findings(co_await examine_rollout(client)));
        continue;
      }
      for (const auto& resource : entry.custom_resources) {
        if (!seen.insert(resource.plural).second) continue;
        DAVIT_CO_CHECK(add_findings(co_await examine_objects(client, resource, paused)));
      }
    }
    co_return ok();
  }

  Task<void> examine_nodes(const Clouds& clouds, const kube::Client& client) {
    DAVIT_CO_TRY(const auto nodes, co_await kube::Api<kube::Node>(client).list());
    Table table(nodes.size() + 1);
    table[0] = {"NODE", "READY", "INSTANCE", "STATE", "THE MANAGER WOULD"};
    if (clouds.are_named()) table[0].insert(table[0].begin() + 1, "CLOUD");
    json::Array values(nodes.size());
    // All at once, so that the lookups share a batch.
    std::vector<Task<void>> rows;
    rows.reserve(nodes.size());
    for (std::size_t at = 0; at < nodes.size(); ++at) {
      rows.push_back(fill_row(clouds, nodes[at], table[at + 1], values[at]));
    }
    DAVIT_CO_CHECK(co_await run_all(std::move(rows)));
    show_section("nodes", table, std::move(values));
    co_return ok();
  }

  Task<void> fill_row(const Clouds& clouds, const kube::Node& node, std::vector<std::string>& row,
                      json::Value& value) {
    DAVIT_CO_TRY(const auto explained,
                 co_await node::explain(clouds, node, settings_->nodes, running_));
    const auto& instance = explained.instance;
    const auto provider_id =
        instance ? instance->identifier().provider_id() : node.spec.provider_id;
    const auto state = instance ? instance->fields().native_state : "";
    row = {node.metadata.name, node.is_ready() ? "yes" : "no", provider_id, state,
           flagged(explained.action, explained.problem)};
    value = json::Object{{"subject", node.metadata.name}, {"detail", explained.action},
                         {"problem", explained.problem},  {"ready", node.is_ready()},
                         {"providerID", provider_id},     {"nativeState", state}};
    if (!clouds.are_named()) co_return ok();
    row.insert(row.begin() + 1, explained.cloud);
    value.as_object()["cloud"] = explained.cloud;
    co_return ok();
  }

  /// An error is a problem like any other, unless the command was interrupted.
  static Result<void> add_findings_to(std::vector<Finding>& findings,
                                      const Result<std::vector<Finding>>& found) {
    if (found) {
      findings.insert(findings.end(), found->begin(), found->end());
    } else if (found.error().code == Code::cancelled) {
      return fail(found.error());
    } else {
      findings.push_back({.subject = "error", .detail = found.error().message, .problem = true});
    }
    return ok();
  }

  Result<void> add_findings(const Result<std::vector<Finding>>& found) {
    return add_findings_to(findings_, found);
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
  /// Set if any answers.
  std::optional<Clouds> clouds_;
  /// These two are by the cloud's name.
  std::set<std::string> answering_;
  std::map<std::string, Scope> scopes_;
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
