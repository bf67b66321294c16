#include <algorithm>

#include <davit/broker/connect.hpp>
#include <davit/kit/rest.hpp>

#include "replies.hpp"

namespace davit::broker {
namespace {

constexpr std::size_t reply_limit = std::size_t{1} << 20U;
constexpr std::size_t catalog_limit = std::size_t{16} << 20U;

using kit::Call;

std::vector<std::string> instance_path(const Subject& subject) {
  return {"v2", "service_instances", subject.instance_id};
}

/// An empty binding id stays in the path, which `make_url` refuses: an unbind must never become a
/// deprovision.
std::vector<std::string> binding_path(const Subject& subject) {
  return {"v2", "service_instances", subject.instance_id, "service_bindings", subject.binding_id};
}

http::Query offering_query(const Subject& subject) {
  return {{"service_id", subject.service_id}, {"plan_id", subject.plan_id}};
}

Call mutation(std::string method, std::vector<std::string> path, json::Object body) {
  return {.method = std::move(method),
          .path = std::move(path),
          .query = {{"accepts_incomplete", "true"}},
          .body = std::move(body)};
}

Call deletion(std::vector<std::string> path, const Subject& subject) {
  auto query = offering_query(subject);
  query.emplace_back("accepts_incomplete", "true");
  return {.method = "DELETE", .path = std::move(path), .query = std::move(query)};
}

json::Object creation_body(const Creation& creation) {
  const auto& subject = creation.subject;
  json::Object body{{"service_id", subject.service_id}, {"plan_id", subject.plan_id}};
  if (!creation.context.empty()) body["context"] = creation.context;
  if (!creation.parameters.empty()) body["parameters"] = creation.parameters;
  return body;
}

kit::Credential credential_for(const Endpoint& endpoint) {
  if (!endpoint.token.empty()) return kit::Credential::bearer(endpoint.token);
  if (endpoint.username.empty()) return {};
  return kit::Credential::basic(endpoint.username, endpoint.password);
}

class HttpBroker final : public Broker, public std::enable_shared_from_this<HttpBroker> {
 public:
  HttpBroker(Context context, std::shared_ptr<http::Transport> transport, const Endpoint& endpoint)
      : context_(std::move(context)),
        credential_(credential_for(endpoint)),
        rest_(context_, std::move(transport),
              {.url = endpoint.url,
               .authorize = kit::fixed_credential(credential_),
               .timeout = endpoint.request_timeout}) {}

  Task<Catalog> catalog() override {
    return ask<Catalog>({.path = {"v2", "catalog"}}, &ReplyReader::to_catalog, catalog_limit);
  }

  Task<Reply> provision(Creation creation) override {
    auto body = creation_body(creation);
    body["organization_guid"] = creation.organization;
    body["space_guid"] = creation.space;
    return ask<Reply>(mutation("PUT", instance_path(creation.subject), std::move(body)),
                      &ReplyReader::to_creation);
  }

  Task<Reply> update(Change change) override {
    json::Object body;
    body["service_id"] = change.subject.service_id;
    if (!change.new_plan_id.empty()) body["plan_id"] = change.new_plan_id;
    if (!change.context.empty()) body["context"] = change.context;
    if (change.parameters) body["parameters"] = *change.parameters;
    body["previous_values"].emplace_object()["plan_id"] = change.subject.plan_id;
    return ask<Reply>(mutation("PATCH", instance_path(change.subject), std::move(body)),
                      &ReplyReader::to_update);
  }

  Task<Reply> deprovision(Subject subject) override {
    return ask<Reply>(deletion(instance_path(subject), subject), &ReplyReader::to_deletion);
  }

  Task<Reply> bind(Creation creation) override {
    return ask<Reply>(mutation("PUT", binding_path(creation.subject), creation_body(creation)),
                      &ReplyReader::to_creation);
  }

  Task<Reply> unbind(Subject subject) override {
    return ask<Reply>(deletion(binding_path(subject), subject), &ReplyReader::to_deletion);
  }

  Task<Reply> fetch_binding(Subject subject) override {
    return ask<Reply>({.path = binding_path(subject), .query = offering_query(subject)},
                      &ReplyReader::to_fetch);
  }

  Task<Reply> fetch_instance(Subject subject) override {
    return ask<Reply>({.path = instance_path(subject), .query = offering_query(subject)},
                      &ReplyReader::to_fetch);
  }

  Task<Progress> last_operation(Subject subject, std::string operation) override {
    Call call{.path = subject.binding_id.empty() ? instance_path(subject) : binding_path(subject),
              .query = offering_query(subject)};
    call.path.emplace_back("last_operation");
    if (!operation.empty()) call.query.emplace_back("operation", std::move(operation));
    return ask<Progress>(std::move(call), &ReplyReader::to_poll);
  }

 private:
  template <class T, class Meaning>
  Task<T> ask(Call call, Meaning meaning, std::size_t body_limit = reply_limit) {
    call.body_limit = body_limit;
    call.headers.set("X-Broker-API-Version", "2.17");
    return exchange<T>(shared_from_this(), std::move(call), meaning);
  }

  template <class T, class Meaning>
  static Task<T> exchange(std::shared_ptr<HttpBroker> self, Call call, Meaning meaning) {
    call.headers.set("X-Broker-API-Request-Identity", self->context_.random->uuid());
    DAVIT_CO_TRY(const auto reply, co_await self->rest_.send(std::move(call)));
    const ReplyReader reader(reply, self->context_.clock->wall_now(), self->credential_.secrets);
    co_return (reader.*meaning)();
  }

  Context context_;
  kit::Credential credential_;
  kit::RestClient rest_;
};

Result<void> check_endpoint(const Endpoint& endpoint) {
  DAVIT_CHECK(http::Url::parse(endpoint.url));
  const std::string_view rest = std::string_view(endpoint.url).substr(endpoint.url.find("//") + 2);
  if (rest.substr(0, rest.find('/')).contains('@') || rest.contains('?') || rest.contains('#')) {
    return fail(Code::invalid_argument,
                "a broker's URL takes no user, password, query or fragment");
  }
  if (endpoint.username.contains(':')) {
    return fail(Code::invalid_argument, "basic authentication allows no ':' in the username");
  }
  if (endpoint.username.empty() && !endpoint.password.empty()) {
    return fail(Code::invalid_argument, "a password needs a username");
  }
  if (!endpoint.username.empty() && !endpoint.token.empty()) {
    return fail(Code::invalid_argument, "give a username or a token, not both");
  }
  if (std::ranges::any_of(endpoint.token.reveal(), [](unsigned char c) { return c <= ' '; })) {
    return fail(Code::invalid_argument, "the token holds a space or a control character");
  }
  return ok();
}

}  // namespace

Result<std::shared_ptr<Broker>> connect(Context context, const Endpoint& endpoint,
                                        const http::TransportFactory& make_transport) {
  DAVIT_CHECK(check_endpoint(endpoint));
  DAVIT_TRY(auto transport, make_transport(context, {.tls = endpoint.tls,
                                                     .proxy = endpoint.proxy,
                                                     .refuse_link_local = true}));
  return std::make_shared<HttpBroker>(std::move(context), std::move(transport), endpoint);
}

}  // namespace davit::broker
