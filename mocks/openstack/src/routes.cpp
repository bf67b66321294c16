#include <algorithm>
#include <cstdlib>
#include <set>

#include <regex.h>

#include "bodies.hpp"
#include "state.hpp"

namespace davit::testing {
namespace standin {
namespace {

using State = FakeOpenStack::State;
using Answer = State::Answer;

constexpr std::size_t longest_url = 8192;

Answer unauthorized() { return refuse(401, "error", "The request needs authentication."); }

/// Nova's name filter on MySQL: unanchored, blind to case, and with "|" escaped.
class NameFilter {
 public:
  explicit NameFilter(std::string_view pattern) : empty_(pattern.empty()) {
    std::string escaped;
    for (const char c : pattern) escaped += c == '|' ? std::string("\\|") : std::string(1, c);
    valid_ = regcomp(&regex_, escaped.c_str(), REG_EXTENDED | REG_ICASE | REG_NOSUB) == 0;
  }
  NameFilter(const NameFilter&) = delete;
  NameFilter& operator=(const NameFilter&) = delete;
  ~NameFilter() {
    if (valid_) regfree(&regex_);
  }

  [[nodiscard]] bool valid() const { return valid_; }
  [[nodiscard]] bool passes(const std::string& name) const {
    return empty_ || regexec(&regex_, name.c_str(), 0, nullptr, 0) == 0;
  }

 private:
  regex_t regex_{};
  bool empty_;
  bool valid_ = false;
};

/// One authenticated request.
struct Visit {
  const State& state;
  const http::Url& url;
  std::string origin;
  std::string project;
  int microversion = 1;

  [[nodiscard]] std::set<std::string> all(std::string_view parameter) const {
    std::set<std::string> values;
    for (const auto& [name, value] : url.query) {
      if (name == parameter) values.insert(value);
    }
    return values;
  }

  [[nodiscard]] std::string render(const State::Server& server) const {
    if (server.flavor_id.empty()) return server.opening + "}";
    const auto flavor = state.flavors.find(server.flavor_id);
    const auto& name = flavor == state.flavors.end() ? server.flavor_id : flavor->second;
    return fmt::format(R"({},"flavor":{}}})", server.opening,
                       flavor_in_server(server.flavor_id, name, microversion));
  }

  [[nodiscard]] Answer get_server() const {
    const auto& id = url.segments.back();
    const auto found = state.servers.find(id);
    if (found == state.servers.end() ||
        (found->second.project != project && !state.options.admin)) {
      return refuse(404, "itemNotFound", fmt::format("Instance {} could not be found.", id));
    }
    return reply_with(200, fmt::format(R"({{"server":{}}})", render(found->second)));
  }

  [[nodiscard]] Answer list_servers() const {
    const NameFilter filter(url.parameter("name"));
    if (!filter.valid()) return refuse(400, "badRequest", "The name is not a 'regex'.");
    const auto marker = url.parameter("marker");
    if (!marker.empty() && !state.servers.contains(marker)) {
      return refuse(400, "badRequest", fmt::format("marker [{}] not found", marker));
    }
    const std::size_t asked = std::strtoul(url.parameter("limit").c_str(), nullptr, 10);
    const auto limit =
        asked == 0 ? state.options.page_size : std::min(asked, state.options.page_size);

    std::string body = R"({"servers":[)";
    std::string links;
    std::size_t count = 0;
    for (auto at = state.servers.upper_bound(marker); at != state.servers.end(); ++at) {
      if (at->second.project != project || !filter.passes(at->second.name)) continue;
      body.append(count == 0 ? "" : ",").append(render(at->second));
      if (++count < limit) continue;
      auto query = url.query;
      std::erase_if(query, [](const auto& parameter) { return parameter.first == "marker"; });
      query.emplace_back("marker", at->first);
      links = fmt::format(
          R"(,"servers_links":[{{"rel":"next","href":"{}/compute/v2.1/servers/detail?{}"}}])",
          origin, http::encode_query(query));
      break;
    }
    auto answer = reply_with(200, std::move(body.append("]").append(links).append("}")));
    answer.listed_servers = count;
    return answer;
  }

  [[nodiscard]] Answer limits() const {
    const auto used = std::ranges::count_if(
        state.servers, [&](const auto& entry) { return entry.second.project == project; });
    return reply_with(
        200, fmt::format(R"({{"limits":{{"absolute":{{"totalInstancesUsed":{}}}}}}})", used));
  }

  [[nodiscard]] Answer list_flavors() const {
    json::Object body;
    auto& items = body["flavors"].emplace_array();
    for (const auto& [id, name] : state.flavors) {
      items.emplace_back(json::Object{{"id", id}, {"name", name}});
    }
    return reply_with(200, json::write(body));
  }

  [[nodiscard]] Answer flavors() const {
    const auto& id = url.segments.back();
    if (id == "flavors" || id == "detail") return list_flavors();
    if (!state.flavors.contains(id)) {
      return refuse(404, "itemNotFound", fmt::format("Flavor {} could not be found.", id));
    }
    return reply_with(200, fmt::format(R"({{"flavor":{{"id":{},"name":{}}}}})", json_string(id),
                                       json_string(state.flavors.at(id))));
  }

  [[nodiscard]] Answer ports() const {
    const auto devices = all("device_id");
    const auto ids = all("id");
    const auto fields = all("fields");
    json::Object body;
    auto& items = body["ports"].emplace_array();
    for (const auto& [device, port] : state.ports) {
      if (!devices.empty() && !devices.contains(device)) continue;
      if (!ids.empty() && !ids.contains(member_text(port, "id"))) continue;
      if (member_text(port, "tenant_id") != project && !state.options.admin) continue;
      auto& shown = items.emplace_back(json::Object()).as_object();
      for (const auto& member : port) {
        if (fields.empty() || fields.contains(member.key())) shown[member.key()] = member.value();
      }
    }
    return reply_with(200, json::write(body));
  }
};

Answer log_in(State& state, const http::Request& request, std::string_view origin) {
  const auto document = json::Document::parse(request.body);
  if (!document) return refuse(400, "error", "The body is no JSON.");
  const auto identity = document->root()["auth"]["identity"];
  if (identity["password"]["user"]["password"].as_string() != state.options.password &&
      identity["application_credential"]["secret"].as_string() != state.options.password) {
    return unauthorized();
  }
  const auto& clock = *state.context.clock;
  const auto& options = state.options;
  auto token = fmt::format("fake-token-{}", ++state.tokens_issued);
  state.tokens[token] = {.project = options.project,
                         .expires = clock.after(options.token_lifetime)};
  auto answer =
      reply_with(201, token_body(origin, options.project, clock.wall_now(),
                                 clock.wall_now() + options.token_lifetime, options.cinder));
  answer.response.headers.set("X-Subject-Token", std::move(token));
  return answer;
}

int requested_microversion(const http::Request& request) {
  const std::string header(request.headers.get("OpenStack-API-Version").value_or("compute 2.1"));
  return static_cast<int>(std::strtol(header.substr(header.find('.') + 1).c_str(), nullptr, 10));
}

}  // namespace

Answer reply_with(int status, std::string body) {
  Answer answer{.response = {.status = status, .body = std::move(body)}};
  answer.response.headers.set("Content-Type", "application/json");
  return answer;
}

Answer refuse(int status, std::string_view kind, std::string_view message) {
  return reply_with(status, fmt::format(R"({{"{}":{{"code":{},"message":{}}}}})", kind, status,
                                        json_string(message)));
}

}  // namespace standin

FakeOpenStack::Route FakeOpenStack::State::route_of(const http::Request& request) {
  const auto start =
      std::min(request.url.find('/', request.url.find("://") + 3), request.url.size());
  auto path = std::string_view(request.url).substr(start);
  path = path.substr(0, path.find('?'));
  if (request.method == "POST" && path == "/identity/v3/auth/tokens") return Route::login;
  if (request.method != "GET") return Route::other;
  if (path == "/compute/v2.1" || path == "/compute/v2.1/") return Route::discovery;
  if (path == "/network" || path == "/network/") return Route::discovery;
  if (path == "/compute/v2.1/limits") return Route::limits;
  if (path == "/compute/v2.1/servers/detail" || path == "/compute/v2.1/servers") {
    return Route::list_servers;
  }
  if (path.starts_with("/compute/v2.1/servers/")) return Route::get_server;
  if (path.starts_with("/compute/v2.1/flavors")) return Route::flavors;
  if (path == "/network/v2.0/ports") return Route::ports;
  if (path == "/network/v2.0/networks") return Route::networks;
  return Route::other;
}

FakeOpenStack::State::Answer FakeOpenStack::State::answer(const http::Request& request) {
  const auto url = http::Url::parse(request.url);
  if (!url) return standin::refuse(400, "badRequest", url.error().message);
  if (request.url.size() > standin::longest_url) return {.response = {.status = 414}};
  const auto origin = request.url.substr(0, request.url.find('/', url->scheme.size() + 3));
  const auto route = route_of(request);
  if (route == Route::login) return standin::log_in(*this, request, origin);

  const auto grant = tokens.find(request.headers.get("X-Auth-Token").value_or(""));
  if (grant == tokens.end() || grant->second.expires <= context.clock->now()) {
    return standin::unauthorized();
  }
  const standin::Visit visit{*this, *url, origin, grant->second.project,
                             standin::requested_microversion(request)};
  if (visit.microversion > options.microversion) {
    return standin::refuse(406, "computeFault", "That version is not supported by the API.");
  }
  switch (route) {
    case Route::discovery:
      if (url->segments.front() == "network") {
        return standin::reply_with(200, R"({"versions":[{"id":"v2.0","status":"CURRENT"}]})");
      }
      return standin::reply_with(
          200,
          fmt::format(
              R"({{"version":{{"id":"v2.1","status":"CURRENT","min_version":"2.1","version":"2.{}"}}}})",
              options.microversion));
    case Route::limits:
      return visit.limits();
    case Route::flavors:
      return visit.flavors();
    case Route::get_server:
      return visit.get_server();
    case Route::list_servers:
      return visit.list_servers();
    case Route::ports:
      return visit.ports();
    case Route::networks:
    case Route::login:
    case Route::other:
      break;
  }
  return answer_for_resources(request, *url, visit.project);
}

}  // namespace davit::testing
