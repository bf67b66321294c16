#include "service.hpp"

#include <algorithm>

#include <davit/core/detail/json.hpp>

namespace davit::testing {
namespace {

json::Array described_with(const json::Array& items, const std::string& words) {
  json::Array some;
  for (const auto& item : items) {
    if (text_at(item, "description").contains(words)) some.push_back(item);
  }
  return some;
}

}  // namespace

ServiceUnderTest::ServiceUnderTest(Site& site, Project& project, std::string name, int port,
                                   const json::Object& changes)
    : site_(&site), project_(&project), key_{std::move(name), "default"} {
  const kube::Service usual{
      .metadata = {.name = key_.name,
                   .ns = key_.ns,
                   .annotations = {{octavia_key + "node-selector", "pool=main"}}},
      .spec = {.type = "LoadBalancer", .ports = {{.port = port}}}};
  json::Value object = usual.to_json();
  davit::detail::apply_merge_patch(object, changes);
  site.create(kube::Service::resource, object.as_object());
}

void ServiceUnderTest::patch(std::string_view merge_patch, std::string subresource) {
  site_->patch({kube::Service::resource, key_, std::move(subresource)}, merge_patch);
}

void ServiceUnderTest::annotate(const std::string& key, std::string_view value) {
  patch(fmt::format(R"({{"metadata":{{"annotations":{{"{}":"{}"}}}}}})", key, value));
}

kube::Service ServiceUnderTest::get() const {
  const auto object = site_->get(kube::Service::resource, key_).as_object();
  const auto document = json::Document::parse(json::write(object)).value();
  return kube::Service::from_json(document.root()).value();
}

bool ServiceUnderTest::is_gone() const {
  return site_->get(kube::Service::resource, key_).is_null();
}

std::string ServiceUnderTest::address() const {
  const auto ingress = get().status.load_balancer.ingress;
  return ingress.empty() ? "" : ingress.front().ip;
}

std::string ServiceUnderTest::balancer() const {
  return get().metadata.annotations[octavia_key + "load-balancer-id"];
}

bool ServiceUnderTest::has_event(std::string_view part, std::string_view other_part) const {
  return std::ranges::any_of(site_->events(key_), [&](const std::string& event) {
    return event.contains(part) && event.contains(other_part);
  });
}

json::Array ServiceUnderTest::balancers() const {
  return project_->list("loadbalancers?name=" + full_name(key_.name));
}

json::Array ServiceUnderTest::floating_ips() const {
  return described_with(project_->list("floatingips"), key_.to_string() + " ");
}

json::Array ServiceUnderTest::groups() const {
  return described_with(project_->list("security-groups"), key_.to_string() + " ");
}

std::size_t ServiceUnderTest::resources() const {
  return balancers().size() + floating_ips().size() + groups().size();
}

std::string ServiceUnderTest::full_name(std::string_view name) {
  return fmt::format("kube_service_kubernetes_default_{}", name);
}

}  // namespace davit::testing
