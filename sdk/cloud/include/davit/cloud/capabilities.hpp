#pragma once

#include <cstddef>
#include <iosfwd>
#include <optional>
#include <string>
#include <variant>
#include <vector>

#include <davit/cloud/answers.hpp>
#include <davit/cloud/instance_spec.hpp>
#include <davit/core/task.hpp>

// What a provider may offer beyond `Provider`, by deriving from these as well.
namespace davit {

class PowerControl {
 public:
  virtual ~PowerControl() = default;

  /// Each asks for the change, which `find` later confirms, and succeeds if the instance is in that
  /// state or on its way there. In a state that forbids the change, it fails with
  /// `Code::failed_precondition` and names the state.
  virtual Task<void> start(InstanceIdentifier id) = 0;
  virtual Task<void> stop(InstanceIdentifier id) = 0;
};

/// The instances that concurrent lookups ask for.
struct LookupBatch {
  std::vector<std::string> ids;
  std::vector<std::string> names;

  friend bool operator==(const LookupBatch&, const LookupBatch&) = default;
};

class BatchLookup {
 public:
  virtual ~BatchLookup() = default;

  /// The estimated cost of one `find_many` for `count` instances, where a single lookup costs 1.
  /// `Cloud` batches when this is below `count`.
  virtual Task<double> batch_cost(std::size_t count) = 0;

  /// Every instance with one of the ids, or with one of the names as `InstanceFilter` matches
  /// them. It may hold others too. It proves only presence: `Cloud` asks singly for a missing id.
  virtual Task<std::vector<InstanceStatus>> find_many(LookupBatch batch) = 0;
};

struct FloatingIpSpec {
  /// The network to allocate from. Empty if the cloud has only one.
  std::string pool;
  /// An address that the user has allocated. It is attached, but never marked or released.
  std::string address;
  /// The network of the interface to attach to. Empty for the first of the instance's spec.
  std::string network;

  friend bool operator==(const FloatingIpSpec&, const FloatingIpSpec&) = default;
};

/// The address once it is attached. It never gains an alternative.
using Attachment = std::variant<IpAddress, Pending>;

/// A provider with this also has `OwnedResources`, through which addresses are released.
class FloatingIps {
 public:
  virtual ~FloatingIps() = default;

  /// Resumable, like `Provider::create`: it allocates only if no address bears `owner`. It never
  /// takes an address from another instance.
  virtual Task<Attachment> attach_floating_ip(InstanceIdentifier id, FloatingIpSpec spec,
                                              OwnerMark owner) = 0;
};

/// `other` is for whatever else a provider makes.
enum class ResourceKind { floating_ip, instance, port, volume, other };

std::string_view to_string(ResourceKind kind);

/// Something in the cloud that bears an owner mark.
struct OwnedResource {
  ResourceKind kind = ResourceKind::instance;
  std::string id;
  /// Its name, or a floating IP's address.
  std::string name;
  OwnerMark owner;
  Scope scope;
  /// The id of the instance that it is attached to, if any.
  std::string attached_to;
  std::optional<WallTime> created;
  /// What the cloud says it was restored or cloned from. If set, it is a user's copy, which is
  /// reported and never used or removed.
  std::string copy_of{};
  /// It is not as its request made it, as when its name differs from one that the provider stored
  /// beside the mark. Its mark and name then do not make it ours.
  bool may_be_copy = false;
  /// The cloud is deleting it, so its absence need not be waited out.
  bool deleting = false;

  friend bool operator==(const OwnedResource&, const OwnedResource&) = default;
};

/// Which marks to look for. An empty member matches any.
struct OwnerFilter {
  std::string cluster;
  std::string owner;

  [[nodiscard]] bool passes(const OwnerMark& mark) const;

  friend bool operator==(const OwnerFilter&, const OwnerFilter&) = default;
};

struct PartName {
  ResourceKind kind = ResourceKind::port;
  /// As `list_owned` will show it.
  std::string name;

  friend bool operator==(const PartName&, const PartName&) = default;
};

/// For a provider that creates more than instances.
class OwnedResources {
 public:
  virtual ~OwnedResources() = default;

  /// Every marked resource that passes `filter`, apart from instances, or an error. It may add
  /// what `create` made, an instance too, if the cloud dropped its mark and it is not yet deleted.
  virtual Task<std::vector<OwnedResource>> list_owned(OwnerFilter filter) = 0;

  /// Asks for the deletion. Succeeds if it is gone or going already, and fails with
  /// `Code::failed_precondition` while it is in use or busy.
  virtual Task<void> remove_owned(OwnedResource resource) = 0;

  /// What `create` makes for `spec` beside the instance. With it, a part is told from a user's
  /// copy by its name, and a removal waits for a part that lists hide.
  [[nodiscard]] virtual std::optional<std::vector<PartName>> parts_of(
      const InstanceSpec& /*spec*/) const {
    return std::nullopt;
  }
};

/// Without this, a false not-found to the request that deletes passes for a deletion.
class ConfirmedRemoval {
 public:
  virtual ~ConfirmedRemoval() = default;

  /// `OwnedResources::remove_owned`, for instances too. True if the cloud has accepted the deletion
  /// or shows it under way, and false if it answered not-found. It reads the mark again, and fails
  /// with `Code::not_mine` if that is not `resource.owner`.
  virtual Task<bool> remove_if_found(OwnedResource resource) = 0;
};

class SpecCheck {
 public:
  virtual ~SpecCheck() = default;

  /// Resolves every reference, and fails as `create` or `attach_floating_ip` would over one. It
  /// changes nothing. An address that is asked for may still be in use.
  virtual Task<void> check_spec(InstanceSpec spec, std::optional<FloatingIpSpec> floating_ip) = 0;
};

class NetworkLookup {
 public:
  virtual ~NetworkLookup() = default;

  /// Succeeds if `network` is what `NetworkInterfaceSpec::network` may hold. Fails with
  /// `Code::invalid_argument` if the cloud has no such network, and `Code::ambiguous` if several.
  virtual Task<void> check_network(std::string network) = 0;
};

/// A fact about a provider's set-up, or a check of it.
struct Finding {
  /// "project", "compute endpoint", "list ports".
  std::string subject;
  std::string detail;
  bool problem = false;

  friend bool operator==(const Finding&, const Finding&) = default;
};

class Diagnostics {
 public:
  virtual ~Diagnostics() = default;

  /// The identity and endpoints in use, and whether each permission that lookups need is held.
  /// It changes nothing.
  virtual Task<std::vector<Finding>> diagnose() = 0;
};

std::ostream& operator<<(std::ostream& out, const OwnedResource& resource);

}  // namespace davit
