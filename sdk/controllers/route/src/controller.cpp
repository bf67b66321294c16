#include <algorithm>
#include <stdexcept>

#include <davit/kit/run_each.hpp>
#include <davit/node/selection.hpp>
#include <davit/runtime/on_change_recorder.hpp>

#include "condition.hpp"
#include "reads.hpp"

namespace davit::route {
namespace {

using runtime::Requeue;

constexpr Metric route_changes{"davit_route_changes_total",
                               "Routes that were to be added or removed, by result."};

/// The longest wait after a failure, however long the period is.
constexpr Duration retry_time = std::chrono::seconds(10);

struct Change {
  const char* verb;
  const char* operation;
  Task<RouteResults> (Routes::*method)(std::vector<Route>);
};
constexpr Change addition{"add", "add_routes", &Routes::add_routes};
constexpr Change removal{"remove", "remove_routes", &Routes::remove_routes};

/// Has one key, for the whole table.
class RouteReconciler final : public runtime::Reconciler {
 public:
  RouteReconciler(runtime::Manager& manager, Clouds clouds, const NamedCloud& cloud,
                  Options options)
      : context_(context_for_cloud(manager.context(), cloud.name)),
        client_(manager.client()),
        nodes_(manager.cache<kube::Node>()),
        events_(manager.context(), manager.events("route_controller")),
        clouds_(std::move(clouds)),
        cloud_(&cloud),
        options_(std::move(options)) {}

  std::vector<kube::ObjectKey> on_node_change(const kube::Node* before, const kube::Node* after) {
    if (before != nullptr && after != nullptr && !differ_for_routes(*before, *after)) return {};
    next_pass_within(options_.batch_window);
    return {key()};
  }

  static kube::ObjectKey key() { return {.name = "routes"}; }

  void reset() override {
    next_pass_ = TimePoint::min();
    // With no Node, nothing else would start the first pass.
    if (const auto running = controller.lock()) running->enqueue(key());
  }

  Task<Requeue> reconcile(kube::ObjectKey /*key*/) override {
    auto& clock = *context().clock;
    if (clock.now() >= next_pass_) {
      next_pass_ = TimePoint::max();
      auto passed = co_await pass();
      // The controller's back-off decides when a pass that failed is repeated.
      next_pass_within(passed ? options_.period : Duration::zero());
      DAVIT_CO_CHECK(std::move(passed));
    }
    co_return Requeue::after(std::max(next_pass_ - clock.now(), Duration::zero()));
  }

  std::weak_ptr<runtime::Controller> controller;

 private:
  [[nodiscard]] const Context& context() const { return context_; }

  void next_pass_within(Duration time) {
    next_pass_ = std::min(next_pass_, context().clock->after(time));
  }

  [[nodiscard]] bool differ_for_routes(const kube::Node& one, const kube::Node& other) const {
    return one.spec.pod_cidrs != other.spec.pod_cidrs ||
           one.status.addresses != other.status.addresses ||
           one.spec.provider_id != other.spec.provider_id ||
           node::is_managed(one, options_.selector) != node::is_managed(other, options_.selector) ||
           (clouds_.are_named() &&
            node::recorded_scope(one.metadata) != node::recorded_scope(other.metadata));
  }

  Task<void> pass() {
    DAVIT_CO_TRY(const auto ours, co_await node::CloudNodes::of(clouds_, cloud_));
    DAVIT_CO_TRY(const auto table, co_await read_table(cloud_->cloud));
    auto plan =
        plan_routes(hosts_of(nodes_->list(), ours, cloud_->cloud, options_), table, options_);
    if (!plan.remove.empty()) {
      // The cache may lag without knowing it.
      DAVIT_CO_TRY(const auto nodes, co_await read_nodes(client_));
      plan = plan_routes(hosts_of(nodes, ours, cloud_->cloud, options_), table, options_);
    }

    std::vector<Route> missing;
    for (const auto& one : plan.nodes)
      missing.insert(missing.end(), one.add.begin(), one.add.end());
    if (context().dry_run || client_.options().dry_run) {
      log_dry_run(removal, plan.remove);
      log_dry_run(addition, missing);
      co_return ok();
    }
    // Removals go first, since they free a destination and room in the table.
    DAVIT_CO_CHECK(co_await carry_out(removal, plan.remove));
    DAVIT_CO_TRY(const auto added, co_await carry_out(addition, missing));
    co_return co_await report(plan, added);
  }

  /// Whether the log has yet to say this of the route.
  bool is_news(const Route& route, std::string state) {
    return events_.note(to_string(route), "log", std::move(state));
  }

  void log_dry_run(const Change& change, const std::vector<Route>& routes) {
    for (const auto& route : routes) {
      if (!is_news(route, change.verb)) continue;
      context().log->info(fmt::format("dry run: would {} a route", change.verb),
                          {{"route", to_string(route)}});
    }
  }

  /// Fails only if it is cancelled.
  Task<RouteResults> carry_out(const Change& change, const std::vector<Route>& routes) {
    if (routes.empty()) co_return RouteResults();
    auto answer = co_await cloud_->cloud.caller()->call(change.operation, CallKind::changing,
                                                        change.method, routes);
    if (answer && answer->size() != routes.size()) {
      answer = fail(Code::internal, "the provider gave {} results for {} routes", answer->size(),
                    routes.size());
    }
    if (!answer && answer.error().code == Code::cancelled) co_return answer;
    auto results = answer ? *std::move(answer) : RouteResults(routes.size(), fail(answer.error()));
    for (std::size_t at = 0; at < routes.size(); ++at) note_result(change, routes[at], results[at]);
    co_return results;
  }

  void note_result(const Change& change, const Route& route, const Result<void>& result) {
    const std::string_view code = result ? "ok" : to_string(result.error().code);
    context().metrics->count(route_changes, {{"change", change.verb}, {"result", code}});
    const auto text = to_string(route);
    if (result) {
      events_.forget(text);
      context().log->info("changed a route", {{"change", change.verb}, {"route", text}});
      return;
    }
    next_pass_within(retry_time);
    // An addition's failure is an event of its Node.
    if (&change == &removal && is_news(route, std::string(code))) {
      context().log->warning("a route cannot be removed",
                             {{"route", text}, {"error", result.error().message}});
    }
  }

  /// `added` has a result for each route that the plan adds.
  Task<void> report(const Plan& plan, const RouteResults& added) {
    std::vector<Task<void>> writes;
    auto results = added.begin();
    for (const auto& [node, add, was_routed] : plan.nodes) {
      const std::span its_results(results, add.size());
      results += std::ssize(add);
      const bool complete = !add.empty() && report_additions(*node, add, its_results);
      const bool routed = was_routed || complete;
      if (!says_routed(*node, routed)) writes.push_back(write_condition(*node, routed));
    }
    DAVIT_CO_CHECK(co_await kit::run_each(*context().clock, std::move(writes), {.at_once = 16}));
    co_return ok();
  }

  /// Says whether all have succeeded.
  bool report_additions(const kube::Node& node, const std::vector<Route>& routes,
                        std::span<const Result<void>> results) {
    const auto failed = std::ranges::find_if(results, std::logical_not());
    if (failed != results.end()) {
      // One that is not initialized has yet to get its addresses and providerID.
      if (node::is_initialized(node)) {
        events_.warning(node, "FailedToCreateRoute",
                        fmt::format("Could not create route {} for node {}: {}",
                                    to_string(routes[failed - results.begin()]), node.metadata.name,
                                    failed->error().message));
      }
      return false;
    }
    events_.forget(node.metadata.uid);
    for (const auto& route : routes) {
      if (is_in_cluster(route.destination, options_)) continue;
      events_.warning(node, "RouteOutsideClusterCIDR",
                      fmt::format("The route {} lies outside the cluster CIDR, so it is never "
                                  "removed",
                                  to_string(route)));
    }
    return true;
  }

  /// A failure is mended by a later pass, and holds up no other Node.
  Task<void> write_condition(const kube::Node& node, bool routed) {
    const auto written = co_await write_routed(client_, node.metadata, routed);
    if (written || written.error().code == Code::not_found) co_return ok();
    next_pass_within(retry_time);
    events_.warn_if_refused(kube::Node::resource, node.metadata, written.error());
    context().log->debug("the condition NetworkUnavailable was not written",
                         {{"node", node.metadata.name}, {"error", written.error().message}});
    co_return ok();
  }

  Context context_;
  kube::Client client_;
  std::shared_ptr<kube::Cache<kube::Node>> nodes_;
  runtime::OnChangeRecorder events_;
  Clouds clouds_;
  const NamedCloud* cloud_;
  Options options_;
  TimePoint next_pass_ = TimePoint::min();
};

void add_table_controller(runtime::Manager& manager, const Clouds& clouds, const NamedCloud& cloud,
                          const Options& options) {
  const auto reconciler = std::make_shared<RouteReconciler>(manager, clouds, cloud, options);
  const runtime::ControllerOptions pace{
      .backoff = {.first = std::chrono::seconds(1), .limit = retry_time}};
  const auto controller = std::make_shared<runtime::Controller>(
      context_for_cloud(manager.context(), cloud.name), "route", reconciler, pace);
  reconciler->controller = controller;
  controller->watch_related(manager.cache<kube::Node>(),
                            std::bind_front(&RouteReconciler::on_node_change, reconciler));
  manager.add([controller] { return controller->run(); });
}

}  // namespace

void add_controller(runtime::Manager& manager, Clouds clouds, Options options) {
  runtime::require_positive(options.period, "period");
  if (options.cluster_cidrs.empty()) throw std::invalid_argument("routes need a cluster CIDR");
  for (const auto& one : clouds.all()) {
    if (!is_passed_over(one)) add_table_controller(manager, clouds, one, options);
  }
}

}  // namespace davit::route
