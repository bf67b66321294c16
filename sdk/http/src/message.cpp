#include <algorithm>
#include <array>
#include <cstdint>
#include <ctime>
#include <ostream>

#include <davit/core/secret.hpp>
#include <davit/core/text.hpp>
#include <davit/http/message.hpp>
#include <davit/http/url.hpp>

namespace davit::http {
namespace {

using text::equal_ignoring_case;

constexpr std::chrono::seconds longest_retry_wait = std::chrono::hours(1);

/// The current format and the two obsolete ones, which a recipient must still accept.
std::optional<std::chrono::sys_seconds> parse_http_date(std::string_view text) {
  for (const char* format :
       {"%a, %d %b %Y %H:%M:%S GMT", "%A, %d-%b-%y %H:%M:%S GMT", "%a %b %e %H:%M:%S %Y"}) {
    std::tm fields{};
    if (::strptime(std::string(text).c_str(), format, &fields) == nullptr) continue;
    return std::chrono::sys_seconds(std::chrono::seconds(timegm(&fields)));
  }
  return std::nullopt;
}

bool is_harmless_header(std::string_view name) {
  constexpr auto harmless = std::to_array<std::string_view>(
      {"Accept", "Connection", "Content-Length", "Content-Type", "Date", "Host",
       "OpenStack-API-Version", "Retry-After", "Transfer-Encoding", "User-Agent"});
  return std::ranges::any_of(harmless,
                             [&](auto known) { return equal_ignoring_case(known, name); });
}

}  // namespace

void Headers::set(std::string name, std::string value) {
  std::erase_if(fields_,
                [&](const Field& field) { return equal_ignoring_case(field.first, name); });
  add(std::move(name), std::move(value));
}

void Headers::add(std::string name, std::string value) {
  fields_.emplace_back(std::move(name), std::move(value));
}

std::optional<std::string_view> Headers::get(std::string_view name) const {
  for (const auto& field : fields_) {
    if (equal_ignoring_case(field.first, name)) return field.second;
  }
  return std::nullopt;
}

std::ostream& operator<<(std::ostream& out, const Headers& headers) {
  std::string_view separator;
  out << '{';
  for (const auto& [name, value] : headers.fields()) {
    out << std::exchange(separator, ", ") << name << ": "
        << (is_harmless_header(name) ? std::string_view(value) : Secret::placeholder);
  }
  return out << '}';
}

std::ostream& operator<<(std::ostream& out, const Request& request) {
  return out << request.method << ' ' << printable_url(request.url) << ' ' << request.headers
             << " with " << request.body.size() << " bytes";
}

std::ostream& operator<<(std::ostream& out, const Response& response) {
  return out << "HTTP " << response.status << ' ' << response.headers << " with "
             << response.body.size() << " bytes";
}

Code code_for_status(int status) {
  if (status == 401 || status == 407) return Code::unauthenticated;
  if (status == 403) return Code::permission_denied;
  if (status == 404) return Code::not_found;
  if (status == 405 || status == 406 || status == 415 || status == 501) return Code::unsupported;
  if (status == 409) return Code::conflict;
  if (status == 410) return Code::expired;
  if (status == 412) return Code::failed_precondition;
  if (status == 429) return Code::throttled;
  if (status == 408 || status >= 500) return Code::unavailable;
  return status >= 400 ? Code::invalid_argument : Code::bad_reply;
}

std::optional<Duration> retry_after(const Headers& headers, WallTime now) {
  using std::chrono::seconds;
  const auto text = text::trim(headers.get("Retry-After").value_or(""));
  if (text.empty()) return std::nullopt;

  if (text::leading_digits(text) == text) {
    const auto count = text::parse_number<std::uint32_t>(text);
    return count ? std::min(seconds(*count), longest_retry_wait) : longest_retry_wait;
  }
  const auto date = parse_http_date(text);
  if (!date) return std::nullopt;
  // In seconds, since a distant date overflows nanoseconds.
  return std::clamp(*date - std::chrono::floor<seconds>(now), seconds(0), longest_retry_wait);
}

}  // namespace davit::http
