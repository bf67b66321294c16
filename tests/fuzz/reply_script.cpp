#include "reply_script.hpp"

#include <algorithm>

#include <davit/core/text.hpp>

#include "targets.hpp"

namespace davit::fuzz {
namespace {

/// What precedes `end`, which is dropped too; all of `text` if it has none.
std::string_view take_until(std::string_view& text, std::string_view end) {
  const auto piece = text.substr(0, text.find(end));
  text.remove_prefix(std::min(piece.size() + end.size(), text.size()));
  return piece;
}

bool holds_all(std::string_view request, std::string_view words) {
  while (!words.empty()) {
    if (!request.contains(take_until(words, " "))) return false;
  }
  return true;
}

bool has_credential(std::string_view text) {
  return text.contains(client_password) || text.contains(client_token);
}

std::string with_echo(std::string body, const http::Request& request) {
  constexpr std::string_view placeholder = "$ECHO";
  const auto at = body.find(placeholder);
  if (at == std::string::npos) return body;
  auto sent = request.body;
  for (const auto& [name, value] : request.headers.fields()) sent += value;
  std::string echo;
  for (const auto credential : {client_password, client_token}) {
    if (sent.contains(credential)) echo += credential;
  }
  return body.replace(at, placeholder.size(), echo);
}

}  // namespace

ReplyScript::ReplyScript(std::string_view input, std::string_view fallback)
    : operation_(input.substr(0, input.find('\n'))),
      replies_(read_replies(input)),
      fallback_(read_replies(fallback)) {}

std::vector<ReplyScript::Reply> ReplyScript::read_replies(std::string_view text) {
  std::vector<Reply> replies;
  take_until(text, "\n@");
  while (!text.empty()) {
    auto body = take_until(text, "\n@");
    auto head = take_until(body, "\n");
    const auto status = text::parse_number<int>(take_until(head, " ")).value_or(0);
    const auto words = take_until(head, "|");
    replies.push_back({.status = status, .words = words, .retry_after = head, .body = body});
  }
  return replies;
}

const ReplyScript::Reply* ReplyScript::take(std::vector<Reply>& replies, std::string_view request) {
  const Reply* last = nullptr;
  for (auto& reply : replies) {
    if (!holds_all(request, reply.words)) continue;
    if (!std::exchange(reply.used, true)) return &reply;
    last = &reply;
  }
  return last;
}

std::vector<http::Response> ReplyScript::replies_to(std::string_view words) const {
  std::vector<http::Response> replies;
  for (const auto& [request, response] : exchanges_) {
    if (holds_all(request, words)) replies.push_back(response);
  }
  return replies;
}

Result<http::Response> ReplyScript::answer(const http::Request& request) {
  auto text = fmt::format("{} {} {}", request.method, request.url, request.body);
  const auto* reply = take(replies_, text);
  if (reply == nullptr) reply = take(fallback_, text);
  if (reply == nullptr || reply->status < 200 || reply->status > 999) {
    return fail(Code::unavailable, "the connection closed without a reply");
  }
  http::Response response{.status = reply->status, .body = std::string(reply->body)};
  if (response.status >= 300) response.body = with_echo(std::move(response.body), request);
  response.headers.set("X-Subject-Token", std::string(client_token));
  if (!reply->retry_after.empty()) {
    response.headers.set("Retry-After", std::string(reply->retry_after));
  }
  exchanges_.push_back({.request = std::move(text), .response = response});
  return response;
}

Task<http::Response> ReplyScript::send(http::Request request) { co_return answer(request); }

Conversation::Conversation(std::string_view input, std::string_view fallback)
    : server_(std::make_shared<ReplyScript>(input, fallback)),
      input_has_credential_(has_credential(input)) {}

http::TransportFactory Conversation::factory() const {
  return [server = server_](const Context& /*context*/, const http::TransportOptions& /*options*/) {
    return Result<std::shared_ptr<http::Transport>>(server);
  };
}

void Conversation::require_no_credential(std::string_view shown) const {
  require(input_has_credential_ || !has_credential(shown), "no error or log shows a credential");
}

void Conversation::check(const Error& error) const {
  require(error.code != Code::internal, "no exception leaves a task: " + error.message);
  require(!error.message.starts_with("the task had not ended"), "every call ends");
  require(error.retry_after <= std::chrono::hours(1), "no server can ask for more than an hour");
  require_no_credential(error.message);
}

}  // namespace davit::fuzz
