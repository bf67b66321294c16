#include "eviction.hpp"

#include <algorithm>

#include "fields.hpp"
#include "writer.hpp"

namespace davit::testing::api {
namespace {

bool meets_expression(const json::Object& expression, const kube::StringMap& labels) {
  const auto label = labels.find(text_at(expression, "key"));
  const auto operation = text_at(expression, "operator");
  if (operation == "Exists") return label != labels.end();
  if (operation == "DoesNotExist") return label == labels.end();
  const auto& values = array_at(expression, "values");
  const bool listed = label != labels.end() &&
                      std::count(values.begin(), values.end(), json::Value(label->second)) > 0;
  return listed == (operation == "In");
}

/// A missing selector covers no pod, and an empty one all.
bool covers(const json::Object& budget, const kube::StringMap& labels) {
  return value_at(budget, "spec.selector") != nullptr &&
         std::ranges::includes(labels, string_map_at(budget, "spec.selector.matchLabels")) &&
         std::ranges::all_of(
             objects_at(budget, "spec.selector.matchExpressions"),
             [&](const json::Object& expression) { return meets_expression(expression, labels); });
}

std::vector<json::Object> budgets_over(Storage& storage, const json::Object& pod) {
  const auto ns = text_at(pod, "metadata.namespace");
  const auto labels = string_map_at(pod, "metadata.labels");
  std::vector<json::Object> found;
  storage.table(budgets).scan(storage.version(), position_of({.ns = ns}),
                              [&](const Stored& stored) {
                                if (stored.key.ns != ns) return false;
                                if (auto budget = stored.object(); covers(budget, labels))
                                  found.push_back(std::move(budget));
                                return true;
                              });
  return found;
}

bool bypasses_budgets(const json::Object& pod) {
  const auto phase = text_at(pod, "status.phase");
  return phase == "Pending" || phase == "Succeeded" || phase == "Failed" ||
         value_at(pod, "metadata.deletionTimestamp") != nullptr;
}

std::int64_t count_at(const json::Object& budget, std::string_view path) {
  return int_at(budget, path).value_or(0);
}

/// An unready pod disrupts nothing by leaving, while the application is otherwise healthy.
bool leaves_for_free(const json::Object& pod, const json::Object& budget) {
  for (const auto& condition : objects_at(pod, "status.conditions")) {
    if (text_at(condition, "type") == "Ready" && text_at(condition, "status") == "True") {
      return false;
    }
  }
  const auto desired = count_at(budget, "status.desiredHealthy");
  return text_at(budget, "spec.unhealthyPodEvictionPolicy") == "AlwaysAllow" ||
         (desired > 0 && count_at(budget, "status.currentHealthy") >= desired);
}

Refused blocked(std::string cause, std::optional<Duration> retry_after) {
  auto refused = refuse(429, "Cannot evict pod as it would violate the pod's disruption budget.");
  refused.error().causes.push_back({.reason = "DisruptionBudget", .message = std::move(cause)});
  refused.error().retry_after = retry_after;
  return refused;
}

Outcome<void> charge(Storage& storage, const json::Object& pod, bool dry_run) {
  auto covering = budgets_over(storage, pod);
  if (covering.size() > 1) return refuse(500, "This pod has more than one PodDisruptionBudget.");
  if (covering.empty() || leaves_for_free(pod, covering.front())) return {};

  auto& budget = covering.front();
  const auto name = text_at(budget, "metadata.name");
  if (count_at(budget, "status.observedGeneration") < count_at(budget, "metadata.generation")) {
    return blocked(fmt::format("The disruption budget {} is still being processed.", name),
                   std::chrono::seconds(10));
  }
  const auto allowed = count_at(budget, "status.disruptionsAllowed");
  if (allowed <= 0) {
    return blocked(
        fmt::format("The disruption budget {} needs {} healthy pods and has {} currently", name,
                    count_at(budget, "status.desiredHealthy"),
                    count_at(budget, "status.currentHealthy")),
        std::nullopt);
  }
  if (dry_run) return {};
  auto& status = child(budget, "status");
  status["disruptionsAllowed"] = allowed - 1;
  child(status, "disruptedPods")[text_at(pod, "metadata.name")] =
      format_timestamp(storage.context().clock->wall_now());
  storage.put(storage.table(budgets), std::move(budget));
  return {};
}

}  // namespace

Outcome<void> evict(Storage& storage, const kube::ObjectKey& key, const json::Object& eviction,
                    bool dry_run) {
  if (text_at(eviction, "metadata.name") != key.name) {
    return refuse(400, "the Eviction's name is not that of the URL");
  }
  dry_run = dry_run || !array_at(eviction, "deleteOptions.dryRun").empty();
  Writer writer(storage, storage.table(pods), dry_run);
  DAVIT_TRY(const auto pod, writer.read(key));
  if (!bypasses_budgets(pod)) DAVIT_CHECK(charge(storage, pod, dry_run));
  DAVIT_CHECK(writer.remove(key, delete_options_from(object_at(eviction, "deleteOptions"))));
  return {};
}

}  // namespace davit::testing::api
