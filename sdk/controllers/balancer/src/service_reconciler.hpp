#pragma once

#include <map>

#include <davit/balancer/names.hpp>
#include <davit/runtime/object_reconciler.hpp>

#include "record.hpp"
#include "service.hpp"

namespace davit::balancer {

using Keys = std::vector<kube::ObjectKey>;

/// Decides which Services are ours, and keeps each one's record through users' edits.
class ServiceReconciler : public runtime::ObjectReconciler<Service> {
 protected:
  ServiceReconciler(runtime::Manager& manager, Clouds clouds)
      : ObjectReconciler(manager, "service", std::string(finalizer)), clouds_(std::move(clouds)) {}

  /// The stored one, the one that an edit has taken off, or else a new one.
  Task<ServiceRecord> record_for(const Service& service);
  /// The cloud that holds what is in `record`. If nothing has been made, it is the one that the
  /// Service asks for, and `record` is freed of the scope of any other.
  Task<const NamedCloud*> cloud_for(const Service& service, ServiceRecord& record);

  Task<runtime::StatusUpdate> abandon(Writer& writer) override;
  void add_watches(runtime::Controller& controller) override;

  [[nodiscard]] const Clouds& clouds() const { return clouds_; }

 private:
  [[nodiscard]] bool is_wanted(const Service& service) const override;
  [[nodiscard]] bool restores_finalizer(const Service& service) const override;
  [[nodiscard]] std::vector<std::string> own_annotations(const Service& service) const override;
  [[nodiscard]] bool needs_reconcile(const Service* before, const Service* after) const override;
  Task<runtime::Clearance> check_access(Service& service) override;

  [[nodiscard]] std::optional<ServiceRecord> known_record(const Service& service) const;
  /// Empty if the cluster has none.
  [[nodiscard]] std::string cluster_alias(const Service& service) const;
  /// What a new mark names as its cluster.
  Task<std::string> cluster_id(const Service& service);
  /// For a Service with no known record.
  Task<bool> takes_on(const Service& service);
  /// Whether the cloud lists anything with the mark that a new record would have.
  Task<bool> has_marked_parts(const Service& service);
  /// The controller runs if any of the named clouds has load balancers, so each is checked here.
  static Task<void> check_is_on(const NamedCloud& cloud);
  void note_edit(const Service* before, const Service* after);

  Clouds clouds_;
  /// By UID, the records that an edit has removed or garbled, until they are stored again.
  std::map<std::string, ServiceRecord> stripped_;
};

}  // namespace davit::balancer
