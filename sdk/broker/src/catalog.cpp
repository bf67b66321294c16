#include <algorithm>
#include <chrono>

#include <davit/broker/catalog.hpp>
#include <davit/core/text.hpp>

namespace davit::broker {
namespace {

/// `what` and `where` are for the error.
template <class T>
Result<T> only_one_named(const std::vector<T>& all, std::string_view wanted, std::string_view what,
                         std::string_view where) {
  const auto count = std::ranges::count(all, wanted, &T::name);
  if (count == 1) return *std::ranges::find(all, wanted, &T::name);
  if (count > 1)
    return fail(Code::ambiguous, "{} lists {} '{}' more than once", where, what, wanted);
  constexpr std::size_t longest_list = 1024;
  return fail(Code::not_found, "{} has no {} '{}'; it has: {}", where, what, wanted,
              all.empty() ? "none" : text::abbreviate(text::list(all, &T::name), longest_list));
}

Plan plan_from_json(json::View view, json::View service) {
  const auto inherited = [&](std::string_view key) {
    return view[key].as_bool().value_or(service[key].as_bool().value_or(false));
  };
  Plan plan{.id = view["id"].text(),
            .name = view["name"].text(),
            .bindable = inherited("bindable"),
            .updatable = inherited("plan_updateable")};
  const std::chrono::seconds limit(view["maximum_polling_duration"].as_int().value_or(0));
  // Capped, since nanoseconds would overflow.
  constexpr std::chrono::seconds longest = std::chrono::years(10);
  if (limit.count() > 0) plan.maximum_polling_duration = std::min(limit, longest);
  return plan;
}

}  // namespace

Result<Plan> Service::plan_named(std::string_view wanted) const {
  return only_one_named(plans, wanted, "plan", fmt::format("class '{}'", name));
}

Result<Service> Catalog::service_named(std::string_view wanted) const {
  return only_one_named(services, wanted, "class", "the catalog");
}

Result<Catalog> Catalog::from_json(json::View view) {
  if (!view["services"].is_array()) return fail(Code::bad_reply, "it has no list of services");
  Catalog catalog;
  for (const auto& item : view["services"].items()) {
    Service service{.id = item["id"].text(),
                    .name = item["name"].text(),
                    .bindings_retrievable = item["bindings_retrievable"].as_bool().value_or(false)};
    service.instances_retrievable = item["instances_retrievable"].as_bool().value_or(false);
    if (service.id.empty() || service.name.empty()) {
      return fail(Code::bad_reply, "services[{}] lacks an id or a name", catalog.services.size());
    }
    for (const auto& entry : item["plans"].items()) {
      auto plan = plan_from_json(entry, item);
      if (plan.id.empty() || plan.name.empty()) {
        return fail(Code::bad_reply, "services[{}].plans[{}] lacks an id or a name",
                    catalog.services.size(), service.plans.size());
      }
      service.plans.push_back(std::move(plan));
    }
    catalog.services.push_back(std::move(service));
  }
  return catalog;
}

}  // namespace davit::broker
