#include "resources.hpp"

#include <davit/core/detail/json.hpp>
#include <davit/runtime/detail/status_fields.hpp>

namespace davit::service {
namespace {

using runtime::detail::writable_parts;

ParameterSpec parameters_in(json::View spec) {
  ParameterSpec parameters;
  if (spec["parameters"].is_object())
    parameters.values = spec["parameters"].to_value().get_object();
  for (const auto& item : spec["parametersFrom"].items()) {
    const auto reference = item["secretKeyRef"];
    parameters.sources.push_back(
        {.secret = reference["name"].text(), .key = reference["key"].text()});
  }
  return parameters;
}

}  // namespace

Result<ServiceBroker> ServiceBroker::from_json(json::View view) {
  const auto spec = view["spec"];
  const auto status = view["status"];
  ServiceBroker broker{
      .metadata = kube::ObjectMeta::from_json(view["metadata"]),
      .spec = {.url = spec["url"].text(),
               .ca_bundle = spec["caBundle"].text(),
               .skip_verification = spec["insecureSkipTLSVerify"].as_bool().value_or(false),
               .bearer = spec["auth"]["type"].as_string() == "Bearer",
               .secret_name = spec["auth"]["secretName"].text()},
      .status = {.held_secret = status["heldSecret"].text(),
                 .conditions = runtime::Conditions::from_json(status["conditions"])}};
  for (const auto& item : status["classes"].items())
    broker.status.classes.push_back(item.to_value());
  return broker;
}

json::Object ServiceBroker::to_json() const {
  json::Object object;
  detail::put(object, "heldSecret", status.held_secret);
  if (!status.classes.empty()) object["classes"] = status.classes;
  runtime::detail::put_conditions(object, status.conditions);
  return writable_parts(metadata, std::move(object));
}

Result<ServiceInstance> ServiceInstance::from_json(json::View view) {
  const auto spec = view["spec"];
  DAVIT_TRY(auto status, Record::from_json(view["status"]));
  return ServiceInstance{.metadata = kube::ObjectMeta::from_json(view["metadata"]),
                         .spec = {.broker_name = spec["brokerName"].text(),
                                  .class_name = spec["className"].text(),
                                  .plan_name = spec["planName"].text(),
                                  .parameters = parameters_in(spec)},
                         .status = std::move(status)};
}

json::Object ServiceInstance::to_json() const { return writable_parts(metadata, status.to_json()); }

Result<ServiceBinding> ServiceBinding::from_json(json::View view) {
  const auto spec = view["spec"];
  DAVIT_TRY(auto status, Record::from_json(view["status"]));
  ServiceBinding binding{.metadata = kube::ObjectMeta::from_json(view["metadata"]),
                         .spec = {.instance_name = spec["instanceName"].text(),
                                  .secret_name = spec["secretName"].text(),
                                  .parameters = parameters_in(spec)},
                         .status = std::move(status)};
  if (binding.spec.secret_name.empty()) binding.spec.secret_name = binding.metadata.name;
  return binding;
}

json::Object ServiceBinding::to_json() const { return writable_parts(metadata, status.to_json()); }

}  // namespace davit::service
