#include "provider_calls.hpp"

#include <davit/cloud/capabilities.hpp>
#include <davit/core/text.hpp>

#include "targets.hpp"

namespace davit::fuzz {
namespace {

OwnerMark own_mark() { return {.cluster = "c", .owner = "o"}; }

void check_status(const InstanceStatus& status) {
  const auto reread = InstanceIdentifier::parse(status.identifier().provider_id());
  require(reread && reread->id == status.identifier().id, "a providerID names its instance");
  require(InstanceNetworkStatus::of(status, {}).has_value(), "any status has a network status");
}

bool check_statuses(const Result<std::vector<InstanceStatus>>& statuses) {
  if (!statuses) return false;
  for (const auto& status : *statuses) check_status(status);
  return true;
}

bool call_find(Conversation& talk, Provider& provider, const CloudUnderTest& cloud) {
  const auto lookup = talk.run(provider.find({.id = cloud.instance_id}));
  if (!lookup) return false;
  require(!std::holds_alternative<Absent>(*lookup) || cloud.told_of_absence(*talk.server()),
          "a bad reply is never an absence");
  if (const auto* status = std::get_if<InstanceStatus>(&*lookup)) {
    check_status(*status);
    require(text::equal_ignoring_case(status->identifier().id, cloud.instance_id),
            "a lookup gives the instance that it asked for");
  }
  return true;
}

bool call_create(Conversation& talk, Provider& provider, const CloudUnderTest& cloud) {
  const auto creation = talk.run(provider.create(cloud.spec, own_mark()));
  if (!creation) {
    require(
        may_have_taken_effect(creation.error().code) || !cloud.accepted_creation(*talk.server()),
        "an accepted creation never fails as if it had made nothing");
    return false;
  }
  if (const auto* status = std::get_if<InstanceStatus>(&*creation)) {
    check_status(*status);
  }
  return true;
}

bool call_clean_up(Conversation& talk, OwnedResources& owned) {
  const OwnerFilter filter{.cluster = own_mark().cluster, .owner = own_mark().owner};
  const auto resources = talk.run(owned.list_owned(filter));
  if (!resources) return false;
  bool removed = true;
  for (const auto& resource : *resources) {
    require(resource.owner == own_mark(), "only what bears the mark is listed");
    removed = talk.run(owned.remove_owned(resource)) && removed;
  }
  return removed;
}

}  // namespace

bool call_provider(Conversation& talk, Provider& provider, const CloudUnderTest& cloud) {
  const auto operation = talk.server()->operation();
  const InstanceIdentifier id{.id = cloud.instance_id};
  if (operation == "list") return check_statuses(talk.run(provider.list({})));
  if (operation == "create") return call_create(talk, provider, cloud);
  if (operation == "destroy") return talk.run(provider.destroy(id)).has_value();
  if (operation == "clean") return call_clean_up(talk, dynamic_cast<OwnedResources&>(provider));
  if (operation == "stop") {
    return talk.run(dynamic_cast<PowerControl&>(provider).stop(id)).has_value();
  }
  if (operation == "batch") {
    auto& batches = dynamic_cast<BatchLookup&>(provider);
    const auto cost = talk.run(batches.batch_cost(100));
    require(cost.value_or(0) >= 0, "no cost is negative");
    return check_statuses(talk.run(batches.find_many({.ids = {id.id}, .names = {"web"}})));
  }
  if (operation == "attach") {
    auto& addresses = dynamic_cast<FloatingIps&>(provider);
    return talk.run(addresses.attach_floating_ip(id, {}, own_mark())).has_value();
  }
  if (operation == "diagnose") {
    const auto findings = talk.run(dynamic_cast<Diagnostics&>(provider).diagnose());
    if (!findings) return false;
    for (const auto& finding : *findings) talk.require_no_credential(finding.detail);
    return true;
  }
  return call_find(talk, provider, cloud);
}

}  // namespace davit::fuzz
