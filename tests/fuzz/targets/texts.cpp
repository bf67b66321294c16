// Every parser of a short text gets the same input.
#include <algorithm>
#include <sstream>

#include <davit/cloud/address.hpp>
#include <davit/cloud/instance_identifier.hpp>
#include <davit/core/text.hpp>
#include <davit/http/url.hpp>
#include <davit/kube/labels.hpp>

#include "sdk/controllers/update/src/window.hpp"
#include "sdk/http/src/proxy.hpp"
#include "targets.hpp"

namespace davit::fuzz {
namespace {

constexpr WallTime some_wednesday = std::chrono::sys_days(std::chrono::year(2030) / 1 / 2);

template <class T>
std::string printed(const T& value) {
  std::ostringstream out;
  out << value;
  return out.str();
}

bool try_provider_id(std::string_view text) {
  const auto id = InstanceIdentifier::parse(text);
  if (!id) return false;
  require(id->provider_id() == text, "a providerID prints as it was read");
  require(!id->id.empty() && !id->id.contains('/'), "an id is one segment");
  return true;
}

bool try_scope(std::string_view text) {
  const Scope any{.region = std::string(text), .project = std::string(text) + "p"};
  require(Scope::parse(any.to_string()) == any, "any scope can be stored");
  const auto scope = Scope::parse(text);
  require(!scope || Scope::parse(scope->to_string()) == scope, "a scope reads back");
  return scope.has_value();
}

bool try_address(std::string_view text) {
  const auto address = IpAddress::parse(text);
  if (!address) return false;
  require(text.find_first_not_of("0123456789abcdefABCDEF.:") == std::string_view::npos,
          "all of an address is read");
  require(IpAddress::parse(address->to_string()) == address, "an address reads back");
  return true;
}

bool try_cidr(std::string_view text) {
  const auto cidr = Cidr::parse(text);
  if (!cidr) return false;
  require(Cidr::parse(printed(*cidr)) == cidr, "a CIDR reads back");
  const auto address = IpAddress::parse(text.substr(0, text.find('/')));
  require(address && cidr->contains(*address), "a CIDR holds its own address");
  return true;
}

bool try_duration(std::string_view text) {
  const auto duration = parse_duration(text);
  if (!duration) return false;
  require(parse_duration(format_duration(*duration)) == duration, "a duration reads back");
  return true;
}

bool try_timestamp(std::string_view text) {
  const auto time = parse_timestamp(text);
  if (!time) return false;
  require(parse_timestamp(format_timestamp_micros(*time)) ==
              std::chrono::floor<std::chrono::microseconds>(*time),
          "a timestamp reads back");
  require(some_wednesday + (*time - some_wednesday) == *time, "timestamps can be subtracted");
  return true;
}

bool try_retry_after(std::string_view text) {
  http::Headers headers;
  headers.set("Retry-After", std::string(text));
  const auto wait = http::retry_after(headers, some_wednesday);
  require(!wait || (*wait >= Duration::zero() && *wait <= std::chrono::hours(1)),
          "a server asks for a wait of an hour at most");
  return wait.has_value();
}

bool try_selector(std::string_view text) {
  require(kube::is_valid_label_value(kube::to_label_value(text)), "any text makes a label");
  const auto selector = kube::LabelSelector::parse(text);
  if (!selector) return false;
  const auto again = kube::LabelSelector::parse(printed(*selector));
  const kube::StringMap labels{{"a", "b"}, {"c", ""}};
  require(again && printed(*again) == printed(*selector) &&
              again->matches(labels) == selector->matches(labels),
          "a selector reads back");
  return true;
}

void check_text_in_url(std::string_view text) {
  const std::vector segments{std::string(text), std::string("end")};
  const http::Query query{{"k" + std::string(text), std::string(text)}};
  if (const auto made = http::make_url("https://a.test", segments, query)) {
    const auto url = http::Url::parse(*made);
    require(url && url->host == "a.test" && url->segments == segments && url->query == query,
            "text stays text in a URL");
  }
  if (const auto link = http::resolve_within_origin("https://a.test/b/c?d", text)) {
    const auto url = http::Url::parse(*link);
    require(url && url->scheme == "https" && url->host == "a.test" && url->port == 443,
            "a link stays within its origin");
  }
  if (text.contains("Hunter2")) return;
  for (const auto& url : {fmt::format("https://user:Hunter2{}@a.test/", text),
                          fmt::format("https://a.test/{}?key=Hunter2", text)}) {
    require(!http::printable_url(url).contains("Hunter2"), "no password or query is shown");
  }
}

bool try_url(std::string_view text) {
  check_text_in_url(text);
  const auto url = http::Url::parse(text);
  if (!url) return false;
  require(!url->host.empty() && url->port > 0 && url->port < 65536, "a URL has a host and a port");
  const auto target = http::Target::parse(text);
  require(target && target->resource.starts_with('/') &&
              target->resource.find_first_of(" \r\n") == std::string::npos,
          "a URL cannot break a request's line");
  return true;
}

/// Whether `text`, as `NO_PROXY`, covers one of a few hosts.
bool try_no_proxy(std::string_view text) {
  const http::ProxyOptions options{.https_proxy = Secret("proxy.test:3128"),
                                   .no_proxy = std::string(text)};
  bool covers = false;
  for (const auto* host : {"api.a.test", "192.0.2.7", "2001:db8::7"}) {
    const auto proxy = http::choose_proxy(options, {.tls = true, .host = host, .port = 443});
    require(proxy.has_value(), "NO_PROXY fails no request");
    covers = covers || !proxy->has_value();
  }
  return covers;
}

bool try_window(std::string_view text) {
  const auto document = json::Document::parse(text);
  if (!document) return false;
  const auto window = update::Window::from_json(document->root());
  if (!window) return false;
  const auto opens = window->next_open(some_wednesday);
  require(opens >= some_wednesday && opens < some_wednesday + std::chrono::weeks(1) &&
              window->next_open(opens) == opens,
          "a window opens within a week");
  return true;
}

void check_encodings(std::string_view text) {
  require(text::base64_decode(text::base64_encode(text)) == text, "base64 reads back");
  require(text::base64_decode(text).value_or("").size() <= text.size(), "base64 shrinks");
  const auto valid = text::to_valid_utf8(text);
  require(text::is_valid_utf8(text) == (valid == text), "only broken UTF-8 is replaced");
  const auto cut = text::abbreviate(valid, 16);
  require(cut.size() <= 16 && text::is_valid_utf8(cut), "text is cut between characters");
  const auto quoted = json::Document::parse(json::write(json::Value(text)));
  require(quoted && quoted->root().text() == valid, "text stays text in JSON");
}

}  // namespace

bool fuzz_texts(std::string_view input) {
  check_encodings(input);
  bool accepted = false;
  for (const auto parser :
       {try_provider_id, try_scope, try_address, try_cidr, try_duration, try_timestamp,
        try_retry_after, try_selector, try_url, try_no_proxy, try_window}) {
    accepted = parser(input) || accepted;
  }
  return accepted;
}

}  // namespace davit::fuzz
