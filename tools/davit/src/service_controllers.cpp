#include "service_controllers.hpp"

#include <davit/service/controllers.hpp>

namespace davit::command {

void declare_service_controllers(const Flags& command, std::vector<ControllerEntry>& table) {
  const auto options = std::make_shared<service::Options>();
  const auto flags = command.under("Service brokers");
  flags.custom("--broker-cluster-id", "ID", "What brokers are told that this cluster is called",
               options->cluster_id, [options](const std::string& value) -> Result<void> {
                 if (value.empty()) return fail(Code::invalid_argument, "expected some text");
                 options->cluster_id = value;
                 return ok();
               });
  flags.duration("--broker-request-timeout", options->request_timeout, "For each call of a broker");
  flags.duration("--broker-poll-period", options->poll_period,
                 "The longest wait between polls, unless the broker asks for more");
  flags.duration("--broker-max-polling-duration", options->max_polling_duration,
                 "When an operation counts as failed");
  flags.duration("--broker-sync-period", options->sync_period,
                 "Between reads of catalogs, Secrets, instances and bindings");
  flags.count("--concurrent-broker-calls", options->max_concurrent_calls, "For each broker");

  table.push_back({.name = "service-broker",
                   .manifests = "services",
                   .custom_resources = {service::broker_resource, service::instance_resource,
                                        service::binding_resource},
                   .add = [options](runtime::Manager& manager) {
                     options->proxy = http::ProxyOptions::from(Environment::of_process());
                     service::add_controllers(manager, *options);
                   }});
}

}  // namespace davit::command
