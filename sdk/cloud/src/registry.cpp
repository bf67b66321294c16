#include <exception>

#include <davit/cloud/clouds.hpp>
#include <davit/cloud/registry.hpp>
#include <davit/core/detail/exception.hpp>

namespace davit {
namespace {

template <class Factory>
Result<Cloud> open_with(const Factory& make, ProviderSettings settings,
                        const CloudOptions& options) {
  settings.context = context_for_cloud(settings.context, settings.cloud_name);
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
  std::vector<ProviderEntry> all;
  all.reserve(entries_.size());
  for (const auto& [name, entry] : entries_) all.push_back(entry);
  return all;
}

Result<Cloud> Registry::open(std::string_view name, const ProviderSettings& settings,
                             const CloudOptions& options) const {
  const auto found = entries_.find(name);
  if (found == entries_.end()) {
    std::string known;
    for (const auto& [other, entry] : entries_) known += (known.empty() ? "" : ", ") + other;
    return fail(Code::invalid_argument, "unknown cloud provider '{}'; known providers: {}", name,
                known.empty() ? "none" : known);
  }
  const auto& entry = found->second;
  auto cloud = entry.make ? open_with(entry.make, settings, options)
                          : open_with(entry.make_blocking, settings, options);
  if (!cloud) return fail(cloud.error().within(fmt::format("open provider '{}'", name)));
  return cloud;
}

}  // namespace davit
