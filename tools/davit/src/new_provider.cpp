#include <algorithm>

#include "scaffold.hpp"
#include "subcommands.hpp"

namespace davit::command {
namespace {

struct NewProviderSettings {
  std::string name;
  std::string directory;
  bool rest = false;
  bool blocking = false;
};

Task<void> run_new_provider(Session& session, NewProviderSettings settings) {
  DAVIT_CO_CHECK(check_project_name(settings.name, "a provider"));
  if (std::ranges::count(session.registry.entries(), settings.name, &ProviderEntry::name) > 0) {
    co_return fail(Code::already_exists, "there is a provider '{}' already", settings.name);
  }
  if (settings.rest && settings.blocking) {
    co_return fail(Code::invalid_argument, "give --rest or --blocking, not both");
  }
  std::string_view kind = "provider-plain";
  if (settings.rest) kind = "provider-rest";
  if (settings.blocking) kind = "provider-blocking";
  co_return write_project(
      session, settings.directory.empty() ? settings.name : settings.directory,
      {.templates = {"provider", kind}, .replacements = {{"acme", settings.name}}});
}

}  // namespace

void declare_new_provider(const Flags& davit) {
  const auto settings = std::make_shared<NewProviderSettings>();
  const auto flags = davit.subcommand(
      "new-provider", "Write a provider's project, ready to build and test",
      [settings](Session& session) { return run_new_provider(session, *settings); });
  flags.argument("NAME", settings->name, "The provider's name");
  flags.text("--directory", "PATH", settings->directory, "Where to write it; by default ./NAME");
  flags.boolean("--rest", settings->rest, "For a REST API, with a fake server to test against");
  flags.boolean("--blocking", settings->blocking, "For a blocking SDK, with no coroutines");
}

}  // namespace davit::command
