#include <algorithm>

#include <davit/update/rollout.hpp>

#include "connections.hpp"
#include "output.hpp"
#include "subcommands.hpp"

namespace davit::command {
namespace {

struct UpdatesSettings {
  KubeFlags kube;
  OutputFormat output;
  std::string version;
};

std::string age_of(WallTime since, WallTime now) {
  const auto age = std::max(now - since, Duration::zero());
  return format_duration(std::chrono::floor<std::chrono::seconds>(age));
}

std::string describe_cause(const std::optional<update::Cause>& cause, WallTime now) {
  if (!cause) return "";
  return fmt::format("{} for {}: {}", cause->reason, age_of(cause->since, now), cause->message);
}

json::Value cause_to_json(const std::optional<update::Cause>& cause) {
  if (!cause) return nullptr;
  json::Object object;
  object["reason"] = cause->reason;
  object["message"] = cause->message;
  object["since"] = format_timestamp(cause->since);
  return object;
}

json::Object progress_to_json(const update::Progress& progress) {
  json::Object object;
  object["slotsInUse"] = progress.slots_in_use;
  object["maxConcurrent"] = progress.max_concurrent;
  object["failures"] = progress.failures;
  object["maxFailures"] = progress.max_failures;
  object["pinnedVersion"] = progress.pinned_version;
  object["blocked"] = cause_to_json(progress.blocked);
  auto& nodes = object["nodes"].emplace_array();
  for (const auto& node : progress.nodes) {
    auto& row = nodes.emplace_back(nullptr).emplace_object();
    row["node"] = node.node;
    row["phase"] = node.phase;
    row["currentVersion"] = node.current_version;
    row["targetVersion"] = node.target_version;
    row["failures"] = node.failures;
    row["since"] = node.since ? json::Value(format_timestamp(*node.since)) : json::Value();
    row["blocked"] = cause_to_json(node.blocked);
  }
  return object;
}

std::string summary_of(const update::Progress& progress, WallTime now) {
  auto text = fmt::format("Slots in use: {} of {}. Failures: {}", progress.slots_in_use,
                          progress.max_concurrent, progress.failures);
  text += progress.max_failures > 0 ? fmt::format(" of {}.", progress.max_failures) : ".";
  if (!progress.pinned_version.empty()) text += " Pinned to " + progress.pinned_version + ".";
  if (progress.blocked) text += " " + describe_cause(progress.blocked, now) + ".";
  return printable(text);
}

Task<void> show_rollout(Session& session, kube::Client client, OutputFormat output) {
  DAVIT_CO_TRY(const auto progress, co_await update::read_progress(std::move(client)));
  const auto now = session.context.clock->wall_now();
  Table table{{"NODE", "PHASE", "FOR", "CURRENT", "TARGET", "FAILURES", "BLOCKED"}};
  for (const auto& node : progress.nodes) {
    table.push_back({node.node, node.phase, node.since ? age_of(*node.since, now) : "",
                     node.current_version, node.target_version, std::to_string(node.failures),
                     describe_cause(node.blocked, now)});
  }
  if (output.name == "table") session.out << summary_of(progress, now) << "\n\n";
  output.print(session.out, table, progress_to_json(progress));
  if (output.name == "table" && progress.nodes.empty()) {
    session.err << "No Node has opted in, or no manager runs the node-update controller.\n";
  }
  co_return ok();
}

Task<void> run_updates(Session& session, UpdatesSettings settings) {
  DAVIT_CO_TRY(const auto client, settings.kube.connect(session));
  co_return co_await show_rollout(session, client, settings.output);
}

using Steering = std::function<Task<void>(kube::Client)>;

Task<void> steer_rollout(Session& session, KubeFlags kube, Steering steer, std::string outcome) {
  DAVIT_CO_TRY(const auto client, kube.connect(session));
  DAVIT_CO_CHECK(co_await steer(client));
  session.err << "The rollout " << outcome << ".\n";
  co_return ok();
}

}  // namespace

void declare_updates(const Flags& davit) {
  const auto settings = std::make_shared<UpdatesSettings>();
  const auto group =
      davit.subcommand("updates", "Show or steer the rollout of Node updates",
                       [settings](Session& session) { return run_updates(session, *settings); });
  settings->output.declare(group);
  settings->kube.declare(group);
  const auto declare_verb = [&](const std::string& name, const std::string& help, Steering steer,
                                const char* outcome) {
    auto flags = group.subcommand(name, help, [settings, steer, outcome](Session& session) {
      return steer_rollout(session, settings->kube, steer, outcome);
    });
    settings->kube.declare(flags);
    return flags;
  };
  const auto set_pin = [settings](kube::Client client) {
    return update::pin_version(std::move(client), settings->version);
  };
  declare_verb("pause", "Start no update, and call off those before their reboot",
               update::pause_rollout, "is paused");
  declare_verb("resume", "End a pause or a halt", update::resume_rollout, "may go on");
  declare_verb("pin", "Take every Node to one version", set_pin, "is pinned")
      .argument("VERSION", settings->version, "As the updater names it");
  declare_verb("unpin", "Follow the updaters again", set_pin, "is not pinned");
}

}  // namespace davit::command
