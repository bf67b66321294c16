#include "take_over.hpp"

#include <davit/runtime/take_over.hpp>

#include "connections.hpp"

namespace davit::command {
namespace {

struct TakeOverSettings {
  std::vector<kube::Resource> kinds;
  KubeFlags kube;
  std::string ns;
};

Task<void> take_over_objects(Session& session, TakeOverSettings settings) {
  DAVIT_CO_TRY(const auto client, settings.kube.connect(session));
  bool any = false;
  for (const auto& resource : settings.kinds) {
    DAVIT_CO_TRY(const bool installed, co_await client.serves(resource));
    if (!installed) continue;
    DAVIT_CO_TRY(const auto keys, co_await runtime::take_over(client, resource, settings.ns));
    for (const auto& key : keys) {
      session.out << resource.kind << ' ' << key << " taken over"
                  << (client.options().dry_run ? " (dry run)\n" : "\n");
      any = true;
    }
  }
  if (!any) session.err << "No object belongs to another cluster.\n";
  co_return ok();
}

}  // namespace

void declare_take_over_of(const Flags& top, std::vector<kube::Resource> kinds) {
  const auto settings = std::make_shared<TakeOverSettings>();
  settings->kinds = std::move(kinds);
  const auto flags = top.subcommand(
      "take-over", "Let this cluster manage objects that were restored from another's backup",
      [settings](Session& session) { return take_over_objects(session, *settings); });
  flags.text("-n,--namespace", "NAME", settings->ns, "Only this namespace; by default, all");
  flags.boolean("--dry-run", settings->kube.options.dry_run, "List the objects and change nothing");
  settings->kube.declare(flags);
}

}  // namespace davit::command
