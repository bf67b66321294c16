#include "channel.hpp"

#include <boost/describe/enum_to_string.hpp>

#include "status.hpp"

namespace davit::kube::detail {
namespace {

constexpr Metric kube_requests{.name = "davit_kube_requests_total",
                               .help = "Requests to the Kubernetes API, by HTTP status."};
constexpr Metric kube_request_duration{.name = "davit_kube_request_duration_seconds",
                                       .help = "Time until the Kubernetes API answered."};

constexpr int max_throttled_retries = 10;
/// A cache counts as healthy while its watch is being opened, so this must stay small.
constexpr int max_loading_retries = 5;
constexpr Duration loading_pause = std::chrono::seconds(1);
constexpr Duration notable_pause = std::chrono::seconds(5);
constexpr std::size_t max_error_body = std::size_t{64} << 10U;

std::string_view name_of(Verb verb) {
  return verb == Verb::remove ? "delete" : boost::describe::enum_to_string(verb, "");
}

std::string method_of(Verb verb) {
  if (verb == Verb::create) return "POST";
  if (verb == Verb::update) return "PUT";
  if (verb == Verb::patch) return "PATCH";
  return verb == Verb::remove ? "DELETE" : "GET";
}

/// The server decodes a path before it routes, so even an escaped "/" would lead elsewhere.
Result<void> append_name(std::vector<std::string>& path, std::string_view what,
                         const std::string& name) {
  if (name.empty()) return fail(Code::invalid_argument, "the {} is empty", what);
  if (name == "." || name == ".." || name.find_first_of("/%") != std::string::npos) {
    return fail(Code::invalid_argument, "a {} cannot be '.' or '..', or hold '/' or '%'", what);
  }
  path.push_back(name);
  return ok();
}

Result<std::vector<std::string>> path_of(const Call& call) {
  const auto& [resource, key, subresource] = call.target;
  std::vector<std::string> path;
  path.emplace_back(resource.group.empty() ? "api" : "apis");
  if (!resource.group.empty()) path.emplace_back(resource.group);
  if (!resource.version.empty()) path.emplace_back(resource.version);
  if (call.verb == Verb::discover) return path;

  const bool reads_many = call.verb == Verb::list || call.verb == Verb::watch;
  if (resource.namespaced && !(reads_many && key.ns.empty())) {
    path.emplace_back("namespaces");
    DAVIT_CHECK(append_name(path, "namespace", key.ns));
  }
  path.emplace_back(resource.plural);
  if (reads_many || (call.verb == Verb::create && subresource.empty())) return path;

  DAVIT_CHECK(append_name(path, "name", key.name));
  if (!subresource.empty()) DAVIT_CHECK(append_name(path, "subresource", subresource));
  return path;
}

bool is_http_success(int status) { return status >= 200 && status < 300; }

/// A webhook, a policy or a decoder may quote the Secret that it refuses, in any spelling.
std::string without_echo(std::string words, int status) {
  const bool about_the_request =
      status == 401 || status == 403 || status == 404 || status == 409 || status == 429;
  const bool by_admission =
      words.contains("admission webhook") || words.contains("AdmissionPolicy");
  if (about_the_request && !by_admission) return words;
  return fmt::format("HTTP {}{}; the server's words are left out, since they may quote the Secret",
                     status, by_admission ? " from admission control" : "");
}

Result<http::Request> encode(const Channel& channel, const Call& call) {
  DAVIT_TRY(const auto path, path_of(call));
  DAVIT_TRY(auto url, http::make_url(channel.server_url, path, call.query));
  http::Request request{.method = method_of(call.verb),
                        .url = std::move(url),
                        .body = call.body,
                        .timeout = channel.options.request_timeout};
  request.headers.add("Accept", "application/json");
  if (!call.body.empty()) {
    request.headers.add("Content-Type", call.verb == Verb::patch ? "application/merge-patch+json"
                                                                 : "application/json");
  }
  return request;
}

/// `status` is zero if there was no reply.
void record(const Context& context, const Call& call, int status, TimePoint start) {
  const auto verb = name_of(call.verb);
  const auto resource = metric_label(call.target);
  const auto code = status == 0 ? "error" : std::to_string(status);
  const std::chrono::duration<double> taken = context.clock->now() - start;
  context.metrics->count(kube_requests, {{"verb", verb}, {"resource", resource}, {"code", code}});
  context.metrics->observe(kube_request_duration, {{"verb", verb}, {"resource", resource}},
                           taken.count());
  context.log->trace(
      "Kubernetes request",
      {{"verb", verb}, {"resource", resource}, {"name", call.target.key.name}, {"code", code}});
}

/// Sends `call` once, or twice if its credential had to be renewed. `method` says how it is read.
template <class Reply>
Task<Reply> exchange(Channel& channel, Call& call,
                     Task<Reply> (http::Transport::*method)(http::Request)) {
  const auto& context = channel.context;
  auto request = encode(channel, call);
  if (!request) co_return call.failed(request.error());
  DAVIT_CO_CHECK(co_await channel.limiter.wait());
  if (request->method != "GET") {
    if (const auto may = context.check_may_write(); !may) co_return call.failed(may.error());
  }
  const auto authorize = [&] { return channel.authorize(channel.options.request_timeout); };
  const auto carry = [&](const kit::Credential& credential, http::Request authorized) {
    call.secrets.insert(call.secrets.end(), credential.secrets.begin(), credential.secrets.end());
    auto& transport = credential.transport ? *credential.transport : *channel.transport;
    return (transport.*method)(std::move(authorized));
  };
  const auto start = context.clock->now();
  auto reply = co_await kit::send_authorized<Reply>(authorize, *std::move(request), carry);
  record(context, call, reply ? reply->status : 0, start);
  if (!reply) co_return call.failed(reply.error());
  co_return reply;
}

/// The server fills its own cache of a resource at the first request for it, as after a CRD is
/// installed, and may refuse lists and watches until then.
bool is_loading(const Error& refusal) {
  return refusal.message.starts_with("storage is (re)initializing");
}

/// The server asks for longer pauses as the loading drags on. That is for the caller to report.
bool loads_briefly(const Channel& channel, const Call& call, const http::Response& reply,
                   int retries) {
  if (reply.status != 429 || retries >= max_loading_retries) return false;
  const auto refusal = error_from_reply(reply, channel.context.clock->wall_now(), call.secrets);
  return is_loading(refusal) && refusal.retry_after <= loading_pause;
}

/// Holds back every request if the reply asks for that, and gives the wait that it names.
std::optional<Duration> pause_if_throttled(Channel& channel, const Call& call,
                                           const http::Response& reply) {
  // An eviction's 429 speaks of one disruption budget, not of the server's load.
  if (reply.status != 429 || call.target.subresource == "eviction") return std::nullopt;
  const auto refusal = error_from_reply(reply, channel.context.clock->wall_now(), call.secrets);
  const auto wait = refusal.retry_after;
  // This one speaks of one resource, whose cache in the server may never fill.
  if (!wait || is_loading(refusal)) return std::nullopt;
  const auto pause = std::min(*wait, channel.options.max_throttle_wait);
  channel.context.log->log(pause >= notable_pause ? LogLevel::warning : LogLevel::debug,
                           "the Kubernetes API asks for a pause",
                           {{"wait", format_duration(pause)}, {"error", refusal.message}});
  channel.limiter.pause_for(pause);
  return wait;
}

}  // namespace

std::string Call::operation() const {
  auto text = fmt::format("{} {}", name_of(verb), target.resource.plural);
  if (!target.subresource.empty()) text.append("/").append(target.subresource);
  if (!target.key.name.empty()) return fmt::format("{} '{}'", text, target.key.to_string());
  return target.key.ns.empty() ? text : fmt::format("{} in '{}'", text, target.key.ns);
}

std::unexpected<Error> Call::failed(const Error& error) const {
  return fail(error.within(operation()));
}

std::string metric_label(const Target& target) {
  std::string label(target.resource.plural);
  if (!target.resource.group.empty()) label.append(".").append(target.resource.group);
  if (!target.subresource.empty()) label.append("/").append(target.subresource);
  return label;
}

Call collection_call(Verb verb, const Resource& resource, const ListOptions& options) {
  Call call{.verb = verb, .target = {.resource = resource, .key = {.ns = options.ns}}};
  if (!options.label_selector.empty()) {
    call.query.emplace_back("labelSelector", options.label_selector);
  }
  if (!options.field_selector.empty()) {
    call.query.emplace_back("fieldSelector", options.field_selector);
  }
  return call;
}

Task<http::Response> Channel::send(Call& call) {
  const auto counted = co_await in_progress.acquire();
  // The slot comes first, so that a pause also holds those who queued before it began.
  DAVIT_CO_TRY(const auto slot, co_await slots.acquire());
  Duration waited{};
  for (int retries = 0;; ++retries) {
    DAVIT_CO_TRY(auto reply, co_await exchange(*this, call, &http::Transport::send));
    if (loads_briefly(*this, call, reply, retries)) {
      DAVIT_CO_CHECK(co_await context.clock->sleep_for(loading_pause));
      continue;
    }
    // A 429 has had no effect, so even a write is safe to repeat.
    const auto wait = pause_if_throttled(*this, call, reply);
    if (!wait || retries == max_throttled_retries) co_return reply;
    waited += *wait;
    if (waited > options.max_throttle_wait) co_return reply;
  }
}

Result<json::Document> Channel::decode(const Call& call, const http::Response& reply) const {
  if (!is_http_success(reply.status)) {
    auto error = error_from_reply(reply, context.clock->wall_now(), call.secrets);
    if (call.target.resource.plural == "secrets" && !call.body.empty()) {
      error.message = without_echo(std::move(error.message), reply.status);
    }
    return call.failed(error);
  }
  auto document = parse_from_server(reply.body);
  if (!document) return call.failed(document.error());
  if (!document->root().is_object()) {
    return call.failed({.code = Code::bad_reply, .message = "the reply is no JSON object"});
  }
  return document;
}

Task<std::unique_ptr<http::BodyStream>> Channel::open(Call& call) {
  for (int retries = 0;; ++retries) {
    DAVIT_CO_TRY(auto reply, co_await exchange(*this, call, &http::Transport::open));
    if (is_http_success(reply.status)) co_return std::move(reply.body);

    // Its status counts even if its body is lost.
    http::Response refusal{.status = reply.status, .headers = std::move(reply.headers)};
    while (refusal.body.size() < max_error_body) {
      const auto chunk = co_await reply.body->read(options.request_timeout);
      if (!chunk || chunk->empty()) break;
      refusal.body += *chunk;
    }
    if (!loads_briefly(*this, call, refusal, retries)) {
      co_return call.failed(error_from_reply(refusal, context.clock->wall_now(), call.secrets));
    }
    DAVIT_CO_CHECK(co_await context.clock->sleep_for(loading_pause));
  }
}

}  // namespace davit::kube::detail
