#include <stdexcept>

#include <davit/testing/instance_builder.hpp>

namespace davit::testing {

Scope default_scope() { return {.region = "region-1", .project = "project-1"}; }

InstanceBuilder::InstanceBuilder(std::string id)
    : fields_{.identifier = {.provider = "mock", .id = id, .scope = default_scope()},
              .name = std::move(id),
              .state = InstanceState::running,
              .machine_type = "small",
              .zone = "zone-a"} {}

InstanceBuilder& InstanceBuilder::named(std::string name) {
  fields_.name = std::move(name);
  return *this;
}

InstanceBuilder& InstanceBuilder::of_provider(std::string provider) {
  fields_.identifier.provider = std::move(provider);
  return *this;
}

InstanceBuilder& InstanceBuilder::in_scope(Scope scope) {
  fields_.identifier.scope = std::move(scope);
  return *this;
}

InstanceBuilder& InstanceBuilder::in_zone(std::string zone) {
  fields_.zone = std::move(zone);
  return *this;
}

InstanceBuilder& InstanceBuilder::of_type(std::string machine_type) {
  fields_.machine_type = std::move(machine_type);
  return *this;
}

InstanceBuilder& InstanceBuilder::state(InstanceState state) {
  fields_.state = state;
  return *this;
}

InstanceBuilder& InstanceBuilder::internal_ip(std::string address, std::string network) {
  fields_.addresses.push_back({.address = std::move(address), .network = std::move(network)});
  return *this;
}

InstanceBuilder& InstanceBuilder::external_ip(std::string address) {
  fields_.addresses.push_back({.type = AddressType::external_ip, .address = std::move(address)});
  return *this;
}

InstanceBuilder& InstanceBuilder::label(const std::string& key, std::string value) {
  fields_.labels[key] = std::move(value);
  return *this;
}

InstanceBuilder& InstanceBuilder::owned_by(OwnerMark mark) {
  fields_.owner = std::move(mark);
  return *this;
}

InstanceStatus InstanceBuilder::build() const {
  const auto status = InstanceStatus::make(fields_);
  if (!status) throw std::invalid_argument(status.error().message);
  return *status;
}

}  // namespace davit::testing
