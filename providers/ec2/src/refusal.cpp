#include <algorithm>
#include <array>

#include <davit/kit/quote.hpp>
#include <davit/kit/rest.hpp>

#include "query_client.hpp"

namespace davit::ec2 {
namespace {

/// A status such as 400 or 404 alone says nothing about what was asked for.
Code meaning_of_status(int status, Code otherwise) {
  const auto code = http::code_for_status(status);
  return kit::proxy_can_tell(code) ? code : otherwise;
}

Code meaning_of(std::string_view aws_code, int status) {
  static constexpr auto known = std::to_array<std::pair<std::string_view, Code>>({
      {"BandwidthLimitExceeded", Code::throttled},
      {"LimitExceededException", Code::throttled},
      {"PriorRequestNotComplete", Code::throttled},
      {"RequestLimitExceeded", Code::throttled},
      {"SlowDown", Code::throttled},
      {"TooManyRequestsException", Code::throttled},
      {"IDPCommunicationError", Code::unavailable},
      {"RequestTimeout", Code::unavailable},
      {"RequestTimeoutException", Code::unavailable},
      {"TagLimitExceeded", Code::invalid_argument},
      {"AuthFailure", Code::unauthenticated},
      {"ExpiredToken", Code::unauthenticated},
      {"IncompleteSignature", Code::unauthenticated},
      {"InvalidClientTokenId", Code::unauthenticated},
      {"MissingAuthenticationToken", Code::unauthenticated},
      {"RequestExpired", Code::unauthenticated},
      {"SignatureDoesNotMatch", Code::unauthenticated},
      {"AccessDenied", Code::permission_denied},
      {"Blocked", Code::permission_denied},
      {"OptInRequired", Code::permission_denied},
      {"PendingVerification", Code::permission_denied},
      {"UnauthorizedOperation", Code::permission_denied},
      {"Gateway.NotAttached", Code::failed_precondition},
      {"IncorrectInstanceState", Code::failed_precondition},
      {"IncorrectState", Code::failed_precondition},
      {"OperationNotPermitted", Code::failed_precondition},
      {"Resource.AlreadyAssociated", Code::failed_precondition},
      {"DependencyViolation", Code::failed_precondition},
      {"DuplicateListener", Code::already_exists},
      {"InvalidPermission.Duplicate", Code::already_exists},
      {"ListenerNotFound", Code::not_found},
      {"LoadBalancerNotFound", Code::not_found},
      {"TargetGroupNotFound", Code::not_found},
      {"InvalidPaginationToken", Code::expired},
  });
  const auto found = std::ranges::find(known, aws_code, [](const auto& one) { return one.first; });
  if (found != known.end()) return found->second;
  if (aws_code.contains("Throttl")) return Code::throttled;
  // A lack of capacity comes with a 500, and yet is certain to have made nothing.
  if (aws_code.ends_with("LimitExceeded") || aws_code.starts_with("Insufficient") ||
      aws_code.starts_with("TooMany")) {
    return Code::quota_exceeded;
  }
  if (status >= 500) return Code::unavailable;
  if (aws_code.ends_with("InUse")) return Code::failed_precondition;
  if (aws_code.ends_with(".NotFound")) return Code::not_found;
  return meaning_of_status(status, Code::invalid_argument);
}

}  // namespace

Refusal read_refusal(const http::Response& response, WallTime now,
                     std::span<const Secret> secrets) {
  const auto document = xml::Document::parse(response.body).value_or(xml::Document());
  const auto root = document.root();
  xml::Element fault;
  if (root.name() == "Response") fault = root["Errors"]["Error"];
  if (root.name() == "ErrorResponse") fault = root["Error"];
  const auto aws_code = fault["Code"].text();

  Refusal refusal{.error = {.retry_after = http::retry_after(response.headers, now)}};
  if (aws_code.empty() || response.status < 400) {
    refusal.error.code = meaning_of_status(response.status, Code::bad_reply);
    refusal.error.message = fmt::format(
        "HTTP {}, not in AWS's error format; check the endpoint and any proxy", response.status);
    return refusal;
  }
  if (response.status < 500) refusal.aws_code = aws_code;
  refusal.error.code = meaning_of(aws_code, response.status);
  const auto said =
      kit::without_secrets(fmt::format("{}: {}", aws_code, fault["Message"].text()), secrets);
  // Further lines of a refused signature echo the request.
  refusal.error.message = kit::quotable(said.substr(0, said.find('\n')), {});
  if (aws_code == "RequestExpired") {
    refusal.error.message += " (the credentials have expired, or this machine's clock is wrong)";
  }
  return refusal;
}

}  // namespace davit::ec2
