#include "access_check.hpp"

#include <davit/core/concurrency.hpp>
#include <davit/core/text.hpp>
#include <davit/http/client_certificate.hpp>
#include <davit/kit/quote.hpp>

namespace davit::command {
namespace {

constexpr std::size_t most_cached_answers = 1024;
constexpr std::size_t most_cached_bytes = std::size_t{1} << 20U;
constexpr std::size_t most_waiting_reviews = 64;
constexpr std::size_t most_concurrent_reviews = 4;
constexpr Duration review_timeout = std::chrono::seconds(10);
constexpr Duration client_ca_period = std::chrono::minutes(1);

constexpr kube::Resource token_review_resource{.group = "authentication.k8s.io",
                                               .version = "v1",
                                               .plural = "tokenreviews",
                                               .kind = "TokenReview"};

constexpr kube::Resource access_review_resource{.group = "authorization.k8s.io",
                                                .version = "v1",
                                                .plural = "subjectaccessreviews",
                                                .kind = "SubjectAccessReview"};

constexpr kube::Resource config_map_resource{
    .version = "v1", .plural = "configmaps", .kind = "ConfigMap", .namespaced = true};

/// Anyone can cause these requests, so they are paced, and share no limit with the controllers.
kube::Client paced_for_reviews(const kube::Client& client) {
  return client.with_options({.rate_limit = {.per_second = 20, .burst = 40}});
}

std::string bearer_token_of(const http::Request& request) {
  constexpr std::string_view scheme = "bearer ";
  const auto value = request.headers.get("Authorization").value_or("");
  if (!text::equal_ignoring_case(value.substr(0, scheme.size()), scheme)) return "";
  return std::string(text::trim(value.substr(scheme.size())));
}

json::Object user_in_token_review(json::View user) {
  json::Object spec{{"user", user["username"].text()}};
  for (const auto* field : {"uid", "groups", "extra"}) {
    if (user[field].exists()) spec[field] = user[field].to_value();
  }
  return spec;
}

}  // namespace

std::optional<AnswerCache::Answer> AnswerCache::find(const std::string& question,
                                                     TimePoint now) const {
  const auto found = entries_.find(question);
  if (found == entries_.end() || found->second.answer.expires <= now) return std::nullopt;
  return found->second.answer;
}

void AnswerCache::add(std::string question, Answer answer, TimePoint now) {
  const auto bytes = question.size() + json::write(answer.value).size();
  const auto has_room = [&] {
    auto total = bytes;
    for (const auto& [key, entry] : entries_) total += entry.bytes;
    return total <= most_cached_bytes && entries_.size() < most_cached_answers;
  };
  std::erase_if(entries_, [&](const auto& one) { return one.second.answer.expires <= now; });
  if (!has_room()) {
    std::erase_if(entries_, [](const auto& one) { return one.second.answer.is_refusal; });
  }
  if (has_room()) entries_[std::move(question)] = {.answer = std::move(answer), .bytes = bytes};
}

AccessCheck::AccessCheck(const kube::Client& authenticator, const kube::Client& authorizer,
                         AccessOptions options)
    : context_(authenticator.context()),
      authenticator_(paced_for_reviews(authenticator)),
      authorizer_(paced_for_reviews(authorizer)),
      options_(std::move(options)),
      waiting_(most_waiting_reviews),
      asking_(most_concurrent_reviews) {}

Result<void> AccessCheck::start() {
  return options_.client_ca_file.empty() ? ok() : read_client_ca_file();
}

Task<void> AccessCheck::check(http::Request request, std::string path,
                              std::string certificate_chain) {
  DAVIT_CO_TRY(auto spec,
               co_await authenticate(bearer_token_of(request), std::move(certificate_chain)));
  const auto verb = text::to_lower(request.method);
  spec["nonResourceAttributes"] = json::Object{{"path", path}, {"verb", verb}};
  DAVIT_CO_TRY(const auto answer, co_await ask(Question::access, spec));
  if (!answer.is_refusal) co_return ok();
  co_return fail(Code::permission_denied, "user {} may not {} {}", json::write(spec["user"]), verb,
                 path);
}

Task<json::Object> AccessCheck::authenticate(std::string token, std::string certificate_chain) {
  if (!certificate_chain.empty()) {
    auto user = co_await user_of_certificate(std::move(certificate_chain));
    if (user || token.empty()) co_return user;
  }
  if (token.empty()) {
    json::Object anonymous{{"user", "system:anonymous"}};
    anonymous["groups"].emplace_array().emplace_back("system:unauthenticated");
    co_return anonymous;
  }
  json::Object spec;
  spec["token"] = token;
  DAVIT_CO_TRY(const auto answer, co_await ask(Question::token, std::move(spec)));
  if (answer.is_refusal) co_return fail(Code::unauthenticated, "the token is not valid");
  co_return answer.value.as_object();
}

Task<json::Object> AccessCheck::user_of_certificate(std::string chain) {
  DAVIT_CO_TRY(const auto authorities, co_await client_ca());
  if (authorities.empty()) co_return fail(Code::unauthenticated, "no client CA is known here");
  DAVIT_CO_TRY(const auto subject,
               http::verify_client_certificate(chain, authorities, context_.clock->wall_now()));
  json::Object user{{"user", subject.common_name}};
  auto& groups = user["groups"].emplace_array();
  for (const auto& organization : subject.organizations) groups.emplace_back(organization);
  groups.emplace_back("system:authenticated");
  co_return user;
}

Task<std::string> AccessCheck::client_ca() {
  if (options_.client_ca_file.empty()) {
    if (options_.skip_lookup) co_return "";
    DAVIT_CO_TRY(const auto answer, co_await ask(Question::client_ca, json::Object()));
    co_return std::string(answer.value.as_string());
  }
  if (context_.clock->now() < next_client_ca_read_) co_return client_ca_;
  if (const auto read = read_client_ca_file(); !read) {
    context_.log->warning("keeping the last client CA", {{"error", read.error().message}});
  }
  co_return client_ca_;
}

Result<void> AccessCheck::read_client_ca_file() {
  next_client_ca_read_ = context_.clock->after(client_ca_period);
  auto pem = files_.read_text(options_.client_ca_file);
  const auto usable = pem ? http::check_ca_bundle(*pem) : fail(pem.error());
  if (!usable) return fail(usable.error().within("--client-ca-file"));
  client_ca_ = *std::move(pem);
  return ok();
}

Task<AnswerCache::Answer> AccessCheck::ask(Question question, json::Object spec) {
  auto& clock = *context_.clock;
  auto key = json::write(spec);
  if (auto known = cache_.find(key, clock.now())) co_return *std::move(known);
  if (waiting_.in_use() >= most_waiting_reviews) {
    co_return fail(Code::throttled, "too many requests are being checked");
  }
  DAVIT_CO_TRY(const auto place, co_await waiting_.acquire());
  DAVIT_CO_TRY(const auto turn, co_await asking_.acquire());
  if (auto known = cache_.find(key, clock.now())) co_return *std::move(known);

  auto answer = co_await with_deadline(clock, review_timeout, ask_server(question, spec));
  if (answer) cache_.add(std::move(key), *answer, clock.now());
  if (answer || answer.error().code == Code::cancelled) co_return answer;
  if (clock.now() >= next_warning_) {
    next_warning_ = clock.after(std::chrono::minutes(1));
    // A server's words may quote what it was sent.
    const Secret token(question == Question::token ? std::string(spec["token"].as_string()) : "");
    context_.log->warning(
        "cannot ask who may read the metrics; 'davit manifests rbac' prints the roles for that",
        {{"error", kit::quotable(answer.error().message, {&token, 1})}});
  }
  co_return fail(Code::unavailable, "the API server could not be asked who may read this");
}

Task<AnswerCache::Answer> AccessCheck::ask_server(Question question, json::Object spec) {
  auto& clock = *context_.clock;
  if (question == Question::client_ca) {
    DAVIT_CO_TRY(const auto reply,
                 co_await authenticator_.get(
                     {.resource = config_map_resource,
                      .key = {.name = "extension-apiserver-authentication", .ns = "kube-system"}}));
    co_return AnswerCache::Answer{
        .value = json::Value(reply.root()["data"]["client-ca-file"].text()),
        .expires = clock.after(client_ca_period)};
  }
  json::Object body;
  body["spec"] = std::move(spec);
  if (question == Question::token) {
    DAVIT_CO_TRY(const auto reply, co_await authenticator_.create(
                                       {.resource = token_review_resource}, std::move(body)));
    const auto status = reply.root()["status"];
    co_return AnswerCache::Answer{.value = user_in_token_review(status["user"]),
                                  .is_refusal = status["authenticated"].as_bool() != true,
                                  .expires = clock.after(options_.token_ttl)};
  }
  DAVIT_CO_TRY(const auto reply,
               co_await authorizer_.create({.resource = access_review_resource}, std::move(body)));
  const bool allowed = reply.root()["status"]["allowed"].as_bool() == true;
  co_return AnswerCache::Answer{
      .is_refusal = !allowed,
      .expires = clock.after(allowed ? options_.allowed_ttl : options_.denied_ttl)};
}

}  // namespace davit::command
