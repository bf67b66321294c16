#pragma once

#include <iosfwd>
#include <string>
#include <string_view>
#include <vector>

#include <davit/kube/object.hpp>

namespace davit::kube {

struct Taint {
  std::string key;
  std::string value;
  std::string effect;
  /// As the server wrote it.
  std::string time_added;

  friend bool operator==(const Taint&, const Taint&) = default;
};

struct NodeAddress {
  std::string type;
  std::string address;

  friend auto operator<=>(const NodeAddress&, const NodeAddress&) = default;
};

struct NodeCondition {
  std::string type;
  /// "True", "False" or "Unknown".
  std::string status;
  std::string reason;

  friend bool operator==(const NodeCondition&, const NodeCondition&) = default;
};

/// The status of the Ready condition. A Node without one is `unknown`.
enum class Readiness { unknown, ready, not_ready };

/// The parts of a Node that Davit uses.
struct Node {
  static constexpr Resource resource{.version = "v1", .plural = "nodes", .kind = "Node"};

  struct Spec {
    std::string provider_id;
    bool unschedulable = false;
    std::vector<Taint> taints;
    std::vector<std::string> pod_cidrs;

    friend bool operator==(const Spec&, const Spec&) = default;
  };

  struct Status {
    std::vector<NodeAddress> addresses;
    /// Changing it writes every condition in part, which only a test's kubelet should do.
    Readiness readiness = Readiness::unknown;
    /// The names in `volumesAttached`. The same warning holds.
    std::vector<std::string> volumes_attached;
    /// When the kubelet last posted the Ready condition. The same warning holds.
    std::optional<WallTime> last_heartbeat;
    /// From `nodeInfo`. Many hypervisors make it the instance's id.
    std::string system_uuid;
    /// From `nodeInfo`. It changes with each boot.
    std::string boot_id;
    /// All but Ready. The warning of `readiness` holds.
    std::vector<NodeCondition> other_conditions;

    friend bool operator==(const Status&, const Status&) = default;
  };

  ObjectMeta metadata;
  Spec spec;
  Status status;

  [[nodiscard]] bool is_ready() const { return status.readiness == Readiness::ready; }
  [[nodiscard]] bool has_taint(std::string_view key) const;

  static Result<Node> from_json(json::View view);
  [[nodiscard]] json::Object to_json() const;

  friend bool operator==(const Node&, const Node&) = default;
};

std::ostream& operator<<(std::ostream& out, const Taint& taint);
std::ostream& operator<<(std::ostream& out, const NodeAddress& address);
std::ostream& operator<<(std::ostream& out, const Node& node);

}  // namespace davit::kube
