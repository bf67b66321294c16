#include "inventory.hpp"

#include <algorithm>

#include <davit/http/url.hpp>

namespace davit::testing::osb {
namespace {

std::optional<BrokerVerb> verb_of(std::string_view method, bool binding, bool last_operation) {
  using enum BrokerVerb;
  if (last_operation) return method == "GET" ? std::optional(poll) : std::nullopt;
  if (method == "PUT") return binding ? bind : provision;
  if (method == "DELETE") return binding ? unbind : deprovision;
  if (method == "PATCH" && !binding) return update;
  if (method == "GET") return binding ? fetch_binding : fetch_instance;
  return std::nullopt;
}

json::Object object_at(json::View view) {
  return view.is_object() ? view.to_value().get_object() : json::Object();
}

http::Response catalog_reply(const broker::Catalog& catalog) {
  json::Array services;
  for (const auto& service : catalog.services) {
    json::Array plans;
    for (const auto& plan : service.plans) {
      json::Object item{{"id", plan.id},
                        {"name", plan.name},
                        {"description", plan.name},
                        {"bindable", plan.bindable},
                        {"plan_updateable", plan.updatable}};
      if (const auto limit = plan.maximum_polling_duration) {
        item["maximum_polling_duration"] = std::chrono::ceil<std::chrono::seconds>(*limit).count();
      }
      plans.emplace_back(std::move(item));
    }
    json::Object item{{"id", service.id},
                      {"name", service.name},
                      {"description", service.name},
                      {"bindable", true},
                      {"bindings_retrievable", service.bindings_retrievable},
                      {"instances_retrievable", service.instances_retrievable}};
    item["plans"] = std::move(plans);
    services.emplace_back(std::move(item));
  }
  json::Object body;
  body["services"] = std::move(services);
  return json_reply(200, json::write(body));
}

http::Response resource_reply(int status, const BrokerResource& resource) {
  json::Object body;
  if (resource.subject.binding_id.empty()) {
    body["dashboard_url"] = "https://dashboard.test/" + resource.subject.instance_id;
  } else {
    body["credentials"] = resource.credentials;
  }
  return json_reply(status, json::write(body));
}

http::Response busy_reply() {
  return error_reply(422, "another operation is in progress", "ConcurrencyError");
}

}  // namespace

ParsedRequest ParsedRequest::of(const http::Request& request) {
  const auto url = http::Url::parse(request.url).value_or(http::Url());
  std::vector path(std::ranges::find(url.segments, "v2"), url.segments.end());
  if (request.method == "GET" && path.size() == 2 && path[1] == "catalog") {
    return {.verb = BrokerVerb::catalog};
  }
  const bool last_operation = path.size() > 3 && path.back() == "last_operation";
  if (last_operation) path.pop_back();
  const bool binding = path.size() == 5 && path[3] == "service_bindings";
  if ((path.size() != 3 && !binding) || path[1] != "service_instances") return {};

  const auto document = json::Document::parse(request.body).value_or(json::Document());
  const auto body = document.root();
  const auto field = [&](std::string_view name) {
    return body.exists() ? body[name].text() : url.parameter(name);
  };
  return {.verb = verb_of(request.method, binding, last_operation),
          .resource = {.subject = {.instance_id = path[2],
                                   .binding_id = binding ? path[4] : "",
                                   .service_id = field("service_id"),
                                   .plan_id = field("plan_id")},
                       .parameters = object_at(body["parameters"]),
                       .context = object_at(body["context"])},
          .has_parameters = body["parameters"].exists(),
          .accepts_incomplete = url.parameter("accepts_incomplete") == "true",
          .operation = url.parameter("operation")};
}

http::Response json_reply(int status, std::string body, std::optional<Duration> retry_after) {
  http::Response response{.status = status, .body = std::move(body)};
  response.headers.set("Content-Type", "application/json");
  if (retry_after) {
    const auto seconds = std::chrono::ceil<std::chrono::seconds>(*retry_after);
    response.headers.set("Retry-After", std::to_string(seconds.count()));
  }
  return response;
}

http::Response error_reply(int status, std::string_view description, std::string_view code) {
  json::Object body;
  if (!code.empty()) body["error"] = code;
  body["description"] = description;
  return json_reply(status, json::write(body));
}

Inventory::Inventory(Context context, FakeBrokerOptions options)
    : context_(std::move(context)), options_(std::move(options)) {}

http::Response Inventory::serve(const ParsedRequest& parsed) {
  if (!parsed.verb) return error_reply(404, "no such route");
  finish_due_operations();
  const Key key(parsed.resource.subject.instance_id, parsed.resource.subject.binding_id);
  switch (*parsed.verb) {
    case BrokerVerb::catalog:
      return catalog_reply(options_.catalog);
    case BrokerVerb::provision:
    case BrokerVerb::bind:
      return create(key, parsed);
    case BrokerVerb::update:
      return update(key, parsed);
    case BrokerVerb::deprovision:
    case BrokerVerb::unbind:
      return remove(key, parsed);
    case BrokerVerb::fetch_binding:
    case BrokerVerb::fetch_instance:
      return fetch(key);
    case BrokerVerb::poll:
      return poll(key, parsed);
  }
  std::unreachable();
}

std::vector<BrokerResource> Inventory::list(bool bindings) {
  finish_due_operations();
  std::vector<BrokerResource> found;
  for (const auto& [key, resource] : resources_) {
    if (key.second.empty() != bindings) found.push_back(resource);
  }
  return found;
}

void Inventory::erase(const std::string& id) {
  const auto named = [&](const auto& entry) {
    return entry.first.first == id || entry.first.second == id;
  };
  std::erase_if(resources_, named);
  std::erase_if(operations_, named);
}

void Inventory::finish_due_operations() {
  for (auto& [key, operation] : operations_) {
    if (!operation.running || operation.ends > context_.clock->now()) continue;
    operation.running = false;
    if (!operation.doomed) store(key, operation.result);
  }
}

bool Inventory::is_busy(const Key& key) const {
  const auto found = operations_.find(key);
  return found != operations_.end() && found->second.running;
}

bool Inventory::is_offered(const broker::Subject& subject) const {
  return std::ranges::any_of(options_.catalog.services, [&](const broker::Service& service) {
    return service.id == subject.service_id &&
           std::ranges::count(service.plans, subject.plan_id, &broker::Plan::id) > 0;
  });
}

http::Response Inventory::create(const Key& key, const ParsedRequest& parsed) {
  auto resource = parsed.resource;
  if (const auto old = resources_.find(key); old != resources_.end()) {
    if (old->second.subject != resource.subject || old->second.parameters != resource.parameters) {
      return error_reply(409, "it exists with other attributes");
    }
    if (is_busy(key)) {
      return operations_.at(key).result && incomplete_.contains(key) ? accepted(key) : busy_reply();
    }
    // 200 is only for what is complete. After a failure, the repeat tries again.
    if (!incomplete_.contains(key)) return resource_reply(200, old->second);
  }
  if (!is_offered(resource.subject)) return error_reply(400, "no such service or plan");
  if (!key.second.empty()) {
    const Key instance(key.first, "");
    if (!resources_.contains(instance)) return error_reply(400, "no such instance");
    if (is_busy(instance)) return busy_reply();
    resource.credentials = {
        {"username", key.second}, {"password", context_.random->uuid()}, {"port", 5432}};
  }
  const auto deferred = change(key, parsed, resource);
  if (is_busy(key)) {
    store(key, resource);
    incomplete_.insert(key);
  }
  return deferred.value_or(resource_reply(201, resource));
}

http::Response Inventory::update(const Key& key, const ParsedRequest& parsed) {
  if (!resources_.contains(key)) return error_reply(404, "no such instance");
  if (is_busy(key)) return busy_reply();
  auto resource = resources_.at(key);
  if (!parsed.resource.subject.plan_id.empty()) {
    resource.subject = parsed.resource.subject;
    if (!is_offered(resource.subject)) return error_reply(400, "no such service or plan");
  }
  if (parsed.has_parameters) resource.parameters = parsed.resource.parameters;
  return change(key, parsed, resource).value_or(json_reply(200, "{}"));
}

http::Response Inventory::remove(const Key& key, const ParsedRequest& parsed) {
  const auto& subject = parsed.resource.subject;
  if (subject.service_id.empty() || subject.plan_id.empty()) {
    return error_reply(400, "service_id and plan_id are required");
  }
  if (!resources_.contains(key)) return json_reply(410, "{}");
  if (is_busy(key)) return operations_.at(key).result ? busy_reply() : accepted(key);
  const auto next = resources_.upper_bound(key);
  if (key.second.empty() && next != resources_.end() && next->first.first == key.first) {
    return error_reply(422, "the instance still has bindings");
  }
  return change(key, parsed, std::nullopt).value_or(json_reply(200, "{}"));
}

http::Response Inventory::fetch(const Key& key) const {
  if (!resources_.contains(key) || incomplete_.contains(key)) {
    return error_reply(404, key.second.empty() ? "no such instance" : "no such binding");
  }
  if (is_busy(key)) return busy_reply();
  return resource_reply(200, resources_.at(key));
}

http::Response Inventory::poll(const Key& key, const ParsedRequest& parsed) const {
  const auto found = operations_.find(key);
  if (found == operations_.end()) return error_reply(404, "no such operation");
  const auto& operation = found->second;
  if (!parsed.operation.empty() && operation.id != parsed.operation) {
    return error_reply(400, "that is not the last operation");
  }
  if (operation.running)
    return json_reply(200, R"({"state": "in progress"})", options_.retry_after);
  if (operation.doomed) {
    return json_reply(200, R"({"state": "failed", "description": "injected failure"})");
  }
  return operation.result ? json_reply(200, R"({"state": "succeeded"})") : json_reply(410, "{}");
}

std::optional<http::Response> Inventory::change(const Key& key, const ParsedRequest& parsed,
                                                std::optional<BrokerResource> result) {
  if (!options_.operation_time && !parsed.doomed) {
    store(key, result);
    return std::nullopt;
  }
  if (!parsed.accepts_incomplete) return error_reply(422, "it takes a while", "AsyncRequired");
  // The id needs encoding in a query, as a real one may.
  operations_[key] = {.id = fmt::format("task {}&x=/", ++operations_started_),
                      .ends = context_.clock->after(options_.operation_time.value_or(Duration())),
                      .doomed = parsed.doomed,
                      .result = std::move(result)};
  return accepted(key);
}

void Inventory::store(const Key& key, const std::optional<BrokerResource>& result) {
  incomplete_.erase(key);
  if (result) {
    resources_[key] = *result;
  } else {
    resources_.erase(key);
  }
}

http::Response Inventory::accepted(const Key& key) const {
  json::Object body;
  body["operation"] = operations_.at(key).id;
  return json_reply(202, json::write(body), options_.retry_after);
}

}  // namespace davit::testing::osb
