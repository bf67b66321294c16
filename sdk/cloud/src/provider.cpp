#include <algorithm>
#include <functional>

#include <davit/cloud/capabilities.hpp>
#include <davit/cloud/provider.hpp>
#include <davit/cloud/removal_checks.hpp>
#include <davit/core/text.hpp>

namespace davit {

std::string_view short_name_of(std::string_view name) { return name.substr(0, name.find('.')); }

bool InstanceFilter::passes(const InstanceStatus& instance) const {
  if (owner) {
    const auto& mark = instance.fields().owner;
    const OwnerFilter wanted{.cluster = owner->cluster, .owner = owner->owner};
    if (!mark || !wanted.passes(*mark)) return false;
  }
  const auto has_name = [&](const std::string& wanted, auto part_of) {
    const auto is_wanted = [&](const std::string& known) {
      return text::equal_ignoring_case(part_of(known), wanted);
    };
    return is_wanted(instance.name()) || std::ranges::any_of(instance.fields().aliases, is_wanted);
  };
  return (!name || has_name(*name, std::identity())) &&
         (!short_name || has_name(*short_name, short_name_of));
}

bool OwnerFilter::passes(const OwnerMark& mark) const {
  return (cluster.empty() || cluster == mark.cluster) && (owner.empty() || owner == mark.owner);
}

Task<void> ConfirmingOwnedResources::remove_owned(OwnedResource resource) {
  DAVIT_CO_CHECK(co_await remove_if_found(std::move(resource)));
  co_return ok();
}

}  // namespace davit
