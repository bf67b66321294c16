#include <davit/balancer/orphans.hpp>
#include <davit/cloud/load_balancer.hpp>
#include <davit/cloud/provider_caller.hpp>
#include <davit/kube/api.hpp>
#include <davit/runtime/finalizers.hpp>
#include <davit/runtime/owner_id.hpp>
#include <davit/runtime/take_over.hpp>

#include "marked_parts.hpp"
#include "record.hpp"
#include "service.hpp"

namespace davit::balancer {
namespace {

Task<MarkedParts> list_all_parts(Cloud cloud, std::shared_ptr<bool> found_any) {
  const auto warn = [log = cloud.caller()->context().log](const Error& error) {
    log->warning("load balancers are passed over", {{"error", error.message}});
  };
  const OwnerFilter any;
  auto parts = co_await list_marked_parts(cloud, any, warn);
  *found_any = parts && !parts->empty();
  co_return parts;
}

/// A Service that shares a balancer, or was given an address, names what bears another's mark.
void add_claims_of(const Service& service, Claims& claims) {
  const auto& metadata = service.metadata;
  if (metadata.key() == api_service()) claims.clusters.try_emplace(alias_from(metadata));
  const auto record = read_record(metadata);
  if (!service.is_load_balancer() && !record && !runtime::has_finalizer(metadata, finalizer))
    return;
  const auto claim = [&](const std::string& name) {
    if (!name.empty()) claims.part_names.emplace(name, "Service " + metadata.key().to_string());
  };
  claims.marks.insert({.owner = runtime::derive_owner_id(Service::resource, metadata)});
  claim(service.spec.load_balancer_ip);
  for (const auto& [key, value] : metadata.annotations) claim(value);
  for (const auto& address : wanted_by(service, "").spec.published) claim(address);
  if (!record) return;
  claims.marks.insert(record->mark);
  if (record->is_of(metadata)) claims.hold(record->mark, *record);
  for (const auto& entry : record->parts) claim(entry.id);
}

Task<void> read_service_claims(kube::Client client, bool needed, Claims& claims) {
  if (!needed) co_return ok();
  DAVIT_CO_TRY(const auto services, co_await kube::Api<Service>(client).list());
  for (const auto& service : services) add_claims_of(service, claims);
  // A Service is let go only once that is noted, so one of the two lists has it.
  DAVIT_CO_TRY(const auto abandoned, co_await list_abandoned(client));
  for (const auto& owner_id : abandoned) claims.hold({.owner = owner_id}, {});
  DAVIT_CO_TRY(const auto here, co_await runtime::read_cluster_uid(client));
  claims.clusters.try_emplace(here);
  co_return ok();
}

}  // namespace

OwnerKind owner_kind(const kube::Client& client, const Cloud& cloud) {
  const auto found = std::make_shared<bool>();
  return {.add_claims = [=](Claims& claims) { return read_service_claims(client, *found, claims); },
          .can_have_made =
              [=](const OwnedResource& resource) {
                return *found && resource.kind == ResourceKind::other &&
                       runtime::may_be_id_of(Service::resource, resource.owner.owner);
              },
          .list_parts = [=] { return list_all_parts(cloud, found); },
          .make_driver =
              [=] { return std::make_shared<LoadBalancerDriver>(cloud, LoadBalancerSpec()); }};
}

}  // namespace davit::balancer
