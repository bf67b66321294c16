#include <davit/command/operator.hpp>

#include "manager_process.hpp"
#include "program.hpp"
#include "take_over.hpp"

namespace davit::command {
namespace {

std::vector<kube::Resource> kinds_of(const Operator& what) {
  std::vector<kube::Resource> kinds;
  kinds.reserve(what.resources.size());
  for (const auto& custom : what.resources) kinds.push_back(custom.resource);
  return kinds;
}

// An empty value is refused: an unset variable in a script must not widen the scope to all.
void declare_scope_flags(const Flags& flags, const Operator& what,
                         runtime::ManagerOptions& options) {
  flags.custom("-n,--namespace", "NAME", "Watch only this namespace", options.ns,
               [&options](const std::string& value) -> Result<void> {
                 if (!kube::is_valid_object_name(value)) {
                   return fail(Code::invalid_argument, "expected the name of one namespace");
                 }
                 options.ns = value;
                 return ok();
               });
  if (what.resources.empty()) return;
  const auto& kind = what.resources.front().resource;
  auto& selector = options.cache_scopes[kind].label_selector;
  flags.custom("-l,--selector", "LABELS", fmt::format("Watch only the {} that match", kind.plural),
               selector, [&selector](const std::string& value) -> Result<void> {
                 if (value.empty())
                   return fail(Code::invalid_argument, "expected a label selector");
                 DAVIT_CHECK(kube::LabelSelector::parse(value));
                 selector = value;
                 return ok();
               });
}

Task<void> run_own_controllers(Session& session, const Operator& what, const ManagerFlags& settings,
                               ControllerEntry entry) {
  if (!what.add_controllers_for_clouds) DAVIT_CO_CHECK(settings.cloud.require_one());
  co_return co_await run_controllers(session, settings, {std::move(entry)});
}

void declare_run(const Flags& top, const Operator& what) {
  ControllerEntry entry{.name = what.name, .custom_resources = kinds_of(what)};
  if (what.add_controllers_for_clouds) {
    entry.add_with_cloud = what.add_controllers_for_clouds;
  } else if (const auto* add = std::get_if<Operator::WithCloud>(&what.add_controllers)) {
    entry.add_with_cloud = [add = *add](runtime::Manager& manager, const Clouds& clouds) {
      if (add) add(manager, clouds.first().cloud);
    };
  } else {
    entry.add = std::get<Operator::WithoutCloud>(what.add_controllers);
  }
  const auto settings = std::make_shared<ManagerFlags>();
  settings->options = what.manager;
  settings->endpoints.port = 0;
  settings->election = {.lease_namespace = what.name, .lease_name = what.name};
  const auto flags =
      top.subcommand("run", "Run the controllers", [settings, entry, &what](Session& session) {
        return run_own_controllers(session, what, *settings, entry);
      });
  for (const auto& own : what.flags) flags.custom(own.name, "VALUE", own.help, "", own.set);
  declare_scope_flags(flags, what, settings->options);
  settings->declare_connections(flags, entry.add == nullptr);
  settings->declare_serving(flags);
}

Task<void> print_definitions(Session& session, const Operator& what) {
  for (const auto& custom : what.resources) session.out << kube::to_yaml(custom.definition);
  co_return ok();
}

}  // namespace

int run_operator(int argc, const char* const* argv, const Operator& what) {
  const auto declare = [&what](const Flags& top) {
    declare_run(top, what);
    std::ignore =
        top.subcommand("crd", "Print the CRDs, for 'kubectl apply -f -'",
                       [&what](Session& session) { return print_definitions(session, what); });
    declare_take_over_of(top, kinds_of(what));
  };
  return run_program(argc, argv, {what.name, what.description, what.providers, declare});
}

}  // namespace davit::command
