#include "service_reconciler.hpp"

#include <davit/balancer/controllers.hpp>
#include <davit/runtime/owner_id.hpp>

#include "marked_parts.hpp"

namespace davit::balancer {
namespace {

bool may_be_ours(const Service* service) {
  return service != nullptr &&
         (service->is_load_balancer() || runtime::has_finalizer(service->metadata, finalizer) ||
          service->metadata.annotations.contains(record_annotation));
}

/// Whether only what this controller writes differs. Such a change must not cut a back-off short.
bool has_only_our_annotations_changed(const Service& before, const Service& after) {
  const auto& annotations = after.metadata.annotations;
  if (before.metadata.annotations == annotations) return true;
  const auto record = own_record(after.metadata);
  if (!record) return false;
  auto expected = before.metadata.annotations;
  for (const auto& [key, value] : record->annotations) expected[key] = value;
  expected[std::string(record_annotation)] = kube::value_of(annotations, record_annotation);
  // To a Service that is held, it is `take-over` that gives a home.
  if (!before.status.conditions.is_true(runtime::held_condition)) {
    expected.emplace(runtime::home_cluster_annotation,
                     kube::value_of(annotations, runtime::home_cluster_annotation));
  }
  return expected == annotations;
}

}  // namespace

std::optional<ServiceRecord> ServiceReconciler::known_record(const Service& service) const {
  auto record = own_record(service.metadata);
  const auto stripped = stripped_.find(service.metadata.uid);
  if (!record && stripped != stripped_.end()) record = stripped->second;
  return record;
}

std::string ServiceReconciler::cluster_alias(const Service& service) const {
  // `kubectl delete services --all` changes the alias. One made for this very UID still holds.
  const auto record = known_record(service);
  if (record && record->mark.cluster.starts_with(alias_prefix) &&
      record->mark.owner == runtime::derive_owner_id(Service::resource, service.metadata)) {
    return record->mark.cluster;
  }
  const auto found = cache()->find(api_service());
  return found ? alias_from(found->metadata) : "";
}

Task<std::string> ServiceReconciler::cluster_id(const Service& service) {
  auto uid = co_await guard().cluster_uid();
  if (uid || uid.error().code != Code::permission_denied) co_return uid;
  auto alias = cluster_alias(service);
  if (alias.empty()) co_return uid;
  co_return alias;
}

Task<ServiceRecord> ServiceReconciler::record_for(const Service& service) {
  const auto& metadata = service.metadata;
  auto record = own_record(metadata);
  if (!record) {
    DAVIT_CO_TRY(const auto here, co_await cluster_id(service));
    record = known_record(service);
    // It may have come from a backup, and have lost its home before the guard could hold it.
    if (!record || (record->mark.cluster != here && service.status == Status())) {
      const bool copied = read_record(metadata).has_value();
      const bool served =
          service.is_published() || (runtime::has_finalizer(metadata, finalizer) && !copied);
      record = {{.mark = {here, runtime::derive_owner_id(Service::resource, metadata)},
                 .recovered = served}};
    }
  }
  record->forget_edited(metadata);
  co_return *std::move(record);
}

Task<void> ServiceReconciler::check_is_on(const NamedCloud& cloud) {
  if (cloud.name.empty()) co_return ok();
  const auto off = co_await why_off(cloud.cloud);
  if (off && off->empty()) co_return ok();
  co_return fail(cloud.blame(off ? Error{Code::unsupported, *off} : off.error()));
}

Task<const NamedCloud*> ServiceReconciler::cloud_for(const Service& service,
                                                     ServiceRecord& record) {
  const auto asked = cloud_asked_for(clouds_, service);
  const auto name = cloud_name_of(service);
  const bool is_new = record.parts.empty() && !record.recovered && !service.is_published();
  if (is_new && !name.empty() && !is_leaving(service)) record.scope.reset();
  if (!record.scope && !is_new) {
    DAVIT_CO_CHECK(asked);
    // A guess could give it a second balancer, and leave the first behind.
    if (name.empty() && clouds_.all().size() > 1) {
      co_return fail(Code::failed_precondition,
                     "it may have a load balancer already: name the cloud in the annotation {}",
                     cloud_name_key);
    }
  }
  const auto* cloud = asked.value_or(&clouds_.first());
  if (record.scope) {
    DAVIT_CO_TRY(cloud, co_await clouds_.serving({.scope = record.scope}));
  }
  if (clouds_.are_named() && !name.empty() && name != cloud->name && !is_leaving(service)) {
    changes().warning(service, "CloudChangeIgnored",
                      fmt::format("The load balancer stays in cloud '{}'. To have one in '{}', "
                                  "make the Service again",
                                  cloud->name, name));
  }
  if (!is_new || !is_leaving(service)) DAVIT_CO_CHECK(co_await check_is_on(*cloud));
  co_return cloud;
}

bool ServiceReconciler::is_wanted(const Service& service) const {
  if (!service.is_load_balancer() || !service.spec.load_balancer_class.empty()) return false;
  if (why_declined(clouds_, service).empty()) return true;
  // A mistaken annotation must not cost a balancer that serves.
  const auto record = known_record(service);
  return record && record->holds_anything();
}

bool ServiceReconciler::restores_finalizer(const Service& service) const {
  // The finalizer alone would let a new Service take another cluster's balancer by its name.
  return is_wanted(service) && (service.is_published() || own_record(service.metadata));
}

Task<bool> ServiceReconciler::has_marked_parts(const Service& service) {
  const auto asked = cloud_asked_for(clouds_, service);
  if (!asked) co_return false;
  DAVIT_CO_TRY(const auto record, co_await record_for(service));
  const OwnerFilter filter{.cluster = record.mark.cluster, .owner = record.mark.owner};
  DAVIT_CO_TRY(const auto parts, co_await list_marked_parts((*asked)->cloud, filter, nullptr));
  co_return !parts.empty();
}

Task<bool> ServiceReconciler::takes_on(const Service& service) {
  const bool finalized = runtime::has_finalizer(service.metadata, finalizer);
  if (!service.spec.load_balancer_class.empty()) co_return false;
  if (!service.is_load_balancer() && !finalized) co_return false;
  const auto declined = why_declined(clouds_, service);
  if (declined.empty()) co_return true;
  // The edit that dropped the record may have dropped what chose the kind too. Other controllers
  // use this finalizer, so only the mark shows that it waits for us.
  if (finalized && (service.metadata.deletion_timestamp || !service.is_load_balancer())) {
    DAVIT_CO_TRY(const bool ours, co_await has_marked_parts(service));
    if (ours) co_return true;
  }
  changes().warning(service, "LoadBalancerDeclined", declined);
  co_return false;
}

Task<runtime::Clearance> ServiceReconciler::check_access(Service& service) {
  if (!known_record(service)) {
    DAVIT_CO_TRY(const bool taken, co_await takes_on(service));
    if (!taken) co_return runtime::Clearance();
    DAVIT_CO_TRY(const auto* asked, cloud_asked_for(clouds_, service));
    if (const auto on = co_await check_is_on(*asked); !on) {
      if (on.error().code == Code::cancelled) co_return fail(on.error());
      changes().warning(service, "LoadBalancerDeclined", "", on.error().message);
      co_return runtime::Clearance{.next = runtime::Requeue::after(std::chrono::seconds(10))};
    }
  }
  // Kubernetes collects the Services of an uninstalled operator, and users expect that to work.
  runtime::GuardOptions options{.wanted = is_wanted(service),
                                .holds_for_crds = false,
                                .cluster_alias = cluster_alias(service)};
  auto stored = read_record(service.metadata);
  if (!stored && service.metadata.annotations.contains(record_annotation)) {
    changes().warning(
        service, "RecordEdited",
        fmt::format("The annotation {} has been edited, and is written again", record_annotation));
  }
  if (stored && !stored->is_of(service.metadata)) {
    // They name the original's balancer, which the copy would join.
    stored->forget_edited(service.metadata);
    for (const auto& [key, value] : stored->annotations) options.annotations.emplace(key, "");
  }
  // It goes with the finalizer, which alone would pass for upstream's.
  DAVIT_CO_TRY(const auto record, co_await record_for(service));
  options.annotations.emplace(record_annotation, record.to_text());
  co_return co_await guard().check(service, std::move(options));
}

Task<runtime::StatusUpdate> ServiceReconciler::abandon(Writer& writer) {
  if (const auto record = known_record(writer.object()); record && record->holds_anything()) {
    const auto noted = co_await note_abandoned(client(), record->mark.owner);
    if (!noted) changes().warn_if_refused(Service::resource, writer.metadata(), noted.error());
    DAVIT_CO_CHECK(noted);
  }
  stripped_.erase(writer.metadata().uid);
  writer.status().conditions.remove(ready_condition);
  co_return co_await ObjectReconciler::abandon(writer);
}

std::vector<std::string> ServiceReconciler::own_annotations(const Service& service) const {
  std::vector keys{std::string(record_annotation), std::string(runtime::home_cluster_annotation)};
  auto record = own_record(service.metadata).value_or(ServiceRecord());
  record.forget_edited(service.metadata);
  for (const auto& [key, value] : record.annotations) keys.push_back(key);
  return keys;
}

bool ServiceReconciler::needs_reconcile(const Service* before, const Service* after) const {
  if (!may_be_ours(before) && !may_be_ours(after)) return false;
  if (before == nullptr || after == nullptr) return true;
  return before->spec != after->spec ||
         before->metadata.deletion_timestamp != after->metadata.deletion_timestamp ||
         !runtime::has_finalizer(after->metadata, finalizer) ||
         (before->is_published() && !after->is_published()) ||
         !has_only_our_annotations_changed(*before, *after);
}

void ServiceReconciler::add_watches(runtime::Controller& controller) {
  controller.watch_related(cache(), [this](const Service* before, const Service* after) {
    if (before != nullptr) note_edit(before, after);
    return Keys();
  });
}

void ServiceReconciler::note_edit(const Service* before, const Service* after) {
  const auto& was = before->metadata;
  if (after == nullptr || own_record(after->metadata)) {
    stripped_.erase(was.uid);
  } else if (auto record = own_record(was)) {
    const bool released =
        is_leaving(*before) && (!record->holds_anything() || runtime::is_abandoned(was) == true);
    if (!released) stripped_.insert_or_assign(was.uid, *std::move(record));
  }
}

}  // namespace davit::balancer
