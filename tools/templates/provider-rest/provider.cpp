#include "provider.hpp"

#include <davit/kit/rest.hpp>
#include <davit/kit/yaml.hpp>

namespace {

using namespace davit;

/// Reads {"error": {"code": "server_not_found", "message": "..."}}.
void read_refusal(kit::Refusal& refusal, json::View body, const http::Headers& /*headers*/) {
  const auto kind = body["error"]["code"].text();
  auto& code = refusal.error.code;
  refusal.from_service = !kind.empty();  // So a proxy's 404 is never `not_found`.
  // Nor is the service's own 404 for an image or a path.
  if (code == Code::not_found && kind != "server_not_found") code = Code::invalid_argument;
  if (kind == "quota_exceeded") code = Code::quota_exceeded;
}

Result<InstanceStatus> read_server(json::View server, const Scope& scope) {
  using enum InstanceState;
  static const std::map<std::string, InstanceState> states{
      {"new", pending}, {"on", running}, {"off", stopped}, {"error", failed}, {"dying", deleting}};
  const auto state = server["status"].text();
  InstanceStatus::Fields fields{.identifier = {"acme", server["id"].text(), scope.region, scope},
                                .name = server["name"].text(),
                                .state = states.contains(state) ? states.at(state) : other,
                                .native_state = state,
                                .machine_type = server["type"].text(),
                                .created = parse_timestamp(server["created"].text())};
  for (const auto ip : server["ips"].items()) fields.addresses.push_back({.address = ip.text()});
  const auto labels = server["labels"];
  const OwnerMark mark{labels["davit-cluster"].text(), labels["davit-owner"].text()};
  if (mark.validate()) fields.owner = mark;
  return InstanceStatus::make(std::move(fields));
}

bool is_elsewhere(const InstanceIdentifier& id, const Scope& scope) {
  return !id.location.empty() && id.location != scope.region;
}

class RestProvider final : public Provider {
 public:
  explicit RestProvider(kit::RestClient api) : api_(std::move(api)) {}

  [[nodiscard]] std::string name() const override { return "acme"; }
  [[nodiscard]] std::set<SpecField> supported_fields() const override {
    return {SpecField::user_data};
  }

  /// The cloud is asked, since a token for another project finds none of our servers.
  Task<Scope> scope() override {
    if (!scope_.project.empty()) co_return scope_;
    DAVIT_CO_TRY(const auto account, co_await api_.fetch({.path = {"account"}}));
    scope_ = {account.root()["region"].text(), account.root()["project"].text()};
    if (scope_.project.empty()) co_return fail(Code::bad_reply, "the account names no project");
    co_return scope_;
  }

  Task<Lookup> find(InstanceIdentifier id) override {
    DAVIT_CO_TRY(const auto here, co_await scope());
    if (is_elsewhere(id, here)) co_return NotMine{"it is in another region"};
    const auto reply = co_await api_.fetch({.path = {"servers", id.id}});
    if (reply) co_return read_server(reply->root(), here);
    if (reply.error().code == Code::not_found) co_return Absent{here};
    co_return fail(reply.error());
  }

  Task<std::vector<InstanceStatus>> list(InstanceFilter filter) override {
    DAVIT_CO_TRY(const auto here, co_await scope());
    kit::Call call{.path = {"servers"}};
    if (filter.owner) call.query = {{"label", "davit-owner=" + filter.owner->owner}};
    const auto next = [](json::View page, const auto&) { return page["next_cursor"].text(); };
    const kit::Paging paging{.items = "servers", .parameter = "cursor", .next = next};
    std::vector<InstanceStatus> servers;
    const auto keep = [&](json::View server) -> Result<void> {
      DAVIT_TRY(const auto status, read_server(server, here));
      if (filter.passes(status)) servers.push_back(status);
      return ok();
    };
    DAVIT_CO_CHECK(co_await api_.list(call, paging, keep));
    co_return servers;
  }

  Task<Creation> create(InstanceSpec spec, OwnerMark mark) override {
    const auto existing = co_await list({.owner = mark});
    // However the search failed, the code must say that nothing was made.
    if (!existing) co_return fail(kit::EffectTracker().with_true_outcome(existing.error()));
    if (!existing->empty()) co_return existing->front();
    json::Object body{{"name", spec.name}, {"image", spec.image}, {"type", spec.machine_type}};
    body["labels"] = {{"davit-cluster", mark.cluster}, {"davit-owner", mark.owner}};
    body["user_data"] = spec.user_data.reveal();
    kit::Call call{.method = "POST", .path = {"servers"}, .body = body};
    call.secrets = {spec.user_data};  // An error may echo it.
    DAVIT_CO_TRY(const auto reply, co_await api_.fetch(call));
    co_return read_server(reply.root(), scope_);
  }

  Task<void> destroy(InstanceIdentifier id) override {
    DAVIT_CO_TRY(const auto here, co_await scope());
    if (is_elsewhere(id, here)) co_return fail(Code::not_mine, "it is in another region");
    const auto reply = co_await api_.fetch({.method = "DELETE", .path = {"servers", id.id}});
    co_return reply || reply.error().code == Code::not_found ? ok() : fail(reply.error());
  }

 private:
  kit::RestClient api_;
  Scope scope_;
};

Result<std::shared_ptr<Provider>> make(const ProviderSettings& settings) {
  const auto& context = settings.context;
  if (settings.config_file.empty()) return fail(Code::invalid_argument, "give --cloud-config");
  DAVIT_TRY(const auto file, kit::yaml::read(settings.config_file));
  DAVIT_TRY(const auto url, file["url"].as_text());
  DAVIT_TRY(const auto token, file["token"].as_text());
  if (url.empty() || token.empty()) return kit::fail_at(file.place, "give 'url' and 'token'");
  const auto proxy = http::ProxyOptions::from(settings.environment);
  DAVIT_TRY(const auto transport, http::make_transport(context, {.proxy = proxy}));
  const auto authorize = kit::fixed_credential(kit::Credential::bearer(Secret(token)));
  return std::make_shared<RestProvider>(kit::RestClient(
      context, transport, {.url = url, .authorize = authorize, .read_refusal = read_refusal}));
}

}  // namespace

ProviderEntry provider_entry() { return {.name = "acme", .description = "REST", .make = make}; }
