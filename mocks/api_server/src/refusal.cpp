#include "refusal.hpp"

#include "fields.hpp"

namespace davit::testing::api {
namespace {

std::string usual_reason(int status) {
  switch (status) {
    case 400:
      return "BadRequest";
    case 401:
      return "Unauthorized";
    case 403:
      return "Forbidden";
    case 404:
      return "NotFound";
    case 405:
      return "MethodNotAllowed";
    case 409:
      return "Conflict";
    case 410:
      return "Expired";
    case 415:
      return "UnsupportedMediaType";
    case 422:
      return "Invalid";
    case 429:
      return "TooManyRequests";
    case 503:
      return "ServiceUnavailable";
    case 504:
      return "Timeout";
    default:
      return "InternalError";
  }
}

std::string subject(std::string_view kind, std::string_view group, std::string_view name) {
  return fmt::format("{}{}{} \"{}\"", kind, group.empty() ? "" : ".", group, name);
}

Refused refuse_named(int status, const std::string& name, std::string message) {
  auto refused = refuse(status, std::move(message));
  refused.error().name = name;
  return refused;
}

std::int64_t whole_seconds(Duration wait) {
  return std::chrono::ceil<std::chrono::seconds>(wait).count();
}

}  // namespace

json::Object Refusal::to_json() const {
  json::Object object;
  object["kind"] = "Status";
  object["apiVersion"] = "v1";
  object["status"] = "Failure";
  object["message"] = message;
  object["reason"] = reason;
  object["code"] = status;
  auto& details = child(object, "details");
  if (!name.empty()) details["name"] = name;
  if (retry_after) details["retryAfterSeconds"] = whole_seconds(*retry_after);
  json::Array list;
  for (const auto& cause : causes) {
    list.emplace_back(
        json::Object{{"reason", cause.reason}, {"message", cause.message}, {"field", cause.field}});
  }
  if (!list.empty()) details["causes"] = std::move(list);
  return object;
}

http::Response Refusal::to_response() const {
  auto response = json_response(status, json::write(to_json()));
  if (retry_after) response.headers.set("Retry-After", std::to_string(whole_seconds(*retry_after)));
  return response;
}

Refused refuse(int status, std::string message) {
  return Refused(
      Refusal{.status = status, .reason = usual_reason(status), .message = std::move(message)});
}

Refused no_such_path() { return refuse(404, "the server could not find the requested resource"); }

Refused not_found(const kube::Resource& resource, const std::string& name) {
  return refuse_named(404, name, subject(resource.plural, resource.group, name) + " not found");
}

Refused already_exists(const kube::Resource& resource, const std::string& name) {
  auto refused =
      refuse_named(409, name, subject(resource.plural, resource.group, name) + " already exists");
  refused.error().reason = "AlreadyExists";
  return refused;
}

Refused conflict(const kube::Resource& resource, const std::string& name, std::string_view why) {
  return refuse_named(409, name,
                      fmt::format("Operation cannot be fulfilled on {}: {}",
                                  subject(resource.plural, resource.group, name), why));
}

Refused invalid(const kube::Resource& resource, const std::string& name, std::string field,
                std::string why) {
  auto refused =
      refuse_named(422, name,
                   fmt::format("{} is invalid: {}: {}",
                               subject(resource.kind, resource.group, name), field, why));
  refused.error().causes.push_back(
      {.reason = "FieldValueInvalid", .message = std::move(why), .field = std::move(field)});
  return refused;
}

http::Response json_response(int status, std::string body) {
  http::Response response{.status = status, .body = std::move(body)};
  response.headers.add("Content-Type", "application/json");
  return response;
}

}  // namespace davit::testing::api
