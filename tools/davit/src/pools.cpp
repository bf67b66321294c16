#include <map>

#include <davit/kube/ownership.hpp>
#include <davit/machine/names.hpp>
#include <davit/pool/names.hpp>
#include <davit/runtime/conditions.hpp>

#include "connections.hpp"
#include "output.hpp"
#include "subcommands.hpp"

namespace davit::command {
namespace {

struct PoolsSettings {
  KubeFlags kube;
  OutputFormat output;
  std::string ns;
};

runtime::Condition readiness_of(json::View object) {
  const auto conditions = runtime::Conditions::from_json(object["status"]["conditions"]);
  const auto* ready = conditions.find("Ready");
  return ready != nullptr ? *ready : runtime::Condition{.message = "It has no status yet"};
}

/// Takes deployments, then sets, then Machines.
class PoolReport {
 public:
  void add(const kube::Resource& kind, json::View object) {
    const auto metadata = kube::ObjectMeta::from_json(object["metadata"]);
    const auto* owner = kube::controller_of(metadata);
    const auto pool = owner != nullptr ? places_.find(owner->uid) : places_.end();
    if (kind == machine::machine_resource) {
      if (pool != places_.end()) add_machine(metadata, object, pool->second);
    } else if (pool != places_.end()) {
      places_[metadata.uid] = pool->second;
    } else {
      places_[metadata.uid] = values_.size();
      add_pool(kind, metadata, object);
    }
  }

  void print(Session& session, const OutputFormat& output) const {
    output.print(session.out, pools_, values_);
    if (output.name != "table") return;
    if (values_.empty()) session.err << "There is no MachineDeployment or MachineSet.\n";
    if (machines_.size() > 1) print_table(session.out << '\n', machines_);
  }

 private:
  void add_pool(const kube::Resource& kind, const kube::ObjectMeta& metadata, json::View object) {
    json::Object value{{"kind", kind.kind}, {"namespace", metadata.ns}, {"name", metadata.name}};
    std::vector row{metadata.key().to_string()};
    const auto add_count = [&](std::string_view name, json::View count) {
      value[name] = count.as_int().value_or(0);
      row.push_back(std::to_string(count.as_int().value_or(0)));
    };
    add_count("desiredReplicas", object["spec"]["replicas"]);
    for (const auto* name : {"replicas", "updatedReplicas", "availableReplicas"}) {
      add_count(name, object["status"][name]);
    }
    add_state(object, value, row);
    value["unsettledMachines"] = json::Array();
    values_.push_back(std::move(value));
    pools_.push_back(std::move(row));
  }

  void add_machine(const kube::ObjectMeta& metadata, json::View object, std::size_t pool) {
    if (readiness_of(object).status == true && !metadata.deletion_timestamp) return;
    const auto phase = object["status"]["phase"].text();
    json::Object value{{"name", metadata.name}, {"phase", phase}};
    std::vector row{metadata.name, pools_.at(pool + 1).front(), phase};
    add_state(object, value, row);
    values_.at(pool).at("unsettledMachines").as_array().push_back(std::move(value));
    machines_.push_back(std::move(row));
  }

  static void add_state(json::View object, json::Object& value, std::vector<std::string>& row) {
    const auto ready = readiness_of(object);
    value["reason"] = ready.reason;
    value["message"] = ready.message;
    row.insert(row.end(), {ready.reason, ready.message});
  }

  /// In `values_`, by the UID of a pool or of one of its sets.
  std::map<std::string, std::size_t> places_;
  json::Array values_;
  Table pools_{{"POOL", "DESIRED", "CURRENT", "UPDATED", "AVAILABLE", "STATE", "MESSAGE"}};
  Table machines_{{"MACHINE", "POOL", "PHASE", "STATE", "MESSAGE"}};
};

Task<void> run_pools(Session& session, PoolsSettings settings) {
  DAVIT_CO_TRY(const auto client, settings.kube.connect(session));
  const std::vector kinds{pool::deployment_resource, pool::set_resource, machine::machine_resource};
  DAVIT_CO_TRY(const auto missing, co_await client.first_unserved(kinds));
  if (missing) {
    co_return fail(Code::unsupported, "{} is not installed; apply 'davit manifests'",
                   missing->kind);
  }
  PoolReport report;
  for (const auto& kind : kinds) {
    const auto add = [&](json::View object) {
      report.add(kind, object);
      return ok();
    };
    DAVIT_CO_CHECK(co_await client.list(kind, {.ns = settings.ns}, add));
  }
  report.print(session, settings.output);
  co_return ok();
}

}  // namespace

void declare_pools(const Flags& davit) {
  const auto settings = std::make_shared<PoolsSettings>();
  const auto flags =
      davit.subcommand("pools", "Show each pool of Machines, and the progress of its roll",
                       [settings](Session& session) { return run_pools(session, *settings); });
  flags.text("-n,--namespace", "NAME", settings->ns, "Only this namespace; by default, all");
  settings->output.declare(flags);
  settings->kube.declare(flags);
}

}  // namespace davit::command
