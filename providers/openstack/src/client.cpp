#include "client.hpp"

#include <algorithm>
#include <limits>

#include <davit/core/concurrency.hpp>
#include <davit/core/text.hpp>
#include <davit/kit/paging.hpp>

namespace davit::openstack {
namespace {

constexpr int newest_microversion = 93;

/// Zero unless `version` is "2.N".
int minor_version(json::View version) {
  const auto text = version.as_string().value_or("");
  return text.starts_with("2.") ? text::parse_number<int>(text.substr(2)).value_or(0) : 0;
}

int choose_microversion(std::string_view version_document) {
  const auto document = json::Document::parse(version_document);
  if (!document) return 0;
  const auto version = document->root()["version"];
  return std::max(minor_version(version["min_version"]),
                  std::min(minor_version(version["version"]), newest_microversion));
}

/// Older catalogs end the endpoint with the project, which has no version document.
std::string version_document_url(const Token& token) {
  auto url = token.endpoints.at(Service::compute);
  if (url.ends_with("/" + token.scope.project)) url.resize(url.rfind('/'));
  return url + "/";
}

Result<std::string> next_marker(json::View page, std::string_view key) {
  auto link = page["next"].as_string();
  for (const auto candidate : page[fmt::format("{}_links", key)].items()) {
    if (candidate["rel"].text() == "next") link = candidate["href"].as_string().value_or("");
  }
  return link ? kit::cursor_in_link(*link, "marker") : std::string();
}

/// Nova finds a server twice while it schedules it, drops the repeat from a full page, and then
/// takes that page for the last. So one that is at least half full may have a successor.
std::string marker_after_short_page(json::View page, std::size_t longest_page) {
  const auto servers = page["servers"].items();
  if (servers.empty() || servers.size() * 2 < longest_page) return "";
  return servers.back()["id"].text();
}

std::size_t longest_page_of(const Call& call) {
  constexpr std::size_t novas_default = 1000;
  const auto limit = std::ranges::find(call.query, "limit", &http::Query::value_type::first);
  if (limit == call.query.end()) return novas_default;
  return std::min(text::parse_number<std::size_t>(limit->second).value_or(0), novas_default);
}

/// Glance shows a resource bare, and the others wrap it in one member.
bool has_id(json::View reply) {
  return reply["id"].exists() || std::ranges::any_of(reply.members(), [](const auto& member) {
           return member.second["id"].exists();
         });
}

/// OpenStack accepts a deletion or an action with 202 or 204, and never sends us a web page.
bool is_foreign_success(const Call& call, const Reply& reply) {
  if (call.method == "GET" || call.read_only || reply.refusal) return false;
  return text::trim(reply.body).starts_with('<') ||
         (reply.status == 200 && (call.method == "DELETE" || call.path.back() == "action"));
}

/// Whether `refusal` is the service's own not-found for the resource that `call` addresses.
bool confirms_absence(const Call& call, const Refusal& refusal) {
  const bool is_not_found = call.service == Service::compute
                                ? refusal.kind == "itemNotFound"
                                : call.service == Service::image ||
                                      call.service == Service::load_balancer ||
                                      refusal.kind.ends_with("NotFound");
  return refusal.status == 404 && refusal.from_service && is_not_found &&
         mentions(refusal, call.path.back());
}

}  // namespace

std::string Call::list_key() const {
  if (service == Service::load_balancer && path.size() > 2) return path[2];  // A pool's members.
  const auto& collection = path.front();
  if (collection == "types") return "volume_types";
  if (collection == "os-availability-zone") return "availabilityZoneInfo";
  return text::replace_all(collection.substr(collection.starts_with("os-") ? 3 : 0), "-", "_");
}

Task<Client> Client::begin(std::shared_ptr<Session> session) {
  DAVIT_CO_TRY(auto login, co_await session->login());
  std::vector secrets{credential_of(login->connection->config), login->token.value};
  co_return Client(std::make_shared<State>(std::move(session), login, std::move(secrets)));
}

Error Client::with_true_outcome(Error error) const {
  return state_->effects.with_true_outcome(with_awaited_services(std::move(error)));
}

Error Client::with_awaited_services(Error error) const {
  if (error.code != Code::cancelled || state_->awaited.empty()) return error;
  std::vector<std::string> names;
  for (const auto service : state_->awaited) {
    names.push_back(fmt::format("the {} service at {}", service_name(service),
                                http::printable_url(token().endpoints.at(service))));
  }
  error.message = "waiting for " + text::join(names, " and ");
  return error;
}

Task<int> Client::microversion() const {
  auto& known = facts().microversion;
  if (known) co_return *known;
  DAVIT_CO_TRY(const auto turn, co_await facts().microversion_lock.acquire());
  if (known) co_return *known;

  const auto nova = rest_client(Service::compute, version_document_url(token()));
  DAVIT_CO_TRY(const auto reply, co_await nova.send({.secrets = secrets()}));
  if (reply.refusal && reply.status != 406 && is_transient(reply.refusal->error.code)) {
    co_return fail(reply.refusal->error);
  }
  // Where the document is hidden, the base version still works.
  co_return known.emplace(reply.refusal ? 0 : choose_microversion(reply.body));
}

Task<int> Client::newest_version(Service service) const {
  DAVIT_CO_CHECK(rest_client(service));
  const auto& endpoint = token().endpoints.at(service);
  const auto root = rest_client(service, endpoint.substr(0, endpoint.rfind("/v")) + "/");
  DAVIT_CO_TRY(const auto document, co_await root.fetch({.secrets = secrets()}));
  std::optional<int> newest;
  for (const auto version : document.root()["versions"].items()) {
    const auto id = version["id"].text();
    if (id.starts_with("v2.")) newest = std::max(newest, text::parse_number<int>(id.substr(3)));
  }
  if (newest) co_return *newest;
  co_return fail(Code::bad_reply, "the {} service lists no version 2", service_name(service));
}

Task<kit::Credential> Client::authorize(Service service) const {
  const auto session = state_->session;
  DAVIT_CO_CHECK(co_await session->pause_of(service).wait());
  DAVIT_CO_TRY(const auto login, co_await session->login());
  if (login->token.scope != scope() || login->token.endpoints != token().endpoints) {
    // A token goes only to the endpoints of its own catalog.
    const auto code = login->token.scope == scope() ? Code::unreachable : Code::not_mine;
    co_return fail(code, "the credentials for {} now lead to {}, or to other endpoints",
                   scope().to_string(), login->token.scope.to_string());
  }
  kit::Credential credential{.secrets = {login->token.value},
                             .transport = login->connection->transport,
                             .reject = [session, login] { session->discard(*login); },
                             .verified = true};
  credential.headers.set("X-Auth-Token", login->token.value.reveal());
  co_return credential;
}

kit::RestClient Client::rest_client(Service service, std::string url) const {
  auto options = state_->session->rest_options(service, std::move(url));
  options.authorize = [*this, service] { return authorize(service); };
  options.on_response = [*this, service, note = options.on_response](
                            const kit::Call& call, const Result<http::Response>& response) {
    note(call, response);
    if (!response && response.error().code == Code::cancelled) state_->awaited.insert(service);
    // Nova was rolled back.
    if (service == Service::compute && response && response->status == 406) {
      facts().microversion.reset();
    }
  };
  return {state_->session->context(), state_->first_login->connection->transport,
          std::move(options)};
}

Result<kit::RestClient> Client::rest_client(Service service) const {
  if (offers(service)) return rest_client(service, token().endpoints.at(service));
  return fail(Code::unsupported, "the catalog has no {} endpoint in region '{}'",
              service_name(service), scope().region);
}

Task<kit::Call> Client::prepare(Call call) const {
  if (call.service == Service::compute && call.needs_microversion) {
    DAVIT_CO_TRY(const int minor, co_await microversion());
    if (minor > 0) {
      call.headers.set("OpenStack-API-Version", fmt::format("compute 2.{}", minor));
      call.headers.set("X-OpenStack-Nova-API-Version", fmt::format("2.{}", minor));
    }
  }
  if (call.service == Service::load_balancer) call.path.insert(call.path.begin(), "lbaas");
  co_return kit::Call{.method = std::move(call.method),
                      .path = std::move(call.path),
                      .query = std::move(call.query),
                      .body = call.body.empty() ? json::Value() : json::Value(std::move(call.body)),
                      .headers = std::move(call.headers),
                      .secrets = secrets(),
                      .effects = &state_->effects,
                      .read_only = call.read_only};
}

Task<Reply> Client::send(Call call) const {
  DAVIT_CO_TRY(const auto rest, rest_client(call.service));
  DAVIT_CO_TRY(auto prepared, co_await prepare(call));
  DAVIT_CO_TRY(auto reply, co_await rest.send(std::move(prepared)));
  if (is_foreign_success(call, reply)) {
    doubt_outcome();
    co_return fail(Code::bad_reply, "{} answered {}, but not as OpenStack does (is it a proxy's?)",
                   reply.request, reply.status);
  }
  if (reply.refusal && reply.refusal->status == 404 && reply.refusal->from_service &&
      (call.method == "POST" || call.method == "PUT")) {
    // Something that the change needs is missing, such as a router.
    reply.refusal->error.code = Code::failed_precondition;
  }
  co_return reply;
}

Task<json::Document> Client::fetch(Call call) const {
  DAVIT_CO_TRY(const auto reply, co_await send(call));
  co_return reply.document();
}

Task<std::optional<json::Document>> Client::fetch_if_exists(Call call) const {
  DAVIT_CO_TRY(const auto reply, co_await send(call));
  if (reply.refusal && confirms_absence(call, *reply.refusal)) co_return std::nullopt;
  DAVIT_CO_TRY(auto document, reply.document());
  if (has_id(document.root())) co_return document;
  co_return fail(Code::bad_reply, "the reply to {} does not describe '{}'", reply.request,
                 call.path.back());
}

Task<json::Document> Client::create(Call call, json::Object members) const {
  const auto key = call.item_key();
  call.method = "POST";
  call.body[key] = std::move(members);
  DAVIT_CO_TRY(const auto reply, co_await send(call));
  if (reply.refusal) {
    auto error = reply.refusal->error;
    // Neutron and Cinder answer 404 to a bad reference. A missing router is no fault of the spec.
    const auto& kind = reply.refusal->kind;
    if (kind.ends_with("NotFound") && !kind.starts_with("ExternalGateway")) {
      error.code = Code::invalid_argument;
    }
    co_return fail(std::move(error));
  }
  auto document = json::Document::parse(reply.body);
  if (document && !document->root()[key]["id"].text().empty()) co_return document;
  doubt_outcome();
  co_return fail(Code::bad_reply, "the reply to {} does not name the new {}", reply.request, key);
}

Task<json::Document> Client::update(Call call, json::Object members,
                                    std::optional<std::int64_t> revision) const {
  const auto key = call.item_key();
  call.method = "PUT";
  call.body[key] = std::move(members);
  if (revision) call.headers.set("If-Match", fmt::format("revision_number={}", *revision));
  return fetch(std::move(call));
}

Task<bool> Client::remove(Call call) const {
  call.method = "DELETE";
  DAVIT_CO_TRY(const auto reply, co_await send(call));
  if (!reply.refusal || confirms_absence(call, *reply.refusal)) co_return !reply.refusal;
  co_return fail(reply.refusal->error);
}

Task<void> Client::list(Call call, ItemVisitor visit) const {
  return without_value(
      list_part(std::move(call), std::numeric_limits<std::size_t>::max(), std::move(visit)));
}

Task<std::string> Client::list_part(Call call, std::size_t most, ItemVisitor visit) const {
  const auto key = call.list_key();
  std::set<std::string> seen;
  const auto visit_once = [&](json::View item) -> Result<void> {
    if (!item.is_object()) return fail(Code::bad_reply, "'{}' is no list of objects", key);
    auto id = item["id"].text();
    if (id.empty() || seen.insert(std::move(id)).second) visit(item);
    return ok();
  };
  const auto longest_page = longest_page_of(call);
  std::string marker;
  const auto next = [&](json::View page, const http::Headers&) -> Result<std::string> {
    DAVIT_TRY(marker, next_marker(page, key));
    if (marker.empty() && key == "servers") marker = marker_after_short_page(page, longest_page);
    return seen.size() < most ? marker : "";
  };
  DAVIT_CO_TRY(const auto rest, rest_client(call.service));
  DAVIT_CO_TRY(auto prepared, co_await prepare(std::move(call)));
  DAVIT_CO_CHECK(co_await rest.list(std::move(prepared), {key, "marker", next}, visit_once));
  co_return marker;
}

}  // namespace davit::openstack
