#pragma once

#include <optional>
#include <string>
#include <vector>

#include <davit/ec2/provider.hpp>

#include "query.hpp"

namespace davit::ec2 {

struct InterfaceRecord {
  std::string id;
  std::string vpc;
  std::string subnet;
  std::string primary_address;
};

/// An item of an `instancesSet`.
struct InstanceRecord {
  std::string id;
  /// Empty once it is terminated.
  std::optional<InstanceStatus> status;
  /// Why it was terminated, if EC2 says.
  std::string end_reason;
  /// Those in use, by device index.
  std::vector<InterfaceRecord> interfaces;
  /// Whether it bears the configured cluster's tag, or none is configured.
  bool in_cluster = true;

  static Result<InstanceRecord> read(xml::Element item, const Config& config, const Scope& scope);
};

/// "kubernetes.io/cluster/<id>".
std::string cluster_tag_key(const Config& config);

}  // namespace davit::ec2
