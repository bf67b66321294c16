#include "route_controller.hpp"

#include <davit/route/controller.hpp>

namespace davit::command {
namespace {

struct RouteFlags {
  const kube::LabelSelector* selector = nullptr;
  bool enabled = true;
  std::string cluster_cidr;
  std::string period = format_duration(route::Options().period);
  bool named = false;

  [[nodiscard]] Result<route::Options> options() const {
    const auto cidrs = route::parse_cluster_cidrs(cluster_cidr);
    if (!cidrs) return fail(cidrs.error().within("--cluster-cidr"));
    const auto time = parse_duration(period).value_or(Duration::zero());
    if (time <= Duration::zero()) {
      return fail(Code::invalid_argument,
                  "--route-reconciliation-period is '{}': expected a duration such as 10s", period);
    }
    return route::Options{.cluster_cidrs = *cidrs, .period = time, .selector = *selector};
  }
};

Task<std::string> why_routes_are_off(std::shared_ptr<const RouteFlags> flags,
                                     kube::Client /*client*/, Cloud cloud) {
  if (!flags->enabled) co_return "--configure-cloud-routes is false";
  if (auto reason = route::why_off(cloud); !reason.empty()) co_return reason;
  if (flags->cluster_cidr.empty() && !flags->named) co_return "--cluster-cidr is not set";
  DAVIT_CO_CHECK(flags->options());
  co_return "";
}

}  // namespace

void declare_route_controller(const Flags& command, const kube::LabelSelector& node_selector,
                              std::vector<ControllerEntry>& table) {
  const auto given = std::make_shared<RouteFlags>(&node_selector);
  const auto flags = command.under("Routes");
  flags.boolean("--configure-cloud-routes", given->enabled, "Route each pod CIDR to its Node");
  flags.text("--cluster-cidr", "CIDR[,CIDR]", given->cluster_cidr,
             "The pods' addresses. Routes inside it are this cluster's");
  flags.text("--route-reconciliation-period", "DURATION", given->period, "Between looks for drift");

  const auto check_flags = [given](bool named) -> Result<void> {
    given->named = named;
    if (given->enabled && !given->cluster_cidr.empty()) DAVIT_CHECK(given->options());
    return ok();
  };
  // These two are called only once `why_off` has found nothing wrong.
  const auto add = [given](runtime::Manager& manager, const Clouds& clouds) {
    route::add_controller(manager, clouds, given->options().value());
  };
  const auto examine = [given](const kube::Client& client, const Clouds& clouds) {
    return route::diagnose(clouds, client, given->options().value());
  };
  table.push_back({.name = "route",
                   .manifests = "routes",
                   .add_with_cloud = add,
                   .why_off = std::bind_front(why_routes_are_off, given),
                   .check_flags = check_flags,
                   .examine = examine});
}

}  // namespace davit::command
