#include <algorithm>

#include <davit/balancer/orphans.hpp>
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

void print_orphans(Session& session, const OutputFormat& format,
                   const std::vector<Unowned>& unowned) {
  Table table{{"KIND", "ID", "NAME", "CREATED", "OWNER"}};
  json::Array values;
  for (const auto& group : unowned) {
    if (!group.is_orphaned()) {
      session.err << "Spared the resources of owner " << group.mark.owner << ": "
                  << printable(group.spared_because) << '\n';
      continue;
    }
    for (const auto& resource : group.resources) {
      const auto kind = group.kind_of(resource);
      const auto created = resource.created ? format_timestamp(*resource.created) : std::string();
      table.push_back({kind, resource.id, resource.name, created, group.mark.owner});
      json::Object value{{"kind", kind}, {"id", resource.id}, {"name", resource.name}};
      if (resource.created) value["created"] = created;
      value["ownerMark"] = mark_to_json(group.mark);
      values.push_back(std::move(value));
    }
  }
  if (values.empty() && format.name == "table") {
    session.err << "No orphans found.\n";
    return;
  }
  format.print(session.out, table, values);
}

Task<void> sweep_orphans(Session& session, OrphanSettings settings) {
  DAVIT_CO_TRY(const auto cloud, settings.cloud.open(session));
  DAVIT_CO_TRY(const auto client, settings.kube.connect(session));
  DAVIT_CO_TRY(const auto owners, co_await all_owner_kinds(client, cloud));
  DAVIT_CO_TRY(const auto unowned, co_await find_unowned(cloud, owners, settings.options));
  print_orphans(session, settings.format, unowned);
  if (std::ranges::none_of(unowned, &Unowned::is_orphaned)) co_return ok();
  if (!settings.remove) {
    session.err << "Nothing was deleted; --delete does that.\n";
    co_return ok();
  }
  session.out.flush();
  DAVIT_CO_CHECK(co_await remove_orphans(cloud, unowned, settings.timeout));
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
