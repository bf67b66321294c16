#include <limits>
#include <stdexcept>

#include "dependencies.hpp"

namespace davit::service {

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

void add_controllers(runtime::Manager& manager, Options options) {
  if (options.cluster_id.empty()) throw std::invalid_argument("the option cluster_id is empty");
  runtime::require_positive(options.request_timeout, "request_timeout");
  runtime::require_positive(options.poll_period, "poll_period");
  runtime::require_positive(options.max_polling_duration, "max_polling_duration");
  runtime::require_positive(options.retry_period, "retry_period");
  runtime::require_positive(options.sync_period, "sync_period");
  const auto deps = std::make_shared<Dependencies>(manager, std::move(options));
  // `Brokers` bounds the calls, for each broker apart.
  const runtime::ControllerOptions pace{
      .max_concurrent_reconciles = std::numeric_limits<std::size_t>::max(),
      .resync_period = deps->options.sync_period};
  runtime::add_controller(manager, make_broker_reconciler(manager, deps), pace);
  runtime::add_controller(manager, make_instance_reconciler(manager, deps), pace);
  runtime::add_controller(manager, make_binding_reconciler(manager, deps), pace);
}

}  // namespace davit::service
