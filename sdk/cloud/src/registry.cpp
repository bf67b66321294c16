#include <exception>
#include <ranges>

#include <davit/cloud/registry.hpp>
#include <davit/core/detail/exception.hpp>
#include <davit/core/text.hpp>

namespace davit {
namespace {

template <class Factory>
Result<Cloud> open_with(const Factory& make, const ProviderSettings& settings,
                        const CloudOptions& options) {
  try {
    DAVIT_TRY(auto provider, make(settings));
    if (!provider) return fail(Code::internal, "its factory gave no provider");
    return Cloud(settings.context, std::move(provider), options);
  } catch (...) {
    return fail(detail::error_from(std::current_exception()));
  }
}

}  // namespace

Result<void> Registry::add(ProviderEntry entry) {
  if (entry.name.empty() || !entry.make == !entry.make_blocking) {
    return fail(Code::invalid_argument, "register provider '{}': it needs a name and one factory",
                entry.name);
  }
  if (entries_.contains(entry.name)) {
    return fail(Code::already_exists, "register provider '{}': the name is taken", entry.name);
  }
  auto name = entry.name;
  entries_.emplace(std::move(name), std::move(entry));
  return ok();
}

std::vector<ProviderEntry> Registry::entries() const {
  const auto all = std::views::values(entries_);
  return {all.begin(), all.end()};
}

Result<Cloud> Registry::open(std::string_view name, const ProviderSettings& settings,
                             const CloudOptions& options) const {
  const auto found = entries_.find(name);
  if (found == entries_.end()) {
    return fail(Code::invalid_argument, "unknown cloud provider '{}'; known providers: {}", name,
                entries_.empty() ? "none" : text::list(std::views::keys(entries_)));
  }
  const auto& entry = found->second;
  auto cloud = entry.make ? open_with(entry.make, settings, options)
                          : open_with(entry.make_blocking, settings, options);
  if (!cloud) return fail(cloud.error().within(fmt::format("open provider '{}'", name)));
  return cloud;
}

}  // namespace davit
