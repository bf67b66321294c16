#include <algorithm>

#include <davit/balancer/orphans.hpp>
#include <davit/core/concurrency.hpp>
#include <davit/core/text.hpp>
#include <davit/machine/names.hpp>
#include <davit/machine/orphans.hpp>

#include "connections.hpp"
#include "instance_changes.hpp"
#include "output.hpp"
#include "subcommands.hpp"

namespace davit::command {
namespace {

struct OrphanSettings {
  CloudFlags cloud;
  KubeFlags kube;
  OutputFormat format;
  OrphanOptions options;
  bool remove = false;
  Duration timeout = std::chrono::minutes(5);
};

/// A controller that marks cloud resources adds its owners here. Until then they are spared.
Task<std::vector<OwnerKind>> all_owner_kinds(kube::Client client, Cloud cloud) {
  std::vector kinds{balancer::owner_kind(client, cloud)};
  DAVIT_CO_TRY(const bool has_machines, co_await client.serves(machine::machine_resource));
  if (!has_machines) co_return kinds;
  std::ranges::move(machine::owner_kinds(client, cloud), std::back_inserter(kinds));
  kinds.push_back({.can_have_made = [](const OwnedResource& resource) {
    const auto is_owners = [&](auto& name) { return mark_for_name(name) == resource.owner; };
    return resource.owner.cluster == command_line_cluster &&
           is_named_after_owner(resource, is_owners);
  }});
  co_return kinds;
}

/// The work in one cloud. Its failure holds up no other.
struct CloudSweep {
  const NamedCloud* in = nullptr;
  std::vector<Unowned> unowned;
  Result<void> outcome;

  Task<void> find(kube::Client client, OrphanOptions options) {
    DAVIT_CO_TRY(const auto owners, co_await all_owner_kinds(client, in->cloud));
    auto found = co_await find_unowned(in->cloud, owners, std::move(options));
    if (found) {
      unowned = *std::move(found);
    } else {
      outcome = fail(found.error());
    }
    co_return ok();
  }

  Task<void> remove(Duration patience) {
    if (outcome) outcome = co_await remove_orphans(in->cloud, unowned, patience);
    co_return ok();
  }
};

/// Tells of each that has failed.
Result<void> outcome_of(const std::vector<CloudSweep>& sweeps) {
  std::vector<Error> errors;
  for (const auto& sweep : sweeps) {
    if (!sweep.outcome) errors.push_back(sweep.in->blame(sweep.outcome.error()));
  }
  if (errors.empty()) return ok();
  return fail(errors.front().code, "{}", text::list(errors, &Error::message, errors.size(), "; "));
}

void add_orphan_rows(const Unowned& group, const std::string& cloud, Table& table,
                     json::Array& values) {
  for (const auto& resource : group.resources) {
    const auto kind = group.kind_of(resource);
    const auto created = resource.created ? format_timestamp(*resource.created) : std::string();
    table.push_back({kind, resource.id, resource.name, created, group.mark.owner});
    json::Object value{{"kind", kind}, {"id", resource.id}, {"name", resource.name}};
    if (resource.created) value["created"] = created;
    value["ownerMark"] = mark_to_json(group.mark);
    if (!cloud.empty()) {
      table.back().push_back(cloud);
      value["cloud"] = cloud;
    }
    values.push_back(std::move(value));
  }
}

/// Says whether there are any. An empty list is printed only if every cloud was searched.
bool print_orphans(Session& session, const OutputFormat& format,
                   const std::vector<CloudSweep>& sweeps) {
  Table table{{"KIND", "ID", "NAME", "CREATED", "OWNER"}};
  if (!sweeps.front().in->name.empty()) table.front().emplace_back("CLOUD");
  json::Array values;
  for (const auto& sweep : sweeps) {
    for (const auto& group : sweep.unowned) {
      if (group.is_orphaned()) {
        add_orphan_rows(group, sweep.in->name, table, values);
      } else {
        session.err << "Spared the resources of owner " << group.mark.owner << ": "
                    << printable(group.spared_because) << '\n';
      }
    }
  }
  if (values.empty() && !outcome_of(sweeps)) return false;
  if (values.empty() && format.name == "table") {
    session.err << "No orphans found.\n";
  } else {
    format.print(session.out, table, values);
  }
  return !values.empty();
}

Task<void> sweep_orphans(Session& session, OrphanSettings settings) {
  DAVIT_CO_TRY(const auto clouds, settings.cloud.open_all(session));
  DAVIT_CO_TRY(const auto client, settings.kube.connect(session));
  std::vector<CloudSweep> sweeps;
  for (const auto& one : clouds.all()) sweeps.push_back({.in = &one});
  const auto in_each = [&sweeps](const auto& step) {
    std::vector<Task<void>> tasks;
    std::ranges::transform(sweeps, std::back_inserter(tasks), step);
    return run_all(std::move(tasks));
  };
  DAVIT_CO_CHECK(
      co_await in_each([&](CloudSweep& one) { return one.find(client, settings.options); }));
  if (!print_orphans(session, settings.format, sweeps)) co_return outcome_of(sweeps);
  if (!settings.remove) {
    session.err << "Nothing was deleted; --delete does that.\n";
    co_return outcome_of(sweeps);
  }
  session.out.flush();
  DAVIT_CO_CHECK(co_await in_each([&](CloudSweep& one) { return one.remove(settings.timeout); }));
  DAVIT_CO_CHECK(outcome_of(sweeps));
  session.err << "The orphans are deleted.\n";
  co_return ok();
}

}  // namespace

void declare_orphans(const Flags& davit) {
  const auto settings = std::make_shared<OrphanSettings>();
  const auto flags =
      davit.subcommand("orphans", "List marked cloud resources whose owner is gone",
                       [settings](Session& session) { return sweep_orphans(session, *settings); });
  flags.boolean("--delete", settings->remove, "Delete them too");
  flags.duration("--min-age", settings->options.min_age, "Spare anything younger",
                 Duration::zero());
  flags.texts("--cluster-id", "ID", settings->options.cluster_ids,
              "Also search what a deleted cluster with this id has left");
  flags.duration("--timeout", settings->timeout, "How long --delete waits for the cloud");
  settings->format.declare(flags);
  settings->cloud.declare(flags);
  settings->kube.declare(flags);
}

}  // namespace davit::command
