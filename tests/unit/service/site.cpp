#include "site.hpp"

#include <davit/core/detail/json.hpp>
#include <davit/kube/resources.hpp>

namespace davit::service {
namespace {

constexpr std::array site_resources{instance_resource, binding_resource, broker_resource};

json::Document document_named(testing::ApiServer& server, const std::string& name) {
  for (const auto& resource : site_resources) {
    if (const auto object = server.find_json(resource, {.name = name, .ns = "shop"})) {
      return json::Document::parse(json::write(*object)).value();
    }
  }
  return {};
}

std::string merged_text(std::string_view base, std::string_view more) {
  json::Value value = parse_object(base);
  davit::detail::apply_merge_patch(value, parse_object(more));
  return json::write(value);
}

}  // namespace

Site::Site()
    : harness(
          [this](runtime::Manager& manager, const Cloud& /*cloud*/) {
            setup ? setup(manager) : add_controllers(manager, options);
          },
          // The tests must see that the controller itself removes a binding's Secret.
          {.resources = {site_resources.begin(), site_resources.end()}, .collect_garbage = false}),
      broker(harness.simulation().context(), {.authorization = "Bearer sesame"}) {
  options.connect = [this](const broker::Endpoint& endpoint) { return broker.connect(endpoint); };
  put_secret("login", "token", "sesame\n");
  add(broker_resource, "data",
      R"({"url": "https://broker.test", "auth": {"type": "Bearer", "secretName": "login"}})");
}

void Site::add(const kube::Resource& resource, const std::string& name, std::string_view spec) {
  harness.server().add_json(
      resource,
      parse_object(fmt::format(
          R"({{"metadata": {{"name": "{}", "namespace": "shop"}}, "spec": {}}})", name, spec)));
}

void Site::add_instance(std::string_view more, const std::string& name) {
  add(instance_resource, name,
      merged_text(R"({"brokerName": "data", "className": "database", "planName": "small"})", more));
}

void Site::add_binding(std::string_view more, const std::string& name) {
  add(binding_resource, name, merged_text(R"({"instanceName": "db"})", more));
}

void Site::put_secret(const std::string& name, const std::string& key, const std::string& value,
                      const std::string& ns) {
  auto& server = harness.server();
  if (!server.find<kube::SecretObject>({name, ns})) {
    server.add(kube::SecretObject{.metadata = {.name = name, .ns = ns}});
  }
  server.edit<kube::SecretObject>({.name = name, .ns = ns},
                                  [&](auto& secret) { secret.data[key] = Secret(value); });
}

void Site::patch(const kube::Resource& resource, const std::string& name, std::string_view text) {
  harness.server().patch_json(resource, {.name = name, .ns = "shop"}, parse_object(text));
}

void Site::change_instance(std::string_view spec) {
  patch(instance_resource, "db", fmt::format(R"({{"spec": {}}})", spec));
}

void Site::remove(const kube::Resource& resource, const std::string& name) {
  harness.server().remove(resource, {.name = name, .ns = "shop"});
}

void Site::set_retrievable(bool retrievable) {
  auto& service = broker.options().catalog.services.at(0);
  service.instances_retrievable = service.bindings_retrievable = retrievable;
}

void Site::provision(std::string_view more) {
  add_instance(more);
  run(2min);
  ASSERT_THAT(condition("db", "Ready"), StartsWith("True"));
}

void Site::provision_and_bind() {
  provision();
  add_binding();
  run(2min);
  ASSERT_THAT(condition("app", "Ready"), StartsWith("True"));
}

kube::SecretObject Site::secret(const std::string& name) {
  return harness.server().find<kube::SecretObject>({name, "shop"}).value_or(kube::SecretObject());
}

bool Site::exists(const kube::Resource& resource, const std::string& name) {
  return harness.server().find_json(resource, {.name = name, .ns = "shop"}).has_value();
}

json::Object Site::stored(const kube::Resource& resource, const std::string& name) {
  return harness.server()
      .find_json(resource, {.name = name, .ns = "shop"})
      .value_or(json::Object());
}

std::string Site::status(const std::string& field, const std::string& name) {
  const auto document = document_named(harness.server(), name);
  return document.root()["status"][field].text();
}

std::string Site::condition(const std::string& name, const std::string& type) {
  const auto document = document_named(harness.server(), name);
  for (const auto& item : document.root()["status"]["conditions"].items()) {
    if (item["type"].text() != type) continue;
    return fmt::format("{} {}: {}", item["status"].text(), item["reason"].text(),
                       item["message"].text());
  }
  return "none";
}

std::vector<std::string> Site::event_reasons(const std::string& name) const {
  std::vector<std::string> reasons;
  for (const auto& event : harness.events_about(name)) reasons.push_back(event.reason);
  return reasons;
}

std::vector<std::string> Site::changes() const {
  std::vector<std::string> methods;
  for (const auto& call : broker.calls()) {
    if (call.request.method != "GET") methods.push_back(call.request.method);
  }
  return methods;
}

json::Object Site::last_body() const {
  std::string body = "{}";
  for (const auto& call : broker.calls()) {
    if (!call.request.body.empty()) body = call.request.body;
  }
  return parse_object(body);
}

std::string Site::all_that_is_shown() {
  auto text = harness.simulation().logs();
  for (const auto& resource :
       {instance_resource, binding_resource, broker_resource, kube::event_resource}) {
    for (const auto& object : harness.server().list_json(resource)) text += json::write(object);
  }
  return text;
}

}  // namespace davit::service
