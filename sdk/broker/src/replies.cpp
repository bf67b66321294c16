#include "replies.hpp"

#include <davit/core/text.hpp>
#include <davit/kit/quote.hpp>

namespace davit::broker {
ReplyReader::ReplyReader(const http::Response& response, WallTime now, std::vector<Secret> secrets)
    : status_(response.status),
      empty_body_(text::trim(response.body).empty()),
      retry_after_(http::retry_after(response.headers, now)),
      document_(json::Document::parse(response.body).value_or(json::Document())),
      body_(document_.root()),
      secrets_(std::move(secrets)) {
  effects_.note(response);
  // Only a failure asks, and a success that became one could not be read.
  if (status_ < 300) effects_.note_unknown();
}

Result<Catalog> ReplyReader::to_catalog() const {
  if (status_ == 200) {
    auto catalog = Catalog::from_json(body_);
    if (!catalog) return fail(catalog.error().within("the reply is no catalog"));
    return catalog;
  }
  constexpr std::size_t longest_words = 1024;
  auto refusal = error();
  if (const auto said = words(); !said.empty()) {
    refusal.message += ": " + text::abbreviate(said, longest_words);
  }
  return fail(std::move(refusal));
}

Reply ReplyReader::to_creation() const {
  if (auto result = done(); result && (status_ == 200 || status_ == 201)) return *std::move(result);
  if (auto result = accepted()) return *std::move(result);
  // Each of these may show that the resource is there, or that someone is working on it.
  if (status_ == 200 || status_ / 100 == 3 || status_ == 409 ||
      body_["error"].as_string() == "ConcurrencyError") {
    return failure(status_ >= 500 ? Aftermath::orphan : Aftermath::unknown);
  }
  return failure(if_in_doubt(Aftermath::orphan));
}

Reply ReplyReader::to_update() const {
  if (auto result = done(); result && status_ == 200) return *std::move(result);
  if (auto result = accepted()) return *std::move(result);
  auto result = failure(if_in_doubt(Aftermath::unknown));
  if (body_["update_repeatable"].as_bool() == false) result.repeatable = false;
  return result;
}

Reply ReplyReader::to_deletion() const {
  if ((status_ == 200 && body_.is_object()) || is_brokers(410)) return Done();
  if (auto result = accepted()) return *std::move(result);
  if (status_ == 200 || status_ / 100 == 3) return failure(Aftermath::unknown);
  return failure(if_in_doubt(Aftermath::orphan));
}

Reply ReplyReader::to_fetch() const {
  if (auto result = done(); result && status_ == 200) return *std::move(result);
  return failure(Aftermath::nothing);
}

Progress ReplyReader::to_poll() const {
  using enum Progress::State;
  Progress progress{.words = words(),
                    .retry_after = retry_after_,
                    .repeatable = body_["update_repeatable"].as_bool().value_or(true),
                    .instance_usable = body_["instance_usable"].as_bool().value_or(true)};
  const auto state = body_["state"].as_string();
  if (status_ == 200 && state == "in progress") {
    progress.state = in_progress;
  } else if (status_ == 200 && state == "succeeded") {
    progress.state = succeeded;
  } else if (status_ == 200 && state == "failed") {
    progress.state = failed;
  } else {
    if (is_brokers(410)) progress.state = gone;
    if (is_brokers(404)) progress.state = not_found;
    progress.rejected = progress.state != unknown || is_brokers(400) || is_brokers(422);
    progress.summary = error().message;
  }
  return progress;
}

/// A broker's error is `{}` or has the specification's fields. A gateway's is a page, or JSON of
/// its own, such as `{"message": "Gone"}`.
bool ReplyReader::is_brokers_error() const {
  return body_.is_object() && (body_.members().empty() || body_["description"].as_string() ||
                               body_["error"].as_string() || body_["state"].as_string());
}

/// Spring's framework for brokers sends some statuses with no body.
bool ReplyReader::is_brokers(int status) const {
  return status_ == status && (empty_body_ || is_brokers_error());
}

/// The kit says whether the request may have had an effect, and the specification what follows.
Aftermath ReplyReader::if_in_doubt(Aftermath aftermath) const {
  return effects_.outcome_unknown() ? aftermath : Aftermath::nothing;
}

std::optional<Done> ReplyReader::done() const {
  const auto credentials = body_["credentials"];
  if (!body_.is_object() || (credentials.exists() && !credentials.is_object())) return std::nullopt;
  Done result{.dashboard_url = dashboard_url()};
  for (const auto& [key, value] : credentials.members()) {
    result.credentials.emplace(
        key, Secret(value.as_string() ? value.text() : json::write(value.to_value())));
  }
  return result;
}

std::optional<Accepted> ReplyReader::accepted() const {
  constexpr std::size_t most_characters = 10'000;
  const auto operation = body_["operation"];
  if (status_ != 202 || !body_.is_object() || (operation.exists() && !operation.as_string()) ||
      text::characters_in(operation.text()) > most_characters) {
    return std::nullopt;
  }
  return Accepted{
      .operation = operation.text(), .dashboard_url = dashboard_url(), .retry_after = retry_after_};
}

// Nothing else of a body is quoted: a proxy's error page may echo the whole request.
std::string ReplyReader::words() const {
  auto text = body_["error"].text();
  const auto description = body_["description"].text();
  if (!text.empty() && !description.empty()) text += ": ";
  text += description;
  return kit::without_secrets(text, secrets_);
}

std::string ReplyReader::dashboard_url() const {
  return kit::without_secrets(body_["dashboard_url"].text(), secrets_);
}

Error ReplyReader::error() const {
  Error result{.code = http::code_for_status(status_),
               .message = fmt::format("HTTP {}", status_),
               .retry_after = retry_after_};
  if (status_ < 300) {
    result.message = fmt::format("a malformed or unexpected HTTP {} reply", status_);
  } else if (!is_brokers_error()) {
    result.message += " without a broker's error body";
    // Whoever answered knows nothing of the resource.
    if (!empty_body_ && (status_ == 404 || status_ == 409 || status_ == 410)) {
      result.code = Code::bad_reply;
    }
  }
  return result;
}

Failure ReplyReader::failure(Aftermath aftermath) const {
  return {
      .error = error(),
      .words = words(),
      .aftermath = aftermath,
      .repeatable = status_ != 400 || !is_brokers_error(),
      .instance_usable = body_["instance_usable"].as_bool().value_or(true),
      .may_be_running = status_ == 502 || status_ == 504 || (status_ >= 500 && !is_brokers_error()),
      .empty_body = empty_body_};
}

}  // namespace davit::broker
