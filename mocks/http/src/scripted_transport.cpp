#include <algorithm>
#include <deque>
#include <stdexcept>
#include <utility>

#include <davit/core/concurrency.hpp>
#include <davit/core/sync.hpp>
#include <davit/http/url.hpp>
#include <davit/testing/scripted_transport.hpp>

namespace davit::testing {
namespace {

using Chunk = ScriptedTransport::Chunk;
using Route = ScriptedTransport::Route;
using StreamEnd = ScriptedTransport::StreamEnd;

class RequestPattern {
 public:
  RequestPattern(std::string method, std::string_view text)
      : method_(std::move(method)), any_origin_(text.starts_with('/')) {
    auto url = http::Url::parse(fmt::format("{}{}", any_origin_ ? "http://any" : "", text));
    if (!url) throw std::invalid_argument("ScriptedTransport: " + url.error().message);
    url_ = *std::move(url);
  }

  [[nodiscard]] bool matches(const http::Request& request) const {
    const auto url = http::Url::parse(request.url);
    if (!url || !fits(method_, request.method)) return false;
    const bool same_origin =
        url->scheme == url_.scheme && url->host == url_.host && url->port == url_.port;
    return (any_origin_ || same_origin) && std::ranges::equal(url_.segments, url->segments, fits) &&
           std::ranges::all_of(url_.query, [&](const auto& parameter) {
             return std::ranges::count(url->query, parameter) > 0;
           });
  }

  [[nodiscard]] std::size_t parameters() const { return url_.query.size(); }

 private:
  static bool fits(const std::string& wanted, const std::string& seen) {
    return wanted == "*" || wanted == seen;
  }

  std::string method_;
  bool any_origin_;
  http::Url url_;
};

Task<void> hang_until_cancelled() { return Signal().wait(); }

class ScriptedBody final : public http::BodyStream {
 public:
  ScriptedBody(std::shared_ptr<Clock> clock, std::deque<Chunk> chunks, StreamEnd end)
      : clock_(std::move(clock)), chunks_(std::move(chunks)), end_(end) {}

  Task<std::string> read(Duration silence) override {
    return with_deadline(*clock_, silence, next());
  }

  Task<std::string> next() {
    while (!chunks_.empty()) {
      const auto delay = chunks_.front().delay;
      if (delay > Duration::zero()) DAVIT_CO_CHECK(co_await clock_->sleep_for(delay));
      auto bytes = std::move(chunks_.front().bytes);
      chunks_.pop_front();
      if (!bytes.empty()) co_return bytes;
    }
    if (end_ == StreamEnd::broken) co_return fail(Code::unavailable, "the reply was cut short");
    if (end_ == StreamEnd::silent) DAVIT_CO_CHECK(co_await hang_until_cancelled());
    co_return std::string();
  }

 private:
  std::shared_ptr<Clock> clock_;
  std::deque<Chunk> chunks_;
  StreamEnd end_;
};

}  // namespace

Route& Route::reply(int status, std::string body) {
  http::Response response{.status = status, .body = std::move(body)};
  if (!response.body.empty()) response.headers.set("Content-Type", "application/json");
  return reply(std::move(response));
}

Route& Route::reply(http::Response response) {
  return call([response = std::move(response)](const http::Request&) { return response; });
}

Route& Route::call(Handler handler) {
  // Answers are copied, and a handler's own state must last from one call to the next.
  return add({.handler = [shared = std::make_shared<Handler>(std::move(handler))](
                             const http::Request& request) { return (*shared)(request); }});
}

Route& Route::fail(Error error) {
  return call([error = std::move(error)](const http::Request&) { return davit::fail(error); });
}

Route& Route::fail(Code code) {
  return fail(davit::fail(code, "injected {}", to_string(code)).error());
}

Route& Route::hang() { return add({}); }

Route& Route::stream(int status, std::vector<Chunk> chunks, StreamEnd end) {
  reply(status);
  answers_.back().chunks = std::move(chunks);
  answers_.back().end = end;
  return *this;
}

Route& Route::header(std::string name, std::string value) {
  if (answers_.empty()) throw std::logic_error("ScriptedTransport: header() must follow an answer");
  answers_.back().headers.set(std::move(name), std::move(value));
  return *this;
}

Route& Route::after(Duration delay) {
  next_delay_ = delay;
  return *this;
}

Route& Route::add(Answer answer) {
  answer.delay = std::exchange(next_delay_, Duration::zero());
  answers_.push_back(std::move(answer));
  return *this;
}

Route::Answer Route::take() {
  ++calls_;
  used_ = std::min(used_ + 1, answers_.size());
  return answers_[used_ - 1];
}

struct ScriptedTransport::State {
  std::shared_ptr<Clock> clock;
  /// A deque, since `on` hands out references.
  std::deque<std::pair<RequestPattern, Route>> routes;
  std::vector<http::Request> requests;
  std::vector<http::TransportOptions> factory_calls;

  Result<Route::Answer> answer_for(const http::Request& request) {
    std::pair<RequestPattern, Route>* best = nullptr;
    for (auto& entry : routes) {
      if (entry.second.answers_.empty() || !entry.first.matches(request)) continue;
      if (best == nullptr || entry.first.parameters() >= best->first.parameters()) best = &entry;
    }
    if (best != nullptr) return best->second.take();
    return fail(Code::unsupported, "ScriptedTransport has no answer for {} {}", request.method,
                http::printable_url(request.url));
  }

  static Task<http::StreamedResponse> open(std::shared_ptr<State> state, http::Request request) {
    state->requests.push_back(request);
    DAVIT_CO_TRY(auto answer, state->answer_for(request));
    if (answer.delay > Duration::zero()) {
      DAVIT_CO_CHECK(co_await state->clock->sleep_for(answer.delay));
    }
    if (!answer.handler) DAVIT_CO_CHECK(co_await hang_until_cancelled());
    DAVIT_CO_TRY(auto response, answer.handler(request));
    for (const auto& [name, value] : answer.headers.fields()) response.headers.set(name, value);

    std::deque<Chunk> chunks(answer.chunks.begin(), answer.chunks.end());
    chunks.push_front({.bytes = std::move(response.body)});
    co_return http::StreamedResponse{
        .status = response.status,
        .headers = std::move(response.headers),
        .body = std::make_unique<ScriptedBody>(state->clock, std::move(chunks), answer.end)};
  }

  static Task<http::Response> send(std::shared_ptr<State> state, http::Request request) {
    const auto limit = request.body_limit;
    DAVIT_CO_TRY(auto opened, co_await open(std::move(state), std::move(request)));
    http::Response response{.status = opened.status, .headers = std::move(opened.headers)};
    while (true) {
      DAVIT_CO_TRY(const auto bytes, co_await static_cast<ScriptedBody&>(*opened.body).next());
      if (bytes.empty()) co_return response;
      response.body += bytes;
      if (response.body.size() > limit) {
        co_return fail(Code::bad_reply, "the body is larger than the limit of {} bytes", limit);
      }
    }
  }
};

ScriptedTransport::ScriptedTransport(Context context) : state_(std::make_shared<State>()) {
  state_->clock = std::move(context.clock);
}

Route& ScriptedTransport::on(std::string method, std::string_view pattern) {
  return state_->routes.emplace_back(RequestPattern(std::move(method), pattern), Route()).second;
}

const std::vector<http::Request>& ScriptedTransport::requests() const { return state_->requests; }

std::vector<http::Request> ScriptedTransport::requests(std::string method,
                                                       std::string_view pattern) const {
  const RequestPattern wanted(std::move(method), pattern);
  auto found = state_->requests;
  std::erase_if(found, [&](const http::Request& request) { return !wanted.matches(request); });
  return found;
}

http::TransportFactory ScriptedTransport::factory() const {
  return [self = *this](const Context& /*context*/, http::TransportOptions options) {
    self.state_->factory_calls.push_back(std::move(options));
    return Result<std::shared_ptr<http::Transport>>(std::make_shared<ScriptedTransport>(self));
  };
}

const std::vector<http::TransportOptions>& ScriptedTransport::factory_calls() const {
  return state_->factory_calls;
}

Task<http::Response> ScriptedTransport::send(http::Request request) {
  const auto timeout = request.timeout;
  return with_deadline(*state_->clock, timeout, State::send(state_, std::move(request)));
}

Task<http::StreamedResponse> ScriptedTransport::open(http::Request request) {
  const auto timeout = request.timeout;
  return with_deadline(*state_->clock, timeout, State::open(state_, std::move(request)));
}

}  // namespace davit::testing
