#include <algorithm>
#include <filesystem>
#include <fstream>

#include <davit/core/text.hpp>

#include "embedded.hpp"
#include "subcommands.hpp"

namespace davit::command {
namespace {

/// What the template calls its provider.
constexpr std::string_view template_name = "acme";
constexpr std::string_view template_compiler = "clang++-19";

/// The usual name of the compiler that built this program.
std::string own_compiler() {
#ifdef __clang__
  return fmt::format("clang++-{}", __clang_major__);
#else
  return fmt::format("g++-{}", __GNUC__);
#endif
}

struct NewProviderSettings {
  std::string name;
  std::string directory;
};

/// It becomes the scheme of providerIDs, and a part of CMake's target names.
bool is_provider_name(std::string_view name) {
  return !name.empty() && text::is_lower(name[0]) &&
         std::ranges::all_of(name, text::is_dns_character);
}

Result<void> write_project(const std::filesystem::path& directory, std::string_view name) {
  std::error_code error;
  std::filesystem::create_directories(directory, error);
  const bool empty = !error && std::filesystem::is_empty(directory, error);
  if (error) return fail(Code::invalid_argument, "{}: {}", directory.string(), error.message());
  if (!empty) {
    return fail(Code::already_exists, "{} is not empty, so nothing was written",
                directory.string());
  }
  for (const auto& file : embedded_provider_template()) {
    const auto path = directory / file.path;
    const auto text = text::replace_all(file.text, template_compiler, own_compiler());
    std::ofstream out(path);
    if (out << text::replace_all(text, template_name, name) << std::flush) continue;
    return fail(Code::internal, "{} could not be written", path.string());
  }
  return ok();
}

Task<void> run_new_provider(Session& session, NewProviderSettings settings) {
  if (!is_provider_name(settings.name)) {
    co_return fail(Code::invalid_argument,
                   "'{}' cannot name a provider: start with a small letter, and go on with those, "
                   "digits or '-'",
                   settings.name);
  }
  if (std::ranges::count(session.registry.entries(), settings.name, &ProviderEntry::name) > 0) {
    co_return fail(Code::already_exists, "there is a provider '{}' already", settings.name);
  }
  const auto directory = settings.directory.empty() ? settings.name : settings.directory;
  DAVIT_CO_CHECK(write_project(directory, settings.name));
  session.out << "Wrote " << directory << ". Its README.md says how to build, test and load it.\n";
  co_return ok();
}

}  // namespace

void declare_new_provider(const Flags& davit) {
  const auto settings = std::make_shared<NewProviderSettings>();
  const auto flags = davit.subcommand(
      "new-provider", "Write a provider's project, ready to build and test",
      [settings](Session& session) { return run_new_provider(session, *settings); });
  flags.argument("NAME", settings->name, "The provider's name");
  flags.text("--directory", "PATH", settings->directory, "Where to write it; by default ./NAME");
}

}  // namespace davit::command
