#include <algorithm>
#include <optional>

#include <boost/url/encode.hpp>
#include <boost/url/parse.hpp>
#include <boost/url/rfc/unreserved_chars.hpp>
#include <boost/url/url.hpp>

#include <davit/core/text.hpp>
#include <davit/http/url.hpp>

#include "target.hpp"

namespace davit::http {
namespace {

namespace urls = boost::urls;

constexpr int default_port(bool tls) { return tls ? 443 : 80; }

std::string bracketed(const std::string& host) {
  return host.contains(':') ? '[' + host + ']' : host;
}

/// Boost 1.81 refuses a name that starts as an address does, such as "10.0.0.1.example.com", unless
/// a dot of it is escaped.
std::string with_host_as_name(std::string_view url) {
  std::string text(url);
  const auto slashes = url.find("//");
  if (slashes == std::string_view::npos || url.find_first_of("/?#") != slashes) return text;
  auto host = url.substr(slashes + 2);
  host = host.substr(0, host.find_first_of("/?#"));
  host.remove_prefix(host.rfind('@') + 1);
  host = host.substr(0, host.find(':'));
  const auto letter = host.find_first_not_of("0123456789.");
  if (const auto dot = host.find('.'); letter != std::string_view::npos && dot < letter) {
    text.replace(static_cast<std::size_t>(host.data() - url.data()) + dot, 1, "%2E");
  }
  return text;
}

/// Boost 1.81 alone would read "https://a:b/c" as the host "a" and the path "b/c".
std::optional<urls::url> parse_with_authority(std::string_view text) {
  const auto parsable = with_host_as_name(text);
  const auto url = urls::parse_uri(parsable);
  if (!url || !url->has_authority()) return std::nullopt;
  const std::string_view path = url->encoded_path();
  if (!path.empty() && !path.starts_with('/')) return std::nullopt;
  return urls::url(*url);
}

/// Empty if either is malformed. Boost would turn "%2F" into "/", so escapes are hidden from it.
std::optional<std::string> resolve_link(std::string_view base, std::string_view link) {
  const auto hidden_base = with_host_as_name(text::replace_all(base, "%", "%25"));
  const auto hidden_link = with_host_as_name(text::replace_all(link, "%", "%25"));
  const auto from = urls::parse_uri(hidden_base);
  const auto reference = urls::parse_uri_reference(hidden_link);
  urls::url resolved;
  if (!urls::parse_uri_reference(with_host_as_name(link)) || !from || !reference ||
      !urls::resolve(*from, *reference, resolved)) {
    return std::nullopt;
  }
  return text::replace_all(text::replace_all(resolved.buffer(), "%2E", "."), "%25", "%");
}

Result<urls::url> parse_absolute(std::string_view text) {
  const auto refuse = [&](std::string_view cause) {
    return fail(Code::invalid_argument, "URL '{}' {}", printable_url(text), cause);
  };
  const auto scheme = text::to_lower(text.substr(0, text.find("://")));
  if (scheme != "http" && scheme != "https") return refuse("must start with http:// or https://");
  auto url = parse_with_authority(text);
  if (!url) return refuse("is malformed, or holds a character that must be percent-encoded");
  if (url->encoded_host().empty()) return refuse("names no host");
  if (std::ranges::any_of(url->host_address(), [](unsigned char c) { return c <= ' '; })) {
    return refuse("has a space or a control character in its host");
  }
  const std::string_view port = url->port();
  if (!port.empty() &&
      (port.size() > 5 || text::parse_number<std::uint16_t>(port).value_or(0) == 0)) {
    return refuse("has a port outside 1 to 65535");
  }
  return *std::move(url);
}

Origin origin_of(const urls::url_view& url) {
  const bool tls = url.scheme_id() == urls::scheme::https;
  return {.tls = tls,
          .host = text::to_lower(url.host_address()),
          .port = url.port().empty() ? default_port(tls) : url.port_number()};
}

}  // namespace

std::string percent_encode(std::string_view text) {
  return urls::encode(text, urls::unreserved_chars);
}

std::string encode_query(const Query& query) {
  std::string text;
  for (const auto& [name, value] : query) {
    if (!text.empty()) text += '&';
    text += percent_encode(name) + '=' + percent_encode(value);
  }
  return text;
}

Result<std::string> make_url(std::string_view base, const std::vector<std::string>& segments,
                             const Query& query) {
  base = base.substr(0, base.find('#'));
  const auto query_start = std::min(base.find('?'), base.size());
  std::string url(base.substr(0, query_start));
  for (const auto& segment : segments) {
    if (segment.empty() || segment == "." || segment == "..") {
      return fail(Code::invalid_argument, "'{}' cannot be a name or an id under {}", segment,
                  printable_url(url));
    }
    while (url.ends_with('/')) url.pop_back();
    url += '/' + percent_encode(segment);
  }
  const bool base_has_query = query_start + 1 < base.size();
  if (base_has_query) url += base.substr(query_start);
  if (!query.empty()) url += (base_has_query ? '&' : '?') + encode_query(query);
  return url;
}

Result<Url> Url::parse(std::string_view text) {
  DAVIT_TRY(const auto parsed, parse_absolute(text));
  const urls::url_view view = parsed;
  auto origin = origin_of(view);
  Url url{
      .scheme = origin.tls ? "https" : "http", .host = std::move(origin.host), .port = origin.port};
  for (auto segment : view.segments()) url.segments.push_back(std::move(segment));
  if (view.encoded_query().empty()) return url;
  for (auto parameter : view.params()) {
    url.query.emplace_back(std::move(parameter.key), std::move(parameter.value));
  }
  return url;
}

std::string Url::parameter(std::string_view name) const {
  const auto found = std::ranges::find(query, name, &Query::value_type::first);
  return found == query.end() ? std::string() : found->second;
}

Result<std::string> resolve_within_origin(std::string_view base, std::string_view link) {
  DAVIT_TRY(const auto from, parse_absolute(base));
  auto resolved = resolve_link(base, link);
  if (!resolved) return fail(Code::bad_reply, "the link '{}' is malformed", printable_url(link));
  auto text = *std::move(resolved);
  const auto to = parse_absolute(text);
  if (!to || origin_of(*to) != origin_of(from)) {
    return fail(Code::bad_reply, "the link '{}' leads to another origin than {}",
                printable_url(text), origin_of(from).url());
  }
  return text;
}

// By hand, since it must also cope with text that is no URL.
std::string printable_url(std::string_view url) {
  constexpr auto npos = std::string_view::npos;
  const auto scheme_end = url.find("://");
  const auto start = scheme_end != npos && scheme_end == url.find_first_of(":/?#@")  //
                         ? scheme_end + 3
                         : 0;
  std::string text(url.substr(0, start));
  auto rest = url.substr(start);

  // An unencoded password may hold "/", "?" or "#", which then seem to end the authority.
  const bool well_formed = parse_with_authority(url).has_value();
  const auto at = rest.substr(0, well_formed ? rest.find_first_of("/?#") : npos).rfind('@');
  if (at != npos) {
    // What follows this "@" may be a host, or as well the rest of a query.
    if (rest.find_first_of("?#") < at) return text + "...";
    rest.remove_prefix(at + 1);
  }
  for (const char c : rest.substr(0, rest.find_first_of("?#"))) {
    text += static_cast<unsigned char>(c) < ' ' ? percent_encode({&c, 1}) : std::string(1, c);
  }
  return text;
}

std::string Origin::host_and_port() const { return fmt::format("{}:{}", bracketed(host), port); }

std::string Origin::authority() const {
  return port == default_port(tls) ? bracketed(host) : host_and_port();
}

std::string Origin::url() const { return (tls ? "https://" : "http://") + authority(); }

Result<Target> Target::parse(std::string_view text) {
  DAVIT_TRY(const auto url, parse_absolute(text));
  Target target{.origin = origin_of(url)};
  if (url.encoded_path().empty()) target.resource = "/";
  target.resource += std::string_view(url.encoded_target());
  if (url.has_userinfo()) target.user_information = Secret(url.user() + ':' + url.password());
  return target;
}

}  // namespace davit::http
