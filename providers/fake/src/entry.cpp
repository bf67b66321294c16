#include <davit/core/file.hpp>
#include <davit/core/text.hpp>

#include "world.hpp"

namespace davit::fake {
namespace {

Result<std::shared_ptr<Provider>> make_from_settings(const ProviderSettings& settings) {
  auto provider = std::make_shared<FakeProvider>(settings.context);
  if (settings.config_file.empty()) return provider;
  DAVIT_TRY(const auto text, read_text_file(settings.config_file));
  for (const auto line : text::split(text, '\n')) {
    const auto name = text::trim(line);
    if (!name.empty() && !name.starts_with('#')) provider->add_instance(std::string(name));
  }
  return provider;
}

}  // namespace

ProviderEntry provider_entry() {
  return {.name = std::string(provider_name),
          .description = "A cloud in memory, which lasts as long as the process",
          .capabilities = capabilities_of<FakeProvider>(),
          .make = make_from_settings};
}

}  // namespace davit::fake
