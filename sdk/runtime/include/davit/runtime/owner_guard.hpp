#pragma once

#include <concepts>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <utility>

#include <davit/runtime/conditions.hpp>
#include <davit/runtime/controller.hpp>
#include <davit/runtime/events.hpp>

// For objects that own something outside the cluster, such as a server or a database.
namespace davit::runtime {

/// Names the Kubernetes cluster in which the object may act, by the UID of `kube-system`.
inline constexpr std::string_view home_cluster_annotation = "davit.dev/home-cluster";
/// If "true", the object's deletion leaves behind all that it owns.
inline constexpr std::string_view abandon_annotation = "davit.dev/abandon";
/// If "true", the object's deletion removes what it owns, even if its CRD is being deleted.
inline constexpr std::string_view confirm_deletion_annotation = "davit.dev/confirm-deletion";
/// On an object whose controller, in the same namespace, deletes it or lets it go before going
/// itself. If that owner is missing, as after a restore, the object's deletion is held.
inline constexpr std::string_view needs_owner_annotation = "davit.dev/needs-owner";
/// Present while `OwnerGuard` holds an object back. Its message says what a person can do.
inline constexpr std::string_view held_condition = "Held";

/// What a reconcile may do.
enum class Access {
  /// Anything. The finalizer is stored, and a deletion is known to be meant.
  full,
  /// Look outside and write the status, but create, change and remove nothing outside. Never for
  /// an object that is being deleted.
  read_only,
  /// The object is going and is abandoned: remove the finalizer, and touch nothing outside.
  abandon,
  /// Nothing: the deletion is held, or the finalizer is off already.
  none,
};

struct Clearance {
  Access access = Access::none;
  /// When a hold may have ended although the object has not changed.
  Requeue next;
};

/// What may differ for a built-in kind, such as a Service.
struct GuardOptions {
  /// False for a live object that no longer asks for what it owns, and so can abandon it. It is
  /// left alone unless it has the finalizer, or there are `annotations`.
  bool wanted = true;
  /// Whether a deletion is held if that of a CRD may have caused it.
  bool holds_for_crds = true;
  /// A live object gets them in the same write as the finalizer. An empty value removes one.
  kube::StringMap annotations;
  /// Another name of this cluster. It is the object's home until `kube-system` can be read.
  std::string cluster_alias;
};

/// An object whose status has the standard conditions.
template <class T>
concept Owner = kube::Object<T> && std::regular<decltype(T::status)> && requires(const T& object) {
  { object.status.conditions } -> std::convertible_to<Conditions>;
};

/// Keeps a controller from removing outside resources by accident: when a CRD is deleted, or when
/// a backup is restored into a second cluster. Keep one for each kind. Copies share their state.
/// `ObjectReconciler` has its own.
///
/// It needs `get` on CustomResourceDefinitions and on the namespace `kube-system`, and holds
/// deletions back without that.
class OwnerGuard {
 public:
  OwnerGuard(const kube::Client& client, std::shared_ptr<EventRecorder> events,
             std::string finalizer);

  /// Call it first in each reconcile, before any pause or wait, on the very copy that the
  /// reconcile acts on. It stores the finalizer and the home cluster, keeps the condition `Held`
  /// true to the facts, warns of each new hold, and leaves `object` as last written. For a settled
  /// object it sends no request.
  template <Owner T>
  Task<Clearance> check(T& object, GuardOptions options = {}) const {
    Subject subject{.resource = T::resource,
                    .metadata = object.metadata,
                    .conditions = object.status.conditions,
                    .has_status = object.status != decltype(T::status)(),
                    .options = std::move(options)};
    auto clearance = co_await check_subject(subject);
    if (subject.written) {
      DAVIT_CO_TRY(object, T::from_json(subject.written->root()));
    }
    co_return clearance;
  }

  /// `read_cluster_uid`, from a read that all reconciles share.
  [[nodiscard]] Task<std::string> cluster_uid() const;

 private:
  struct Subject {
    kube::Resource resource;
    kube::ObjectMeta metadata;
    Conditions conditions;
    bool has_status = false;
    GuardOptions options;
    /// The server's reply to the last write.
    std::optional<json::Document> written;
  };

  Task<Clearance> check_subject(Subject& subject) const;

  struct Impl;
  std::shared_ptr<Impl> impl_;
};

/// What `abandon_annotation` says. Empty if its value is neither true nor false.
std::optional<bool> is_abandoned(const kube::ObjectMeta& metadata);
/// The message of the condition `Held`. Empty if the object is not held.
std::string why_held(const Conditions& conditions);

}  // namespace davit::runtime
