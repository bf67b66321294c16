#pragma once

#include <iosfwd>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include <davit/cloud/address.hpp>
#include <davit/cloud/instance_identifier.hpp>
#include <davit/cloud/owner_mark.hpp>

namespace davit {

/// In every one of these states the instance exists.
enum class InstanceState {
  pending,
  running,
  /// Powered off, and not merely paused, suspended or rebooting.
  stopped,
  failed,
  deleting,
  /// Any other state, known to the provider or not, such as on the way to `stopped`.
  other,
};

std::string_view to_string(InstanceState state);

/// An address that an instance has, but that its Node does not show unasked.
struct UnlistedAddress {
  InstanceAddress address;
  /// The setting that forbids it, such as "internal-network-name", for errors to name. If this is
  /// empty, a Node shows the address when its kubelet asks for it, or when it shows it already.
  std::string excluded_by;

  friend bool operator==(const UnlistedAddress&, const UnlistedAddress&) = default;
};

/// What the cloud reported about an instance that exists. It is never empty or half filled, and
/// it is immutable, so copies are cheap.
class InstanceStatus {
 public:
  struct Fields {
    /// With its provider, id and scope.
    InstanceIdentifier identifier;
    /// May be empty: not every cloud names its instances.
    std::string name;
    /// Other names that a Node may know it by, such as a private DNS name.
    std::vector<std::string> aliases;
    InstanceState state = InstanceState::other;
    /// The cloud's own word, such as "SHELVED". If left empty, the name of `state`.
    std::string native_state;
    /// Why it failed, in the cloud's words.
    std::string fault;
    std::string machine_type;
    /// The type's id, which labels a Node when the type's name is no valid label.
    std::string machine_type_id;
    std::string zone;
    /// In any order.
    std::vector<InstanceAddress> addresses;
    /// Further labels for its Node.
    std::map<std::string, std::string> labels;
    std::optional<OwnerMark> owner;
    std::optional<WallTime> created;
    /// Its metadata or tags, among them those of its spec. Empty if the provider does not say.
    std::map<std::string, std::string> metadata;
    /// Those that are not in `addresses`, in any order.
    std::vector<UnlistedAddress> unlisted_addresses;
    /// As `OwnedResource::may_be_copy`.
    bool may_be_copy = false;

    friend bool operator==(const Fields&, const Fields&) = default;
  };

  /// Fails with `Code::bad_reply` unless the identifier is complete and each IP address parses. It
  /// drops empty addresses, and spells and sorts the others so that equal instances compare equal.
  static Result<InstanceStatus> make(Fields fields);

  // Copied, never moved from, so that no status is ever empty.
  InstanceStatus(const InstanceStatus&) = default;
  InstanceStatus& operator=(const InstanceStatus&) = default;
  ~InstanceStatus() = default;

  [[nodiscard]] const Fields& fields() const { return *fields_; }
  [[nodiscard]] const InstanceIdentifier& identifier() const { return fields_->identifier; }
  [[nodiscard]] const Scope& scope() const;
  [[nodiscard]] const std::string& name() const { return fields_->name; }
  [[nodiscard]] InstanceState state() const { return fields_->state; }

  friend bool operator==(const InstanceStatus& one, const InstanceStatus& other) {
    return one.fields() == other.fields();
  }

 private:
  explicit InstanceStatus(std::shared_ptr<const Fields> fields) : fields_(std::move(fields)) {}

  std::shared_ptr<const Fields> fields_;
};

std::ostream& operator<<(std::ostream& out, InstanceState state);
std::ostream& operator<<(std::ostream& out, const InstanceStatus& status);

}  // namespace davit
