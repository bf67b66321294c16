#pragma once

#include <chrono>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include <davit/cloud/instance_status.hpp>
#include <davit/core/file.hpp>
#include <davit/core/text.hpp>
#include <davit/kit/paging.hpp>
#include <davit/kit/rest.hpp>
#include <davit/kit/yaml.hpp>

// Code to copy into a provider that `davit new-provider --rest` has written.
namespace example {

using namespace davit;

/// Warns of misspelt keys, and trusts a private CA. Give the result to `http::make_transport`.
inline Result<http::TransportOptions> read_options(const kit::yaml::Node& file,
                                                   const Context& context) {
  http::TransportOptions options;
  kit::Warnings warnings;
  DAVIT_CHECK(file.check_keys({"url", "token", "ca-file"}, warnings));
  for (const auto& warning : warnings) context.log->warning(warning);
  DAVIT_TRY(options.tls.ca_file, file["ca-file"].as_text());
  if (!options.tls.ca_file.empty()) {
    DAVIT_TRY(options.tls.ca_bundle, read_text_file(options.tls.ca_file));
  }
  return options;
}

/// A credential in a header of the service's own, for `RestOptions::authorize`.
inline kit::Authorize api_key(const Secret& key) {
  kit::Credential credential{.secrets = {key}};
  credential.headers.set("X-Api-Key", key.reveal());
  return kit::fixed_credential(credential);
}

/// For `kit::renewed_credential`. `login` is a second client, with no `authorize`.
inline Task<kit::Grant<kit::Credential>> log_in(Context context, kit::RestClient login,
                                                Secret password) {
  const kit::Call call{.method = "POST",
                       .path = {"tokens"},
                       .body = json::Object{{"user", "davit"}, {"password", password.reveal()}},
                       .secrets = {password},
                       .read_only = true};
  DAVIT_CO_TRY(const auto reply, co_await login.fetch(call));
  const Secret token(reply.root()["access_token"].text());
  if (token.empty()) co_return fail(Code::bad_reply, "the reply has no access_token");
  const std::chrono::seconds life(reply.root()["expires_in"].as_int().value_or(300));
  co_return kit::Grant<kit::Credential>{
      .value = std::make_shared<kit::Credential>(kit::Credential::bearer(token)),
      .renew_at = context.clock->after(life / 2),
      .expires_at = context.clock->after(life)};
}

/// A body is sent as JSON, unless it is a string with another `Content-Type`.
inline kit::Call form_post(std::vector<std::string> path, const http::Query& form) {
  kit::Call call{.method = "POST", .path = std::move(path)};
  call.body = http::encode_query(form);
  call.headers.set("Content-Type", "application/x-www-form-urlencoded");
  return call;
}

/// Reads {"errors": [{"reason": "instance.unknown", "detail": "..."}]}.
inline void read_refusal(kit::Refusal& refusal, json::View body, const http::Headers& headers) {
  const auto errors = body["errors"].items();
  if (errors.empty()) return;
  refusal.from_service = true;
  refusal.words = errors[0]["detail"].text();
  const auto reason = errors[0]["reason"].text();
  auto& error = refusal.error;
  if (error.code == Code::not_found) error.code = Code::invalid_argument;
  if (reason == "instance.unknown") error.code = Code::not_found;
  if (reason == "name.taken") error.code = Code::already_exists;
  if (reason == "rate.exceeded") error.code = Code::throttled;
  const auto wait = text::parse_number<int>(headers.get("X-Reset-In").value_or(""));
  if (wait && error.code == Code::throttled) error.retry_after = std::chrono::seconds(*wait);
}

// Kinds of paging: three for `kit::Paging::next`, and two whole ones.

/// {"data": [...], "page": 1, "pages": 3}
inline Result<std::string> next_number(json::View page, const http::Headers& /*headers*/) {
  const auto number = page["page"].as_int();
  const auto count = page["pages"].as_int();
  if (!number || !count) return fail(Code::bad_reply, "the page has no number");
  return *number < *count ? std::to_string(*number + 1) : "";
}

/// {"data": [...], "next": "https://api.acme.test/servers?page=2"}
inline Result<std::string> next_in_body(json::View page, const http::Headers& /*headers*/) {
  return page["next"].exists() ? kit::cursor_in_link(page["next"].text(), "page") : "";
}

/// Link: <https://api.acme.test/servers?page=2>; rel="next", <...>; rel="last"
inline Result<std::string> next_in_header(json::View /*page*/, const http::Headers& headers) {
  for (const auto link : text::split(headers.get("Link").value_or(""), '<')) {
    if (!link.contains("rel=\"next\"") && !link.contains("rel=next")) continue;
    return kit::cursor_in_link(link.substr(0, link.find('>')), "page");
  }
  return "";
}

/// [...], with no sign of the end but an empty page. Make one for each list.
inline kit::Paging by_offset() {
  const auto next = [seen = std::size_t{0}](json::View page, const http::Headers&) mutable {
    seen += page.items().size();
    return page.items().empty() ? "" : std::to_string(seen);
  };
  return {.parameter = "offset", .next = next};
}

/// [...], with X-Total-Count. A total that shrinks has moved an item to a page that was read.
inline kit::Paging by_total() {
  const auto next = [seen = 0L, pages = 0, most = 0L](
                        json::View page,
                        const http::Headers& headers) mutable -> Result<std::string> {
    const auto total = text::parse_number<long>(headers.get("X-Total-Count").value_or(""));
    if (!total) return fail(Code::bad_reply, "the page has no total");
    if (*total < std::exchange(most, *total)) return fail(Code::unavailable, "the list has shrunk");
    seen += std::ssize(page.items());
    return seen < *total ? std::to_string(++pages + 1) : "";
  };
  return {.parameter = "page", .next = next};
}

/// For a cloud with no labels: the mark as a text that the create takes and lists show.
inline std::string description_for(const OwnerMark& mark) {
  return fmt::format("davit:{}:{}", mark.cluster, mark.owner);
}

inline std::optional<OwnerMark> mark_in(std::string_view description) {
  const auto words = text::split(description, ':');
  if (words.size() != 3 || words[0] != "davit") return std::nullopt;
  const OwnerMark mark{.cluster = std::string(words[1]), .owner = std::string(words[2])};
  return mark.validate() ? std::optional(mark) : std::nullopt;
}

/// The cloud has accepted the create, so no failure may say that it had no effect.
inline Task<std::string> await_server_id(Context context, kit::RestClient api,
                                         std::string operation) {
  while (true) {
    const auto reply = co_await api.fetch({.path = {"operations", operation}});
    if (!reply) co_return fail(Code::unavailable, "{}", reply.error().message);
    if (auto id = reply->root()["server_id"].text(); !id.empty()) co_return id;
    if (reply->root()["state"].text() == "failed") {
      co_return fail(Code::unavailable, "operation {} failed", operation);
    }
    DAVIT_CO_CHECK(co_await context.clock->sleep_for(std::chrono::seconds(1)));
  }
}

}  // namespace example
