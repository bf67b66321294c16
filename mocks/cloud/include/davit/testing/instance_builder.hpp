#pragma once

#include <string>

#include <davit/cloud/instance_status.hpp>

namespace davit::testing {

/// "region-1/project-1", where the mock and the fake provider start.
Scope default_scope();

/// `InstanceBuilder("vm-7").named("web").internal_ip("10.0.0.7").build()`. Unless told otherwise,
/// the instance is `MockProvider`'s, is named as its id, and is a running "small" in "zone-a".
class InstanceBuilder {
 public:
  explicit InstanceBuilder(std::string id);

  InstanceBuilder& named(std::string name);
  InstanceBuilder& of_provider(std::string provider);
  InstanceBuilder& in_scope(Scope scope);
  InstanceBuilder& in_zone(std::string zone);
  InstanceBuilder& of_type(std::string machine_type);
  InstanceBuilder& state(InstanceState state);
  InstanceBuilder& internal_ip(std::string address, std::string network = "private");
  InstanceBuilder& external_ip(std::string address);
  InstanceBuilder& label(const std::string& key, std::string value);
  InstanceBuilder& owned_by(OwnerMark mark);

  [[nodiscard]] const InstanceStatus::Fields& fields() const { return fields_; }
  /// Throws std::invalid_argument for what no cloud could report, such as a malformed address.
  [[nodiscard]] InstanceStatus build() const;

 private:
  InstanceStatus::Fields fields_;
};

}  // namespace davit::testing
