#include "plugin_loader.hpp"

#include <cstring>
#include <exception>
#include <map>

#include <dlfcn.h>
#include <link.h>

#include <davit/cloud/plugin.hpp>
#include <davit/core/detail/exception.hpp>
#include <davit/core/file.hpp>
#include <davit/core/text.hpp>

namespace davit::command {
namespace {

using BuildSettings = std::map<std::string_view, std::string_view>;

BuildSettings settings_in(std::string_view fingerprint) {
  BuildSettings settings;
  for (const auto word : text::split(fingerprint, ' ')) {
    const auto name = word.substr(0, word.find('='));
    const auto value = word.substr(std::min(name.size() + 1, word.size()));
    if (value != name) settings[name] = value;
  }
  return settings;
}

/// The loader would crash on a library that was cut short.
Result<void> check_whole_library(std::string_view bytes) {
  ElfW(Ehdr) header{};
  if (bytes.size() < sizeof header || !bytes.starts_with(ELFMAG)) {
    return fail(Code::invalid_argument, "it is not a shared library");
  }
  std::memcpy(&header, bytes.data(), sizeof header);
  const std::size_t section_table = std::size_t{header.e_shnum} * header.e_shentsize;
  if (header.e_shoff > bytes.size() || section_table > bytes.size() - header.e_shoff) {
    return fail(Code::invalid_argument, "it is cut short, or built for another machine");
  }
  return ok();
}

Result<void> check_fingerprint(std::string_view bytes) {
  constexpr std::string_view tag = DAVIT_DETAIL_FINGERPRINT_TAG;
  const auto at = bytes.find(DAVIT_DETAIL_FINGERPRINT_TAG "release=");
  if (at == std::string_view::npos) {
    return fail(Code::invalid_argument,
                "it is no Davit plugin: it lacks the symbol davit_plugin_fingerprint, which "
                "DAVIT_PLUGIN defines");
  }
  const auto rest = bytes.substr(at + tag.size());
  const auto theirs = settings_in(rest.substr(0, rest.find('\0')));
  const auto ours = settings_in(DAVIT_DETAIL_FINGERPRINT);
  if (theirs == ours) return ok();

  auto either = ours;
  either.insert(theirs.begin(), theirs.end());
  std::vector<std::string> differences;
  for (const auto& entry : either) {
    const auto name = entry.first;
    const auto value_in = [name](const BuildSettings& settings) {
      return settings.contains(name) ? settings.at(name) : "unset";
    };
    if (value_in(theirs) == value_in(ours)) continue;
    differences.push_back(
        fmt::format("{} is {} there and {} here", name, value_in(theirs), value_in(ours)));
  }
  return fail(Code::failed_precondition,
              "its build fingerprint differs from this program's ({}); rebuild it against this "
              "release, with the same compiler and settings",
              text::join(differences, ", "));
}

}  // namespace

Result<ProviderEntry> load_plugin(const std::filesystem::path& file) {
  constexpr std::size_t largest_plugin = std::size_t{1} << 30U;
  DAVIT_TRY(const auto bytes, read_file(file, largest_plugin));
  DAVIT_CHECK(check_whole_library(bytes));
  DAVIT_CHECK(check_fingerprint(bytes));

  // A bare name would be looked for in the system's directories instead.
  void* library = ::dlopen(std::filesystem::absolute(file).c_str(), RTLD_NOW | RTLD_LOCAL);
  if (library == nullptr) return fail(Code::invalid_argument, "{}", ::dlerror());
  const auto describe =
      reinterpret_cast<void (*)(ProviderEntry*)>(::dlsym(library, "davit_plugin_entry"));
  if (describe == nullptr) {
    return fail(Code::invalid_argument, "it lacks the symbol davit_plugin_entry");
  }
  try {
    ProviderEntry entry;
    describe(&entry);
    return entry;
  } catch (...) {
    return fail(detail::error_from(std::current_exception()));
  }
}

}  // namespace davit::command
