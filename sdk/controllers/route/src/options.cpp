#include <davit/cloud/provider_caller.hpp>
#include <davit/cloud/routes.hpp>
#include <davit/core/text.hpp>
#include <davit/route/controller.hpp>

namespace davit::route {

Result<std::vector<Cidr>> parse_cluster_cidrs(std::string_view text) {
  std::vector<Cidr> cidrs;
  for (const auto piece : text::split(text, ',')) {
    const auto cidr = Cidr::parse(text::trim(piece));
    if (!cidr) return fail(Code::invalid_argument, "'{}' is no CIDR, such as 10.244.0.0/16", piece);
    cidrs.push_back(*cidr);
  }
  const bool pair = cidrs.size() == 2 && cidrs[0].network().is_v6() != cidrs[1].network().is_v6();
  if (cidrs.size() == 1 || pair) return cidrs;
  return fail(Code::invalid_argument, "expected one CIDR, or one of IPv4 and one of IPv6");
}

std::string why_off(const Cloud& cloud) {
  const auto* routes = cloud.caller()->capability<Routes>();
  if (routes != nullptr) return routes->why_routes_are_off();
  return fmt::format("provider '{}' has no routes", cloud.provider_name());
}

}  // namespace davit::route
