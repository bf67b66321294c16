#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include <davit/core/json.hpp>
#include <davit/core/time.hpp>

namespace davit::broker {

/// Where a plan does not say whether it is bindable or updatable, it has its service's word.
struct Plan {
  std::string id;
  std::string name;
  bool bindable = false;
  /// Whether an instance may leave this plan for another.
  bool updatable = false;
  /// An operation that lasts longer counts as failed.
  std::optional<Duration> maximum_polling_duration;

  friend bool operator==(const Plan&, const Plan&) = default;
};

/// A class of service, such as a database.
struct Service {
  std::string id;
  std::string name;
  /// Whether `Broker::fetch_binding` works.
  bool bindings_retrievable = false;
  std::vector<Plan> plans;
  /// Whether `Broker::fetch_instance` works.
  bool instances_retrievable = false;

  /// Fails with `Code::not_found`, which lists the names there are, or with `Code::ambiguous`.
  [[nodiscard]] Result<Plan> plan_named(std::string_view wanted) const;

  friend bool operator==(const Service&, const Service&) = default;
};

/// What a broker offers.
struct Catalog {
  std::vector<Service> services;

  /// Fails as `Service::plan_named` does.
  [[nodiscard]] Result<Service> service_named(std::string_view wanted) const;

  /// Reads the body of "/v2/catalog". Fails with `Code::bad_reply`, which names the entry.
  static Result<Catalog> from_json(json::View view);

  friend bool operator==(const Catalog&, const Catalog&) = default;
};

}  // namespace davit::broker
