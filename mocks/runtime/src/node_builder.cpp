#include <davit/node/names.hpp>
#include <davit/testing/node_builder.hpp>

namespace davit::testing {

NodeBuilder::NodeBuilder(std::string name) : node_{.metadata = {.name = std::move(name)}} {}

NodeBuilder& NodeBuilder::uninitialized() { return taint(node::uninitialized_taint); }

NodeBuilder& NodeBuilder::bound_to(const InstanceStatus& instance) {
  annotation(node::scope_annotation, instance.scope().to_string());
  return provider_id(instance.identifier().provider_id());
}

NodeBuilder& NodeBuilder::provider_id(std::string provider_id) {
  node_.spec.provider_id = std::move(provider_id);
  return *this;
}

NodeBuilder& NodeBuilder::ready() {
  node_.status.readiness = kube::Readiness::ready;
  return *this;
}

NodeBuilder& NodeBuilder::label(std::string_view key, std::string value) {
  node_.metadata.labels[std::string(key)] = std::move(value);
  return *this;
}

NodeBuilder& NodeBuilder::annotation(std::string_view key, std::string value) {
  node_.metadata.annotations[std::string(key)] = std::move(value);
  return *this;
}

NodeBuilder& NodeBuilder::taint(std::string_view key, std::string effect) {
  node_.spec.taints.push_back({.key = std::string(key), .effect = std::move(effect)});
  return *this;
}

NodeBuilder& NodeBuilder::address(std::string type, std::string address) {
  node_.status.addresses.push_back({.type = std::move(type), .address = std::move(address)});
  return *this;
}

}  // namespace davit::testing
