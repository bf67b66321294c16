#include <algorithm>

#include <davit/cloud/capabilities.hpp>
#include <davit/cloud/provider.hpp>
#include <davit/core/detail/text.hpp>

namespace davit {

bool InstanceFilter::passes(const InstanceStatus& instance) const {
  if (owner) {
    const auto& mark = instance.fields().owner;
    const OwnerFilter wanted{.cluster = owner->cluster, .owner = owner->owner};
    if (!mark || !wanted.passes(*mark)) return false;
  }
  if (!name) return true;
  const auto is_wanted = [&wanted = *name](const std::string& known) {
    return detail::equal_ignoring_case(known, wanted);
  };
  return is_wanted(instance.name()) || std::ranges::any_of(instance.fields().aliases, is_wanted);
}

bool OwnerFilter::passes(const OwnerMark& mark) const {
  return (cluster.empty() || cluster == mark.cluster) && (owner.empty() || owner == mark.owner);
}

}  // namespace davit
