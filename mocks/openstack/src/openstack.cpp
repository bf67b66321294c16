#include <cstdint>

#include <davit/core/detail/json.hpp>

#include "bodies.hpp"
#include "state.hpp"

namespace davit::testing {
namespace {

/// The reply is decided on arrival and delivered after the latency, as a real server's would be.
Task<http::Response> serve_stand_in(std::shared_ptr<FakeOpenStack::State> state,
                                    http::Request request) {
  const auto route = FakeOpenStack::State::route_of(request);
  ++state->counts[route];
  auto latency = state->options.request_latency + state->options.route_latency[route];

  std::optional<Result<http::Response>> reply;
  // A copy, so that a hook may replace itself.
  if (const auto hook = state->hook) reply = hook(route, request);
  if (!reply) {
    auto answer = state->answer(request);
    latency +=
        state->options.listed_server_latency * static_cast<std::int64_t>(answer.listed_servers);
    reply = std::move(answer.response);
  }
  DAVIT_CO_CHECK(co_await state->context.clock->sleep_for(latency));
  co_return *std::move(reply);
}

class StandInTransport final : public http::Transport {
 public:
  explicit StandInTransport(http::Server::Handler handler) : handler_(std::move(handler)) {}

  Task<http::Response> send(http::Request request) override { return handler_(std::move(request)); }

 private:
  http::Server::Handler handler_;
};

}  // namespace

FakeOpenStack::FakeOpenStack(Context context) : state_(std::make_shared<State>()) {
  state_->context = std::move(context);
  add_flavor(std::string(standin::default_flavor_id), "m1.small");
  add_network(std::string(standin::default_network_id), "private");
  add("networks", {{"name", "public"}, {"tenant_id", "operator"}, {"router:external", true}});
  add("images", {{"name", "tiny"}, {"status", "active"}});
}

FakeOpenStack::Options& FakeOpenStack::options() const { return state_->options; }

std::shared_ptr<http::Transport> FakeOpenStack::transport() const {
  return std::make_shared<StandInTransport>(handler());
}

http::TransportFactory FakeOpenStack::transport_factory() const {
  return [shared = transport()](const Context& /*context*/,
                                const http::TransportOptions& /*options*/) { return shared; };
}

http::Server::Handler FakeOpenStack::handler() const {
  return
      [state = state_](http::Request request) { return serve_stand_in(state, std::move(request)); };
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
      url, standin::json_string(options().password), options().project);
}

Result<std::shared_ptr<Provider>> FakeOpenStack::provider() const {
  return openstack::make_provider(
      state_->context, [self = *this] { return self.config(); }, transport_factory());
}

std::string FakeOpenStack::add_server(std::string_view name) {
  const auto number = ++state_->servers_added;
  add_port(standin::port_body(number, options().project));
  return add_raw_server(standin::server_body(number, name, options().project), {});
}

std::string FakeOpenStack::add_raw_server(json::Object server, const json::Array& ports) {
  for (const auto& port : ports) add_port(port.as_object());
  return state_->keep_server(std::move(server));
}

std::string FakeOpenStack::State::keep_server(json::Object server) {
  auto id = standin::member_text(server, "id");
  auto& kept = servers[id];
  kept = {.body = server,
          .name = standin::member_text(server, "name"),
          .project = standin::member_text(server, "tenant_id")};
  if (const auto* flavor = server.if_contains("flavor")) {
    kept.flavor_id = standin::member_text(flavor->as_object(), "id");
  }
  if (!kept.flavor_id.empty()) server.erase("flavor");
  kept.opening = json::write(server);
  kept.opening.pop_back();
  return id;
}

void FakeOpenStack::add_port(const json::Object& port) {
  state_->ports.emplace(standin::member_text(port, "device_id"), port);
}

void FakeOpenStack::add_flavor(const std::string& id, std::string name) {
  state_->flavors[id] = std::move(name);
}

void FakeOpenStack::add_network(const std::string& id, const std::string& name) {
  add("networks", {{"id", id}, {"name", name}});
}

std::string FakeOpenStack::add(const std::string& collection, json::Object item) {
  item = state_->stamped(std::move(item), options().project);
  auto id = standin::member_text(item, "id");
  state_->collections[collection][id] = std::move(item);
  return id;
}

std::vector<json::Object> FakeOpenStack::items(const std::string& collection) const {
  auto by_id = state_->collections[collection];
  if (collection == "servers") {
    for (const auto& [id, server] : state_->servers) by_id[id] = server.body;
  } else if (collection == "ports") {
    for (const auto& [device, port] : state_->ports) by_id[standin::member_text(port, "id")] = port;
  }
  std::vector<json::Object> all;
  all.reserve(by_id.size());
  for (auto& [id, item] : by_id) all.push_back(std::move(item));
  return all;
}

void FakeOpenStack::patch_server(const std::string& id, const json::Object& patch) {
  json::Value body = state_->servers.at(id).body;
  davit::detail::apply_merge_patch(body, patch);
  add_raw_server(std::move(body.as_object()), {});
}

void FakeOpenStack::set_status(const std::string& id, std::string_view status) {
  json::Object patch;
  patch["status"] = status;
  patch_server(id, patch);
}

void FakeOpenStack::remove_server(const std::string& id) {
  state_->servers.erase(id);
  state_->ports.erase(id);
}

void FakeOpenStack::revoke_tokens() { state_->tokens.clear(); }

void FakeOpenStack::override_replies(Override hook) { state_->hook = std::move(hook); }

http::Response FakeOpenStack::serve(const http::Request& request) const {
  return state_->answer(request).response;
}

std::size_t FakeOpenStack::requests() const {
  std::size_t total = 0;
  for (const auto& [route, count] : state_->counts) total += count;
  return total;
}

std::size_t FakeOpenStack::requests(Route route) const { return state_->counts[route]; }

void FakeOpenStack::reset_request_counts() { state_->counts.clear(); }

}  // namespace davit::testing
