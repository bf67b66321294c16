#include <algorithm>
#include <functional>
#include <tuple>

#include <davit/cloud/instance_status.hpp>

namespace davit {
namespace {

Result<void> check_complete(const InstanceIdentifier& identifier) {
  if (identifier.id.empty()) return fail(Code::invalid_argument, "its id is empty");
  if (identifier.provider.empty()) return fail(Code::invalid_argument, "its provider is empty");
  if (!identifier.scope || identifier.scope->project.empty()) {
    return fail(Code::invalid_argument, "its scope names no project");
  }
  // Only its provider can read such a one.
  if (!identifier.custom_provider_id.empty()) return ok();
  DAVIT_TRY(const auto reread, InstanceIdentifier::parse(identifier.provider_id()));
  if (reread.id != identifier.id || reread.provider != identifier.provider) {
    return fail(Code::invalid_argument, "its providerID '{}' would name another instance",
                identifier.provider_id());
  }
  return ok();
}

/// `address_of` gives an entry's `InstanceAddress`.
template <class Entry, class Projection>
Result<void> normalize(std::vector<Entry>& addresses, Projection address_of) {
  std::erase_if(addresses,
                [&](const Entry& entry) { return std::invoke(address_of, entry).address.empty(); });
  for (auto& entry : addresses) {
    auto& one = std::invoke(address_of, entry);
    if (one.type == AddressType::internal_ip || one.type == AddressType::external_ip) {
      const auto ip = IpAddress::parse(one.address);
      if (!ip) return fail(Code::invalid_argument, "'{}' is no IP address", one.address);
      one.address = ip->to_string();
    }
  }
  std::ranges::sort(addresses, {}, [&](const Entry& entry) {
    const auto& one = std::invoke(address_of, entry);
    return std::tie(one.type, one.interface_index, one.network, one.network_id, one.address,
                    one.secondary);
  });
  addresses.erase(std::unique(addresses.begin(), addresses.end()), addresses.end());
  return ok();
}

}  // namespace

Result<InstanceStatus> InstanceStatus::make(Fields fields) {
  auto checked = check_complete(fields.identifier);
  if (checked) checked = normalize(fields.addresses, std::identity());
  if (checked) checked = normalize(fields.unlisted_addresses, &UnlistedAddress::address);
  if (!checked) {
    // After a create, another code would say that nothing was made.
    return fail(Code::bad_reply, "status of instance '{}': {}", fields.identifier.id,
                checked.error().message);
  }
  std::ranges::sort(fields.aliases);
  if (fields.native_state.empty()) fields.native_state = to_string(fields.state);
  return InstanceStatus(std::make_shared<const Fields>(std::move(fields)));
}

const Scope& InstanceStatus::scope() const {
  return *fields_->identifier.scope;  // NOLINT(bugprone-unchecked-optional-access): `make` checks
}

}  // namespace davit
