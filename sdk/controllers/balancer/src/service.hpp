#pragma once

#include <davit/cloud/clouds.hpp>
#include <davit/cloud/load_balancer_spec.hpp>
#include <davit/kube/service.hpp>
#include <davit/runtime/conditions.hpp>

// Converts between a Service and the cloud's types.
namespace davit::balancer {

/// `kube::Service` with its conditions.
struct Service {
  static constexpr kube::Resource resource = kube::Service::resource;

  struct Status : kube::Service::Status {
    DAVIT_STRUCT(Status);
    DAVIT_BASE(kube::Service::Status);
    runtime::Conditions DAVIT_FIELD(conditions);
  };

  DAVIT_STRUCT(Service);
  kube::ObjectMeta DAVIT_FIELD(metadata, "", .omit_empty = false);
  kube::Service::Spec DAVIT_FIELD(spec);
  Status DAVIT_FIELD(status);

  [[nodiscard]] bool is_load_balancer() const { return spec.type == "LoadBalancer"; }
  [[nodiscard]] bool is_published() const { return !status.load_balancer.ingress.empty(); }
};

struct Wanted {
  /// Without members, and without an address or a range that cannot be read.
  LoadBalancerSpec spec;
  /// If not, the spec serves only for a removal.
  Result<void> valid;
};

Wanted wanted_by(const Service& service, const std::string& cluster_name);
/// What its annotation says. Empty if it has none.
std::string cloud_name_of(const Service& service);
/// The cloud in which a new balancer would be made.
Result<const NamedCloud*> cloud_asked_for(const Clouds& clouds, const Service& service);
std::string why_declined(const Clouds& clouds, const Service& service);
kube::Service::Ingress ingress_of(const LoadBalancerStatus& status);

}  // namespace davit::balancer
