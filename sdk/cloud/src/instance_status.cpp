#include <algorithm>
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
  DAVIT_TRY(const auto reread, InstanceIdentifier::parse(identifier.provider_id()));
  if (reread.id != identifier.id || reread.provider != identifier.provider) {
    return fail(Code::invalid_argument, "its providerID '{}' would name another instance",
                identifier.provider_id());
  }
  return ok();
}

Result<void> normalize(std::vector<InstanceAddress>& addresses) {
  for (auto& one : addresses) {
    if (one.type == AddressType::internal_ip || one.type == AddressType::external_ip) {
      const auto ip = IpAddress::parse(one.address);
      if (!ip) return fail(Code::invalid_argument, "'{}' is no IP address", one.address);
      one.address = ip->to_string();
    }
  }
  std::erase_if(addresses, [](const InstanceAddress& one) { return one.address.empty(); });
  std::ranges::sort(addresses, {}, [](const InstanceAddress& one) {
    return std::tie(one.type, one.interface_index, one.network, one.network_id, one.address,
                    one.secondary);
  });
  addresses.erase(std::unique(addresses.begin(), addresses.end()), addresses.end());
  return ok();
}

}  // namespace

Result<InstanceStatus> InstanceStatus::make(Fields fields) {
  auto checked = check_complete(fields.identifier);
  if (checked) checked = normalize(fields.addresses);
  if (!checked) {
    return fail(
        checked.error().within(fmt::format("status of instance '{}'", fields.identifier.id)));
  }
  std::ranges::sort(fields.aliases);
  if (fields.native_state.empty()) fields.native_state = to_string(fields.state);
  return InstanceStatus(std::make_shared<const Fields>(std::move(fields)));
}

const Scope& InstanceStatus::scope() const {
  return *fields_->identifier.scope;  // NOLINT(bugprone-unchecked-optional-access): `make` checks
}

}  // namespace davit
