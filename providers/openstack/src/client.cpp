#include "client.hpp"

#include <algorithm>
#include <set>

#include <davit/core/detail/number.hpp>
#include <davit/core/detail/text.hpp>
#include <davit/kit/list_limit.hpp>

#include "page.hpp"

namespace davit::openstack {
namespace {

constexpr int newest_microversion = 93;

/// Zero unless `version` is "2.N".
int minor_version(json::View version) {
  const auto text = version.as_string().value_or("");
  return text.starts_with("2.") ? davit::detail::parse_number<int>(text.substr(2)).value_or(0) : 0;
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

Result<http::Request> request_for(const Call& call, const Token& token) {
  const auto endpoint = token.endpoints.find(call.service);
  if (endpoint == token.endpoints.end()) {
    return fail(Code::unsupported, "the catalog has no {} endpoint in region '{}'",
                service_name(call.service), token.scope.region);
  }
  http::Request request{.method = call.method, .headers = call.headers};
  DAVIT_TRY(request.url, http::make_url(endpoint->second, call.path, call.query));
  if (!call.body.empty()) request.body = json::write(call.body);
  return request;
}

std::string describe_call(const Call& call) {
  return fmt::format("the {} service's reply about {}", service_name(call.service),
                     call.path.front());
}

Result<json::Document> parse_reply(const Call& call, const Reply& reply) {
  if (reply.refusal) return fail(reply.refusal->error);
  auto document = json::Document::parse(reply.body);
  if (!document) return fail(document.error().within(describe_call(call)));
  return document;
}

/// Glance shows a resource bare, and the others wrap it in one member.
bool has_id(json::View reply) {
  return reply["id"].exists() || std::ranges::any_of(reply.members(), [](const auto& member) {
           return member.second["id"].exists();
         });
}

/// OpenStack accepts a deletion or an action with 202 or 204, and never sends us a web page.
bool is_foreign_success(const http::Request& request, const http::Response& response) {
  if (response.status >= 300) return false;
  return davit::detail::trim(response.body).starts_with('<') ||
         (response.status == 200 &&
          (request.method == "DELETE" || request.url.ends_with("/action")));
}

/// The marker names an item, and a service refuses one that has been deleted since: Nova and Glance
/// with 400, Neutron and Cinder with 404. A new listing will do.
Error page_error(const Refusal& refusal, bool has_marker) {
  auto error = refusal.error;
  if (has_marker && (refusal.status == 400 || refusal.status == 404)) {
    error.code = Code::unavailable;
  }
  return error;
}

}  // namespace

Error outcome_of(Error error, const kit::EffectTracker& effects) {
  // `effects` would make it `failed_precondition`, which a removal reads as "in use".
  if (error.code == Code::bad_reply && !effects.outcome_unknown()) error.code = Code::unreachable;
  return effects.with_true_outcome(std::move(error));
}

bool confirms_absence(const Call& call, const Refusal& refusal) {
  const bool is_not_found =
      call.service == Service::compute
          ? refusal.kind == "itemNotFound"
          : call.service == Service::image || refusal.kind.ends_with("NotFound");
  return refusal.status == 404 && refusal.from_service && is_not_found &&
         refusal.names(call.path.back());
}

Task<Client> Client::begin(std::shared_ptr<Session> session) {
  DAVIT_CO_TRY(auto login, co_await session->login());
  auto state = std::make_shared<State>();
  state->session = std::move(session);
  state->secrets.push_back(credential_of(login->connection->config));
  state->first_login = std::move(login);
  co_return Client(std::move(state));
}

Error Client::with_true_outcome(Error error) const {
  return outcome_of(with_awaited_services(std::move(error)), state_->effects);
}

Error Client::with_awaited_services(Error error) const {
  if (error.code != Code::cancelled || state_->awaited.empty()) return error;
  std::vector<std::string> names;
  for (const auto service : state_->awaited) {
    names.push_back(fmt::format("the {} service at {}", service_name(service),
                                http::printable_url(token().endpoints.at(service))));
  }
  error.message = "waiting for " + davit::detail::join(names, " and ");
  return error;
}

Task<int> Client::microversion() const {
  auto& known = facts().microversion;
  if (known) co_return *known;
  DAVIT_CO_TRY(const auto turn, co_await facts().microversion_lock.acquire());
  if (known) co_return *known;

  http::Request request{.url = version_document_url(token())};
  DAVIT_CO_TRY(const auto reply, co_await send_authorized(Service::compute, std::move(request)));
  if (reply.refusal && is_transient(reply.refusal->error.code)) {
    co_return fail(reply.refusal->error);
  }
  // Where the document is hidden, the base version still works.
  co_return known.emplace(reply.refusal ? 0 : choose_microversion(reply.body));
}

Task<Reply> Client::send_authorized(Service service, http::Request request) const {
  auto& session = *state_->session;
  const bool changes = request.method != "GET";
  for (bool replay = false;; replay = true) {
    DAVIT_CO_CHECK(co_await session.await_turn(service));
    DAVIT_CO_TRY(const auto login, co_await session.login());
    if (login->token.scope != scope() || login->token.endpoints != token().endpoints) {
      // A token goes only to the endpoints of its own catalog.
      const auto code = login->token.scope == scope() ? Code::unreachable : Code::not_mine;
      co_return fail(code, "the credentials for {} now lead to {}, or to other endpoints",
                     scope().to_string(), login->token.scope.to_string());
    }
    request.headers.set("X-Auth-Token", login->token.value.reveal());

    if (changes) DAVIT_CO_CHECK(session.context().check_may_write());
    auto response = co_await session.exchange(login->connection, service, request);
    if (changes) state_->effects.note(response);
    if (!response) {
      if (response.error().code == Code::cancelled) state_->awaited.insert(service);
      co_return fail(response.error().within(fmt::format("the {} service", service_name(service))));
    }
    const auto label = [&] { return request.method + " " + http::printable_url(request.url); };
    if (changes && is_foreign_success(request, *response)) {
      doubt_outcome();
      co_return fail(Code::bad_reply,
                     "{} answered {}, but not as OpenStack does (is it a proxy's?)", label(),
                     response->status);
    }
    if (response->status < 300) co_return Reply{.body = std::move(response->body)};
    if (response->status == 401 && !replay) {
      session.discard(*login);
      continue;
    }
    conceal(login->token.value);
    co_return Reply{.refusal =
                        read_refusal(service, label(), *response, clock().wall_now(), secrets())};
  }
}

Task<Reply> Client::send(Call call) const {
  DAVIT_CO_TRY(auto request, request_for(call, token()));
  if (call.service == Service::compute && call.needs_microversion) {
    DAVIT_CO_TRY(const int minor, co_await microversion());
    if (minor > 0) {
      request.headers.set("OpenStack-API-Version", fmt::format("compute 2.{}", minor));
      request.headers.set("X-OpenStack-Nova-API-Version", fmt::format("2.{}", minor));
    }
  }
  DAVIT_CO_TRY(auto reply, co_await send_authorized(call.service, std::move(request)));
  if (call.service == Service::compute && reply.refusal && reply.refusal->status == 406) {
    // Nova was rolled back. The next try negotiates again.
    facts().microversion.reset();
    reply.refusal->error.code = Code::unreachable;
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
  co_return parse_reply(call, reply);
}

Task<std::optional<json::Document>> Client::fetch_if_exists(Call call) const {
  DAVIT_CO_TRY(const auto reply, co_await send(call));
  if (reply.refusal && confirms_absence(call, *reply.refusal)) co_return std::nullopt;
  DAVIT_CO_TRY(auto document, parse_reply(call, reply));
  if (has_id(document.root())) co_return document;
  co_return fail(Code::bad_reply, "{} does not describe '{}'", describe_call(call),
                 call.path.back());
}

Task<json::Document> Client::create(Call call, std::string key) const {
  call.method = "POST";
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
  co_return fail(Code::bad_reply, "{} does not name the new {}", describe_call(call), key);
}

Task<void> Client::list(Call call, std::string key, ItemVisitor visit) const {
  kit::ListLimit limit;
  std::set<std::string> seen;
  const ItemVisitor visit_once = [&](json::View item) {
    auto id = item["id"].text();
    if (id.empty() || seen.insert(std::move(id)).second) visit(item);
  };
  for (bool has_marker = false;; has_marker = true) {
    DAVIT_CO_TRY(const auto reply, co_await send(call));
    if (reply.refusal) co_return fail(page_error(*reply.refusal, has_marker));
    const auto marker = read_page(reply.body, key, visit_once);
    if (!marker) co_return fail(marker.error().within(describe_call(call)));
    if (const auto counted = limit.add_page(reply.body.size(), *marker); !counted) {
      co_return fail(counted.error().within(describe_call(call)));
    }
    if (marker->empty()) co_return ok();
    // Only the marker is taken from the link: its host is often wrong behind a proxy, and the
    // token must not follow it.
    if (has_marker) call.query.pop_back();
    call.query.emplace_back("marker", *marker);
  }
}

}  // namespace davit::openstack
