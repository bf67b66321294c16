#include <ostream>
#include <set>

#include <davit/cloud/load_balancer_spec.hpp>

namespace davit {

Result<void> LoadBalancerSpec::validate() const {
  if (name.empty() || uid.empty()) {
    return fail(Code::invalid_argument, "a load balancer needs a name and a uid");
  }
  if (ports.empty()) return fail(Code::invalid_argument, "a load balancer needs a port");
  std::set<std::pair<std::string, int>> taken;
  for (const auto& [protocol, port, member_port, port_name] : ports) {
    const auto refuse = [&](std::string_view why) {
      return fail(Code::invalid_argument, "port {}/{} {}", port, protocol, why);
    };
    if (protocol != "TCP" && protocol != "UDP" && protocol != "SCTP") {
      return refuse("is not TCP, UDP or SCTP");
    }
    if (port < 1 || port > 65535 || member_port < 0 || member_port > 65535) {
      return refuse("or its members' port is out of range");
    }
    if (!taken.emplace(protocol, port).second) return refuse("comes twice");
  }
  return ok();
}

std::ostream& operator<<(std::ostream& out, const LoadBalancerStatus& status) {
  out << "load balancer " << status.id << " at";
  if (status.address) out << ' ' << *status.address;
  return status.hostname.empty() ? out : out << ' ' << status.hostname;
}

std::ostream& operator<<(std::ostream& out, const LoadBalancerWarning& warning) {
  return out << warning.reason << ": " << warning.message;
}

}  // namespace davit
