#include "cluster.hpp"

#include <stdexcept>

#include <davit/node/names.hpp>

namespace davit::bench {
namespace {

using Step = std::function<Task<void>(std::size_t)>;

constexpr std::size_t unbounded = 1024;

Task<void> take_steps(const Step& step, std::size_t& next, std::size_t count) {
  while (next < count) DAVIT_CO_CHECK(co_await step(next++));
  co_return ok();
}

Task<void> for_each_number(std::size_t count, std::size_t workers, Step step) {
  std::size_t next = 0;
  std::vector<Task<void>> tasks;
  tasks.reserve(workers);
  while (tasks.size() < workers) tasks.push_back(take_steps(step, next, count));
  co_return co_await run_all(std::move(tasks));
}

Task<void> register_node(kube::Client client, std::size_t number, NodeShape shape, TimePoint when) {
  DAVIT_CO_CHECK(co_await client.context().clock->sleep_until(when));
  const kube::Target target{.resource = kube::Node::resource};
  DAVIT_CO_CHECK(co_await client.create(target, kubelets_node(number, shape)));
  co_return ok();
}

Task<void> write_node(kube::Client client, std::size_t number) {
  const auto name = node_name(number);
  kube::Target target{.resource = kube::Node::resource, .key = {name}, .subresource = "status"};
  json::Object status;
  status["status"].emplace_object()["addresses"] =
      json::Array{json::Object{{"type", "InternalIP"}, {"address", "10.0.0.1"}},
                  json::Object{{"type", "Hostname"}, {"address", name}}};
  DAVIT_CO_CHECK(co_await client.merge_patch(target, std::move(status)));

  json::Object rest;
  auto& metadata = rest["metadata"].emplace_object();
  metadata["annotations"].emplace_object()[node::scope_annotation] = "RegionOne/project-a";
  metadata["labels"] = json::Object{{node::instance_type_label, "m1.small"},
                                    {node::zone_label, "az1"},
                                    {node::region_label, "RegionOne"},
                                    {"beta.kubernetes.io/instance-type", "m1.small"},
                                    {"failure-domain.beta.kubernetes.io/zone", "az1"},
                                    {"failure-domain.beta.kubernetes.io/region", "RegionOne"}};
  const json::Object not_ready{{"key", "node.kubernetes.io/not-ready"}, {"effect", "NoSchedule"}};
  rest["spec"] = json::Object{{"providerID", fmt::format("openstack:///{:036}", number)},
                              {"taints", json::Array(1, not_ready)}};
  target.subresource.clear();
  DAVIT_CO_CHECK(co_await client.merge_patch(target, std::move(rest)));
  co_return ok();
}

bool is_done(const kube::Node* node) {
  return node != nullptr && !node->has_taint(node::uninitialized_taint) &&
         node->status.addresses.size() > 1;
}

}  // namespace

Cluster::Cluster(testing::EventLoop& loop)
    : loop_(&loop),
      client_(bed_.client(loop.context(), {.max_concurrent_requests = unbounded})),
      nodes_(client_) {
  nodes_.on_change([this](const kube::Node* before, const kube::Node* after) {
    if (is_done(before)) --initialized_;
    if (is_done(after)) ++initialized_;
    const auto now = loop_->clock().now();
    if (before == nullptr) first_seen_[after->metadata.name] = now;
    if (is_done(after) && !is_done(before))
      waits_.push_back(now - first_seen_[after->metadata.name]);
  });
  watching_ = loop.start(nodes_.run());
}

void Cluster::clear() {
  constexpr std::size_t workers = 16;
  constexpr kube::Resource events{"", "v1", "events", "Event", true};
  for (const auto& resource : {kube::Node::resource, events}) {
    std::vector<kube::ObjectKey> keys;
    loop_
        ->run(client_.list(resource, {},
                           [&](json::View item) {
                             keys.push_back(kube::ObjectMeta::from_json(item["metadata"]).key());
                             return ok();
                           }))
        .value();
    loop_
        ->run(for_each_number(keys.size(), workers,
                              [&](std::size_t at) {
                                return client_.remove({.resource = resource, .key = keys[at]}, {});
                              }))
        .value();
  }
  waits_.clear();
  bed_.try_kubectl({"delete", "lease", "cloud-controller-manager", "--namespace=kube-system"});
  if (!loop_->run_until([this] { return nodes_.size() == 0; }, std::chrono::minutes(2))) {
    throw std::runtime_error("the Nodes of the last trial are still there");
  }
}

Task<void> Cluster::register_nodes(std::size_t count, NodeShape shape, Duration span) {
  constexpr std::size_t workers = 16;
  return for_each_number(count, workers, [=, this, start = loop_->clock().now()](std::size_t at) {
    return register_node(client_, at, shape, start + span * at / count);
  });
}

std::size_t Cluster::count_events() {
  std::size_t count = 0;
  loop_
      ->run(client_.list({"", "v1", "events", "Event", true},
                         {.field_selector = "reason=Synced", .page_size = 0},
                         [&](json::View /*event*/) {
                           ++count;
                           return ok();
                         }))
      .value();
  return count;
}

Task<void> Cluster::write_trivially(std::size_t count, std::size_t concurrency) {
  return for_each_number(count, concurrency,
                         [this](std::size_t at) { return write_node(client_, at); });
}

}  // namespace davit::bench
