#include <davit/kit/paging.hpp>
#include <davit/kit/quote.hpp>
#include <davit/kit/rest.hpp>

namespace davit::kit {
namespace {

/// A record costs far more memory than the "{}" that can stand for it.
constexpr std::size_t most_items = 250'000;

Task<json::Document> fetch_document(RestClient client, Call call) {
  DAVIT_CO_TRY(const auto reply, co_await client.send(call));
  if (reply.refusal || !call.is_change()) co_return reply.document();
  auto document = reply.body.empty() ? json::Document() : reply.document();
  if (!document && call.effects != nullptr) call.effects->note_unknown();
  co_return document;
}

Task<Page> fetch_page(RestClient client, Call call, std::string parameter, std::string cursor,
                      const RestClient::PageReader& read) {
  if (!cursor.empty()) {
    std::erase_if(call.query, [&](const auto& given) { return given.first == parameter; });
    call.query.emplace_back(parameter, cursor);
  }
  DAVIT_CO_TRY(auto reply, co_await client.send(std::move(call)));
  if (reply.refusal) {
    auto error = reply.refusal->error;
    // A cursor may name an item that has been deleted since. A new listing will do.
    if (!cursor.empty() && (reply.status == 400 || reply.status == 404)) {
      error.code = Code::unavailable;
    }
    co_return fail(std::move(error));
  }
  const auto bytes = reply.body.size();
  auto next = read(reply);
  if (!next) co_return fail(next.error().within("the reply to " + reply.request));
  co_return Page{.bytes = bytes, .next = *std::move(next)};
}

}  // namespace

struct RestClient::Service {
  Context context;
  std::shared_ptr<http::Transport> transport;
  RestOptions options;

  static Task<Reply> send(std::shared_ptr<const Service> self, Call call) {
    DAVIT_CO_TRY(auto request, self->request_for(call));
    auto label = call.method + ' ' + http::printable_url(request.url);
    EffectTracker effects;
    const auto send_once = [&](const Credential& credential, http::Request authorized) {
      call.secrets.insert(call.secrets.end(), credential.secrets.begin(), credential.secrets.end());
      return self->exchange(call, credential.transport, std::move(authorized), effects);
    };
    auto response = co_await send_authorized<http::Response>(self->options.authorize,
                                                             std::move(request), send_once);
    // A login that timed out, say, must not read as a change that may have taken effect.
    if (!response && call.is_change()) co_return fail(effects.with_true_outcome(response.error()));
    if (!response) co_return fail(response.error());

    Reply reply{*std::move(response), std::move(label), std::nullopt};
    if (reply.status >= 300) reply.refusal = self->read_refusal(reply, call.secrets);
    co_return reply;
  }

  [[nodiscard]] Result<http::Request> request_for(const Call& call) const {
    http::Request request{
        .method = call.method, .timeout = options.timeout, .body_limit = call.body_limit};
    DAVIT_TRY(request.url, http::make_url(options.url, call.path, call.query));
    request.headers = call.headers;
    if (!call.headers.get("Accept")) request.headers.add("Accept", "application/json");
    if (call.body.is_null()) return request;
    const auto type = call.headers.get("Content-Type");
    if (!type) request.headers.add("Content-Type", "application/json");
    const bool as_it_is = type && !type->contains("json") && call.body.is_string();
    request.body = as_it_is ? std::string(call.body.get_string()) : json::write(call.body);
    return request;
  }

  Task<http::Response> exchange(const Call& call, std::shared_ptr<http::Transport> own_transport,
                                http::Request request, EffectTracker& effects) const {
    if (call.is_change()) DAVIT_CO_CHECK(context.check_may_change());
    auto& carrier = own_transport ? *own_transport : *transport;
    auto response = co_await carrier.send(std::move(request));
    effects.note(response);
    if (call.is_change() && call.effects != nullptr) call.effects->note(response);
    if (options.on_response) options.on_response(call, response);
    if (!response && !options.name.empty()) co_return fail(response.error().within(options.name));
    co_return response;
  }

  [[nodiscard]] Refusal read_refusal(const Reply& reply, std::span<const Secret> secrets) const {
    const auto document = json::Document::parse(reply.body).value_or(json::Document());
    const auto body = document.root();
    Refusal refusal{.status = reply.status,
                    .words = (body["error"].is_object() ? body["error"] : body)["message"].text()};
    auto& error = refusal.error;
    error.code = http::code_for_status(reply.status);
    error.retry_after = http::retry_after(reply.headers, context.clock->wall_now());
    if (error.retry_after == Duration::zero()) error.retry_after.reset();
    if (options.read_refusal) options.read_refusal(refusal, body, reply.headers);
    if (!refusal.from_service && !proxy_can_tell(error.code)) error.code = Code::bad_reply;

    // Nothing else of the body is quoted: a proxy's error page may echo the whole request.
    const auto said = refusal.words.empty()
                          ? ", with no error of the service in the body (is it a proxy's?)"
                          : ": " + quotable(refusal.words, secrets);
    error.message = fmt::format("{} answered {}{}", reply.request, reply.status, said);
    return refusal;
  }
};

bool proxy_can_tell(Code code) {
  return is_transient(code) || code == Code::unauthenticated || code == Code::permission_denied;
}

Result<json::Document> Reply::document() const {
  if (refusal) return fail(refusal->error);
  auto parsed = json::Document::parse(body);
  if (!parsed) return fail(parsed.error().within("the reply to " + request));
  return parsed;
}

RestClient::RestClient(Context context, std::shared_ptr<http::Transport> transport,
                       RestOptions options)
    : service_(std::make_shared<const Service>(
          Service{std::move(context), std::move(transport), std::move(options)})) {}

Task<Reply> RestClient::send(Call call) const { return Service::send(service_, std::move(call)); }

Task<json::Document> RestClient::fetch(Call call) const {
  return fetch_document(*this, std::move(call));
}

Task<void> RestClient::list(Call call, Paging paging,
                            std::function<Result<void>(json::View)> visit) const {
  const auto read = [paging, visit = std::move(visit)](Reply& reply) -> Result<std::string> {
    DAVIT_TRY(const auto page, json::Document::consume(std::move(reply.body)));
    const auto items = paging.items.empty() ? page.root() : page.root()[paging.items];
    // Some other JSON from a proxy must not pass for an empty list.
    if (!items.is_array()) return fail(Code::bad_reply, "it has no list '{}'", paging.items);
    const auto all = items.items();
    if (all.size() > most_items) {
      return fail(Code::bad_reply, "a page has more than the limit of {} items", most_items);
    }
    for (const auto item : all) DAVIT_CHECK(visit(item));
    return paging.next ? paging.next(page.root(), reply.headers) : std::string();
  };
  return list_pages(std::move(call), std::move(paging.parameter), read);
}

Task<void> RestClient::list_pages(Call call, std::string parameter, PageReader read) const {
  const auto url = http::make_url(service_->options.url, call.path).value_or("");
  auto operation = call.method + ' ' + http::printable_url(url);
  return for_each_page(std::move(operation),
                       [client = *this, call = std::move(call), parameter = std::move(parameter),
                        read = std::move(read)](std::string cursor) {
                         return fetch_page(client, call, parameter, std::move(cursor), read);
                       });
}

}  // namespace davit::kit
