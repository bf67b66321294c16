#include <algorithm>
#include <limits>
#include <span>
#include <stdexcept>

#include <davit/core/detail/text.hpp>
#include <davit/runtime/detail/options.hpp>
#include <davit/runtime/finalizer_keeper.hpp>

#include "dependencies.hpp"

namespace davit::service {
namespace {

using Keys = std::vector<kube::ObjectKey>;

kube::ObjectKey broker_of(const ServiceInstance& instance) {
  const auto& status = instance.status;
  return {.name = status.broker_may_hold_it() ? status.placement.broker : instance.spec.broker_name,
          .ns = instance.metadata.ns};
}

kube::ObjectKey broker_of(const ServiceBinding& binding) {
  return {.name = binding.status.placement.broker, .ns = binding.metadata.ns};
}

/// Waits are stored, so our own writes cannot cut one short. One of only the conditions is no step.
template <class T>
bool has_moved(const T* before, const T* after) {
  return runtime::detail::intent_changed(before, after) ||
         before->status.phase != after->status.phase || before->status.lost != after->status.lost ||
         before->status.next_call != after->status.next_call;
}

template <class T>
Keys broker_if_use_changed(const T* before, const T* after) {
  const auto uses = [](const T* object) { return object != nullptr && uses_broker(*object); };
  if (uses(before) == uses(after)) return {};
  return {broker_of(uses(after) ? *after : *before)};
}

/// Maps a changed object to those that `index` files under it.
template <class Changed, class T>
runtime::Controller::Mapper<Changed> dependents(std::shared_ptr<kube::Cache<T>> cache,
                                                std::string_view index) {
  return [cache = std::move(cache), index](const Changed* before, const Changed* after) {
    Keys keys;
    if (before != nullptr && after != nullptr && !runtime::detail::intent_changed(before, after) &&
        before->status.conditions == after->status.conditions) {
      return keys;
    }
    const auto changed = (after != nullptr ? after : before)->metadata.key().to_string();
    for (const auto& one : cache->by_index(index, changed)) keys.push_back(one->metadata.key());
    return keys;
  };
}

Keys instance_if_unblocked(const ServiceBinding* before, const ServiceBinding* after) {
  if (after != nullptr && !runtime::detail::is_released(after->metadata, finalizer)) return {};
  return {(after != nullptr ? after : before)->instance_key()};
}

}  // namespace

Dependencies::Dependencies(runtime::Manager& manager, Options given)
    : client(manager.client()),
      options(std::move(given)),
      events(manager.events("service-controller")),
      broker_objects(manager.cache<ServiceBroker>()),
      instances(manager.cache<ServiceInstance>()),
      bindings(manager.cache<ServiceBinding>()),
      brokers(client, broker_objects, options) {
  const auto broker_key = [](const auto& object) {
    return std::vector{broker_of(object).to_string()};
  };
  instances->add_index(std::string(by_broker), broker_key);
  bindings->add_index(std::string(by_broker), broker_key);
  bindings->add_index(std::string(by_instance), [](const ServiceBinding& binding) {
    return std::vector{binding.instance_key().to_string()};
  });
}

std::string list_names(const std::vector<std::string>& names) {
  const auto shown = std::min<std::size_t>(names.size(), 5);
  const auto text = detail::join(std::span(names).first(shown), ", ");
  return shown == names.size() ? text : fmt::format("{} and {} more", text, names.size() - shown);
}

void add_controllers(runtime::Manager& manager, Options options) {
  if (options.cluster_id.empty()) throw std::invalid_argument("the option cluster_id is empty");
  runtime::detail::require_positive(options.request_timeout, "request_timeout");
  runtime::detail::require_positive(options.poll_period, "poll_period");
  runtime::detail::require_positive(options.max_polling_duration, "max_polling_duration");
  runtime::detail::require_positive(options.retry_period, "retry_period");
  runtime::detail::require_positive(options.sync_period, "sync_period");
  const auto deps = std::make_shared<Dependencies>(manager, std::move(options));
  // `Brokers` bounds the calls, for each broker apart.
  const runtime::ControllerOptions pace{
      .max_concurrent_reconciles = std::numeric_limits<std::size_t>::max(),
      .resync_period = deps->options.sync_period};

  runtime::Controller brokers(manager.context(), "service-broker", make_broker_reconciler(deps),
                              pace);
  brokers.watch(deps->broker_objects, runtime::detail::intent_changed<ServiceBroker>);
  brokers.watch_related(deps->instances, broker_if_use_changed<ServiceInstance>);
  brokers.watch_related(deps->bindings, broker_if_use_changed<ServiceBinding>);
  manager.add(brokers);

  runtime::Controller instances(manager.context(), "service-instance",
                                make_instance_reconciler(deps), pace);
  instances.watch(deps->instances, has_moved<ServiceInstance>);
  instances.watch_related(deps->broker_objects,
                          dependents<ServiceBroker>(deps->instances, by_broker));
  instances.watch_related(deps->bindings, instance_if_unblocked);
  manager.add(instances);

  runtime::Controller bindings(manager.context(), "service-binding", make_binding_reconciler(deps),
                               pace);
  bindings.watch(deps->bindings, has_moved<ServiceBinding>);
  bindings.watch_related(deps->broker_objects,
                         dependents<ServiceBroker>(deps->bindings, by_broker));
  bindings.watch_related(deps->instances, dependents<ServiceInstance>(deps->bindings, by_instance));
  manager.add(bindings);

  runtime::add_finalizer_keeper<ServiceBroker>(manager, std::string(finalizer));
  runtime::add_finalizer_keeper<ServiceInstance>(manager, std::string(finalizer));
  runtime::add_finalizer_keeper<ServiceBinding>(manager, std::string(finalizer));
}

}  // namespace davit::service
