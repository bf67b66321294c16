#pragma once

#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include <davit/cloud/cloud.hpp>
#include <davit/cloud/owned/driver.hpp>

namespace davit {

struct InstanceRequest {
  enum class Until { created, running, addressed };

  /// For a removal, the spec that it was made from, so that each part is known by its name. If that
  /// is lost, give only the name, or nothing.
  InstanceSpec spec;
  std::optional<FloatingIpSpec> floating_ip;
  /// When `ensure` is done. `running` includes the floating IP, and `addressed` means that the
  /// instance's own status shows it, or else any IP address.
  Until until = Until::addressed;
  bool replace_if_lost = false;
  /// Fail with `Code::already_exists` rather than make a second instance of this name and cluster.
  bool unique_name = false;
};

/// Records an instance that someone else made, and changes nothing in the cloud. Once you have
/// stored the record, `ensure` makes nothing for it and a removal deletes the instance alone.
///
/// The record is then the only proof of ownership, so keep it from those who may not delete the
/// instance, and give no instance to two records. Fails with `Code::already_exists` if the instance
/// bears an owner mark, or if `record` has parts.
Task<void> adopt_instance(Cloud cloud, InstanceIdentifier id, owned::Record& record);

/// An instance with its ports, volumes and floating IP, for `owned::Engine`. The kinds of its parts
/// are the names of `ResourceKind`.
class InstanceDriver : public owned::Driver {
 public:
  InstanceDriver(Cloud cloud, InstanceRequest request)
      : cloud_(std::move(cloud)), request_(std::move(request)) {}

  /// The record's instance as the last call saw it. Empty if it did not.
  [[nodiscard]] std::optional<InstanceStatus> status(const owned::Record& record) const;
  /// The floating IP, if the last call saw it on the instance or attached it.
  [[nodiscard]] const std::string& floating_ip() const { return floating_ip_; }
  /// "create" or "attach_floating_ip" if the last call came to that step, and else empty.
  [[nodiscard]] std::string_view step() const { return step_; }

  /// For a record that is built by hand, of an instance that is known to be ours.
  static owned::Entry entry_of(const InstanceIdentifier& id);

  [[nodiscard]] std::vector<owned::Kind> kinds() const override;
  [[nodiscard]] std::vector<owned::Slot> expected() const override;
  [[nodiscard]] bool replaces_lost() const override { return request_.replace_if_lost; }
  Task<owned::Observation> observe(owned::Record record, owned::Depth depth) override;
  Result<std::variant<owned::Progress, owned::Step>> next(const owned::Record& record) override;
  Task<bool> remove(owned::Part part, OwnerMark mark, Scope scope) override;

 protected:
  Task<void> search_parts(const owned::Record& record, owned::Observation& seen);
  Result<owned::Step> attach_step(InstanceIdentifier id, OwnerMark mark, FloatingIpSpec spec);

 private:
  Task<void> look_up(const owned::Record& record, owned::Depth depth, owned::Observation& seen);
  Task<void> search_instances(const owned::Record& record, owned::Observation& seen);
  void note_listed(const InstanceStatus& instance, const owned::Record& record,
                   owned::Observation& seen);
  [[nodiscard]] owned::Part::Evidence evidence_for(const OwnedResource& part,
                                                   const owned::Record& record) const;
  [[nodiscard]] std::optional<std::vector<PartName>> part_names() const;
  Result<owned::Step> create_step(const OwnerMark& mark);

  Cloud cloud_;
  InstanceRequest request_;
  /// By id.
  std::map<std::string, InstanceStatus> instances_;
  std::map<std::string, OwnedResource> parts_;
  std::optional<InstanceStatus> namesake_;
  std::string floating_ip_;
  std::string_view step_;
};

}  // namespace davit
