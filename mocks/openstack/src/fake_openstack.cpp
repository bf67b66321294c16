#include <array>
#include <stdexcept>

#include <davit/core/detail/json.hpp>
#include <davit/testing/fake_openstack.hpp>

#include "balancers.hpp"
#include "cinder.hpp"
#include "control.hpp"
#include "neutron.hpp"
#include "routers.hpp"
#include "security_groups.hpp"
#include "servers.hpp"
#include "subnets.hpp"
#include "traffic.hpp"

namespace davit::testing {
namespace fake_openstack {
namespace {

constexpr std::array resource_collections{"floatingips",     "loadbalancers", "ports",
                                          "security-groups", "servers",       "volumes"};

/// The store as it is by now.
Store& current(const std::shared_ptr<FakeOpenStack::State>& state) {
  state->api.store.catch_up();
  return state->api.store;
}

Item& existing(Store& store, const std::string& collection, const std::string& id) {
  auto* item = store.find(collection, id);
  if (item == nullptr) throw std::out_of_range(fmt::format("{} has no '{}'", collection, id));
  return *item;
}

json::Object named_with_metadata(std::string_view name,
                                 const std::map<std::string, std::string>& metadata) {
  json::Object body;
  body["name"] = name;
  auto& entries = body["metadata"].emplace_object();
  for (const auto& [key, value] : metadata) entries[key] = value;
  return body;
}

/// Empty for an item that is no load balancer, and whose links lead to none.
std::string balancer_linked_to(Store& store, std::string_view collection, const Item& item) {
  if (collection == "loadbalancers") return item.id;
  for (const auto* parents : {"loadbalancers", "pools"}) {
    if (const auto found = linked(store, item, parents); !found.empty()) return found[0]->balancer;
  }
  const auto* pool = store.find("pools", item.text("pool_id"));
  return pool != nullptr ? pool->balancer : "";
}

/// No fault strikes a request that steers the fake.
Task<Response> serve_client(FakeOpenStack fake, std::shared_ptr<FakeOpenStack::State> state,
                            http::Request request) {
  if (auto reply = serve_control(fake, request)) co_return *std::move(reply);
  co_return co_await carry(state, std::move(request), Duration::max());
}

std::string as_json_string(std::string_view text) { return json::write(json::Value(text)); }

FakeOpenStack::Resource summarize(Store& store, std::string_view collection, const Item& item) {
  const bool is_address = collection == "floatingips";
  FakeOpenStack::Resource resource{
      .collection = std::string(collection),
      .id = item.id,
      .name = std::string(item.text(is_address ? "floating_ip_address" : "name")),
      .project = item.project,
      .status = std::string(item.text(collection == "loadbalancers" ? provisioning : "status")),
      .deleting = item.deleting,
      .description = std::string(item.text("description")),
      .server = server_of_volume(item)};
  for (const auto& entry : object_at(item.body(), "metadata")) {
    resource.metadata.emplace(entry.key(), text_of(entry.value()));
  }
  for (const auto& tag : array_at(item.body(), "tags")) resource.tags.emplace_back(text_of(tag));
  if (const auto* flavor = store.find("flavors", text_at(object_at(item.body(), "flavor"), "id"))) {
    resource.flavor = flavor->text("name");
  }
  const auto* port = is_address ? store.find("ports", item.text("port_id")) : &item;
  if (port != nullptr && resource.server.empty()) resource.server = port->text("device_id");
  return resource;
}

}  // namespace
}  // namespace fake_openstack

FakeOpenStack::FakeOpenStack(Context context) {
  fake_openstack::Store store(context.clock);
  add_extensions(store);
  state_ = std::make_shared<State>(
      State{.context = std::move(context), .api = {.store = std::move(store)}});

  add_flavor(std::string(fake_openstack::default_flavor_id), "m1.small");
  // Shared, so that it serves whatever project the test chooses.
  add("networks", {{"id", private_network}, {"name", "private"}, {"shared", true}});
  // Saved test states refer to the ids that the next three get, so their order must stay.
  add_subnet(private_network, "private-v4", "10.0.0.0/8");
  add("networks", {{"name", "public"}, {"tenant_id", "operator"}, {"router:external", true}});
  add("images", {{"name", "tiny"}, {"status", "active"}, {"visibility", "public"}});
  add("subnets", {{"id", public_subnet},
                  {"name", "public-v4"},
                  {"tenant_id", "operator"},
                  {"network_id", public_network},
                  {"ip_version", 4},
                  {"cidr", "203.0.0.0/16"}});
  add("os-availability-zone",
      {{"id", "az1"}, {"zoneName", "az1"}, {"zoneState", json::Object{{"available", true}}}});
}

FakeOpenStack::Options& FakeOpenStack::options() const {
  return fake_openstack::current(state_).options;
}

Result<std::shared_ptr<Provider>> FakeOpenStack::provider() const {
  return openstack::make_provider(
      state_->context, [self = *this] { return self.config(); }, transport_factory());
}

std::shared_ptr<http::Transport> FakeOpenStack::transport() const {
  return fake_openstack::transport_to(state_, state_->context);
}

http::TransportFactory FakeOpenStack::transport_factory() const {
  return [state = state_](Context caller, const http::TransportOptions& /*options*/) {
    return fake_openstack::transport_to(state, std::move(caller));
  };
}

http::Server::Handler FakeOpenStack::handler() const {
  return [self = *this](http::Request request) {
    return fake_openstack::serve_client(self, self.state_, std::move(request));
  };
}

http::Response FakeOpenStack::serve(const http::Request& request) const {
  return state_->api.serve(request).response;
}

http::Response FakeOpenStack::call(std::string_view method, std::string_view path,
                                   const json::Object& body) {
  http::Request request{.method = std::string(method),
                        .url = fmt::format("{}{}", default_url, path),
                        .body = json::write(body)};
  request.headers.set("X-Auth-Token", state_->api.keystone.issue_token(state_->api.store));
  return serve(request);
}

openstack::Config FakeOpenStack::config(std::string_view url) const {
  return {
      .auth_url = fmt::format("{}/identity/v3", url),
      .auth = openstack::PasswordAuth{.user = {.id = "u"}, .password = Secret(options().password)},
      .project = {.id = options().project},
      .region = "RegionOne"};
}

std::string FakeOpenStack::cloud_conf(std::string_view url) const {
  return fmt::format(
      "[Global]\nauth-url={}/identity/v3\nuser-id=u\npassword={}\ntenant-id={}\nregion=RegionOne\n",
      url, fake_openstack::as_json_string(options().password), options().project);
}

std::string FakeOpenStack::clouds_yaml(std::string_view url) const {
  return fmt::format(R"(clouds:
  fake:
    region_name: RegionOne
    auth:
      auth_url: {}/identity/v3
      user_id: u
      password: {}
      project_id: {}
)",
                     url, fake_openstack::as_json_string(options().password),
                     fake_openstack::as_json_string(options().project));
}

std::vector<FakeOpenStack::Resource> FakeOpenStack::resources() const {
  auto& store = fake_openstack::current(state_);
  std::vector<Resource> all;
  for (const auto* collection : fake_openstack::resource_collections) {
    for (const auto& [id, item] : store.all(collection)) {
      all.push_back(fake_openstack::summarize(store, collection, item));
    }
  }
  return all;
}

std::vector<json::Object> FakeOpenStack::items(const std::string& collection) const {
  std::vector<json::Object> all;
  for (const auto& [id, item] : fake_openstack::current(state_).all(collection)) {
    all.push_back(item.body());
  }
  return all;
}

std::string FakeOpenStack::add_server(std::string_view name,
                                      const std::map<std::string, std::string>& metadata,
                                      const std::vector<std::string>& tags) {
  auto& store = fake_openstack::current(state_);
  auto body = fake_openstack::named_with_metadata(name, metadata);
  body["tags"] = json::Array(tags.begin(), tags.end());
  return make_running_server(store, store.options.project, std::move(body)).id;
}

std::string FakeOpenStack::add_raw_server(json::Object server, const json::Array& ports) {
  auto& store = fake_openstack::current(state_);
  for (const auto& port : ports) store.put_raw("ports", port.as_object()).made_by_nova = true;
  return store.put_raw("servers", std::move(server)).id;
}

std::string FakeOpenStack::add_volume(std::string_view name,
                                      const std::map<std::string, std::string>& metadata) {
  auto& store = fake_openstack::current(state_);
  return make_volume(store, store.options.project,
                     fake_openstack::named_with_metadata(name, metadata))
      .id;
}

void FakeOpenStack::add_port(const json::Object& port) {
  auto whole = port;
  whole.emplace("device_id", "");
  add("ports", std::move(whole));
}

void FakeOpenStack::add_flavor(const std::string& id, const std::string& name) {
  add("flavors", {{"id", id}, {"name", name}, {"vcpus", 2}, {"ram", 2048}, {"disk", 20}});
}

void FakeOpenStack::add_network(const std::string& id, const std::string& name) {
  add("networks", {{"id", id}, {"name", name}});
}

std::string FakeOpenStack::add_subnet(std::string_view network, std::string_view name,
                                      std::string_view cidr, const std::vector<std::string>& tags) {
  return add("subnets", {{"name", name},
                         {"network_id", network},
                         {"ip_version", cidr.contains(':') ? 6 : 4},
                         {"cidr", cidr},
                         {"shared", true},
                         {"tags", json::Array(tags.begin(), tags.end())}});
}

std::string FakeOpenStack::add(const std::string& collection, json::Object item) {
  auto& store = fake_openstack::current(state_);
  if (collection == "networks") item.emplace("router:external", false);
  auto& kept = store.put(collection, std::move(item), store.options.project);
  kept.balancer = fake_openstack::balancer_linked_to(store, collection, kept);
  if (collection == "networks") show_subnets_in_network(store, kept.id);
  if (collection == "subnets") show_subnets_in_network(store, kept.text("network_id"));
  if (collection == "volumes") begin_building_volume(store, kept);
  if (collection == "security-groups") show_rules_in_group(store, kept.id);
  if (collection == "security-group-rules") {
    show_rules_in_group(store, kept.text("security_group_id"));
  }
  if (collection == "flavors") {
    // A server shows its flavor's name.
    for (auto& [id, server] : store.all("servers")) server.shown.clear();
  }
  return kept.id;
}

std::string FakeOpenStack::copy(const std::string& collection, const std::string& id,
                                std::string_view name) {
  auto& store = fake_openstack::current(state_);
  const auto& original = fake_openstack::existing(store, collection, id);
  json::Object body;
  for (const auto* key : {"name", "description", "metadata", "tags", "flavor", "image", "size"}) {
    if (const auto* member = original.body().if_contains(key)) body[key] = *member;
  }
  if (!name.empty()) body["name"] = name;
  if (collection == "servers") return make_running_server(store, original.project, body).id;
  if (collection == "volumes") return make_volume(store, original.project, body).id;
  throw std::invalid_argument("only servers and volumes can be copied, not " + collection);
}

void FakeOpenStack::rename(const std::string& collection, const std::string& id,
                           std::string_view name) {
  fake_openstack::existing(fake_openstack::current(state_), collection, id).edit()["name"] = name;
}

void FakeOpenStack::set_status(const std::string& id, std::string_view status) {
  auto& store = fake_openstack::current(state_);
  set_server_status(store, fake_openstack::existing(store, "servers", id), status);
}

void FakeOpenStack::set_balancer_status(const std::string& id, std::string_view status) {
  auto& store = fake_openstack::current(state_);
  end_change(store, fake_openstack::existing(store, "loadbalancers", id), status);
}

void FakeOpenStack::patch_server(const std::string& id, const json::Object& patch) {
  auto& server = fake_openstack::existing(fake_openstack::current(state_), "servers", id);
  json::Value body = server.body();
  davit::detail::apply_merge_patch(body, patch);
  server.edit() = std::move(body.as_object());
  server.project = server.text("tenant_id");
}

void FakeOpenStack::remove(const std::string& collection, const std::string& id) {
  auto& store = fake_openstack::current(state_);
  if (store.find(collection, id) == nullptr) return;
  const auto* kind = fake_openstack::kind_named(collection);
  if (collection == "servers") {
    erase_server(store, id);
  } else if (kind != nullptr && kind->service == Service::network) {
    erase_from_neutron(store, collection, id);
  } else if (kind != nullptr && kind->service == Service::load_balancer) {
    erase_from_octavia(store, collection, id);
  } else {
    store.erase(collection, id);
  }
}

void FakeOpenStack::inject(Fault fault) { state_->faults.push_back(std::move(fault)); }

void FakeOpenStack::clear_faults() { state_->faults.clear(); }

void FakeOpenStack::hide(const std::string& id, TimePoint until) {
  auto& store = fake_openstack::current(state_);
  for (const auto* collection : fake_openstack::resource_collections) {
    if (auto* item = store.find(collection, id)) item->listed_from = item->found_from = until;
  }
}

void FakeOpenStack::revoke_tokens() {
  fake_openstack::current(state_);
  state_->api.keystone.revoke_tokens();
}

void FakeOpenStack::override_replies(Override hook) { state_->hook = std::move(hook); }

std::size_t FakeOpenStack::requests() const {
  std::size_t total = 0;
  for (const auto& [route, count] : state_->counts) total += count;
  return total;
}

std::size_t FakeOpenStack::requests(Route route) const { return state_->counts[route]; }

std::size_t FakeOpenStack::writes() const { return state_->writes; }

std::size_t FakeOpenStack::servers_listed() const { return state_->servers_listed; }

void FakeOpenStack::reset_request_counts() {
  state_->servers_listed = 0;
  state_->counts.clear();
  state_->writes = 0;
}

}  // namespace davit::testing
