#include "witness.hpp"

#include <algorithm>

#include <davit/update/names.hpp>

namespace davit::simulation {

Task<void> Witness::follow(testing::ApiServer server, kube::Resource resource) {
  http::Request request;
  request.url =
      fmt::format("https://api-server.invalid/{}/{}/{}?watch=true",
                  resource.group.empty() ? "api" : "apis", resource.api_version(), resource.plural);
  const auto transport = server.transport("witness");
  DAVIT_CO_TRY(const auto watch, co_await transport->open(request));
  for (;;) {
    DAVIT_CO_TRY(const auto chunk, co_await watch.body->read(std::chrono::hours(1)));
    if (chunk.empty()) co_return fail(Code::expired, "the watch of {} ended", resource.plural);
    // The server sends whole lines.
    for (std::string_view rest = chunk; !rest.empty();) {
      const auto line = rest.substr(0, rest.find('\n'));
      rest.remove_prefix(std::min(line.size() + 1, rest.size()));
      DAVIT_CO_TRY(const auto event, json::Document::parse(line));
      take(resource, event);
    }
  }
}

void Witness::take(const kube::Resource& resource, const json::Document& event) {
  auto& events = events_[resource.plural];
  const auto object = event.root()["object"];
  const auto name = name_of(object);
  const auto previous = std::exchange(events[name], event);
  const bool deleted = event.root()["type"].as_string() == "DELETED";
  if (deleted) events.erase(name);
  if (!observer_ || !reporting_) return;
  observer_(resource, previous.root()["object"], deleted ? json::View() : object);
}

void Witness::reset() {
  events_.clear();
  reporting_ = false;
}

std::vector<json::View> Witness::all(const kube::Resource& resource) const {
  std::vector<json::View> objects;
  if (const auto events = events_.find(resource.plural); events != events_.end()) {
    for (const auto& [name, event] : events->second) objects.push_back(event.root()["object"]);
  }
  return objects;
}

json::View Witness::find(const kube::Resource& resource, const std::string& name) const {
  const auto events = events_.find(resource.plural);
  if (events == events_.end()) return {};
  const auto event = events->second.find(name);
  return event == events->second.end() ? json::View() : event->second.root()["object"];
}

std::string name_of(json::View object) { return object["metadata"]["name"].text(); }
bool is_deleting(json::View object) { return object["metadata"]["deletionTimestamp"].exists(); }
bool has_finalizer(json::View object) { return !object["metadata"]["finalizers"].items().empty(); }

std::string phase_of(json::View object) {
  const auto state = object["spec"]["state"];
  return (state.exists() ? state : object["status"]["phase"]).text();
}

bool has_condition(json::View object, std::string_view type) {
  return std::ranges::any_of(object["status"]["conditions"].items(), [&](json::View condition) {
    return condition["type"].as_string() == type && condition["status"].as_string() == "True";
  });
}

bool has_taint(json::View node, std::string_view key) {
  return std::ranges::any_of(node["spec"]["taints"].items(),
                             [&](json::View taint) { return taint["key"].as_string() == key; });
}

bool is_opted_in(json::View node) {
  return node["metadata"]["labels"][update::default_opt_in_label].exists();
}

bool opted_out_after_reboot(json::View node) {
  return !is_opted_in(node) &&
         node["metadata"]["annotations"][update::unhealthy_annotation].exists();
}

bool is_updating(json::View shadow) {
  return shadow["spec"]["state"].as_string().value_or("Idle") != "Idle";
}

std::string instance_id_in(json::View provider_id) {
  const auto text = provider_id.text();
  return text.substr(text.rfind('/') + 1);
}

std::string instance_id_of(json::View object) {
  return instance_id_in(object["spec"]["providerID"]);
}

std::string owner_id_of(json::View object) {
  return object["metadata"]["annotations"]["davit.dev/owner-id"].text();
}

}  // namespace davit::simulation
