#include <davit/http/url.hpp>

#include "loopback.hpp"

namespace davit::http {
namespace {

using TextCases = std::vector<std::pair<std::string, std::string>>;

TEST(Headers, IgnoreCaseAndKeepOrder) {
  Headers headers;
  headers.add("Accept", "a");
  headers.add("X-One", "1");
  headers.add("ACCEPT", "b");
  EXPECT_EQ(headers.get("accept"), "a");
  headers.set("accept", "c");
  EXPECT_EQ(headers.fields(), (TextCases{{"X-One", "1"}, {"accept", "c"}}));
}

TEST(Messages, PrintWithoutCredentials) {
  Request request{.method = "POST", .url = "https://u:pw@a.test/v3?token=t", .body = "secret"};
  request.headers.set("Accept", "text/plain");
  request.headers.set("X-Auth-Token", "secret");
  EXPECT_EQ(::testing::PrintToString(request),
            "POST https://a.test/v3 {Accept: text/plain, X-Auth-Token: [redacted]} with 6 bytes");
}

TEST(Messages, StatusesHaveCodes) {
  const std::vector<std::pair<int, Code>> cases = {
      {302, Code::bad_reply},  {401, Code::unauthenticated},  {404, Code::not_found},
      {409, Code::conflict},   {422, Code::invalid_argument}, {429, Code::throttled},
      {503, Code::unavailable}};
  for (const auto& [status, code] : cases) EXPECT_EQ(code_for_status(status), code) << status;
}

TEST(Messages, RetryAfterIsSecondsOrADate) {
  const WallTime now = std::chrono::sys_days(std::chrono::year(2030) / 1 / 1);
  const std::vector<std::pair<std::string, std::optional<Duration>>> cases = {
      {" 7 ", 7s},
      {"99999999999999999999999", 1h},
      {"Tue, 01 Jan 2030 00:01:30 GMT", 90s},
      {"Tuesday, 01-Jan-30 00:01:30 GMT", 90s},
      {"Tue Jan  1 00:01:30 2030", 90s},
      {"Mon, 01 Jan 2001 00:00:00 GMT", 0s},
      {"Fri, 31 Dec 9999 00:00:00 GMT", 1h},
      {"-1", std::nullopt},
      {"soon", std::nullopt},
      {"", std::nullopt}};
  for (const auto& [text, wait] : cases) {
    Headers headers;
    headers.set("retry-after", text);
    EXPECT_EQ(retry_after(headers, now), wait) << text;
  }
}

TEST(Urls, KeepUsersTextAsText) {
  const std::string text = "a/b?c#d&e=f+g %41 \xc3\xa9\r\n";
  const auto made = make_url("HTTPS://[::1]/v2/?k=1", {text}, {{text, text}}).value();
  const auto url = Url::parse(made).value();
  EXPECT_EQ(std::tie(url.scheme, url.host, url.port), std::tuple("https", "::1", 443));
  EXPECT_EQ(url.segments, (std::vector<std::string>{"v2", text}));
  EXPECT_EQ(url.query, (Query{{"k", "1"}, {text, text}}));
  EXPECT_EQ(url.parameter("k"), "1");
  for (const char* segment : {"", ".", ".."}) {
    EXPECT_THAT(make_url("http://a.test", {segment}), FailsWith(Code::invalid_argument));
  }
}

TEST(Urls, AreRefusedWithTheCause) {
  const TextCases cases = {{"a.test/v3", "must start with"},
                           {"ftp://a.test", "must start with"},
                           {"http:///v3", "no host"},
                           {"http://a.test/a b", "malformed"},
                           {"http://a.test:70000", "port"},
                           {"http://a.test:0", "port"},
                           {"http://a.test:80x/y", "malformed"},
                           {"http://u:p/w@a.test", "malformed"},
                           {"http://a%0d%0a.test", "control character"}};
  for (const auto& [text, cause] : cases) {
    EXPECT_THAT(Url::parse(text), FailsWith(Code::invalid_argument, cause)) << text;
  }
}

TEST(Urls, PrintWithoutPasswordOrQuery) {
  const TextCases cases = {{"https://u:pw@a.test:5/x@y?t=1#f", "https://a.test:5/x@y"},
                           {"https://u:p/w@a.test/x", "https://a.test/x"},
                           {"https://u:p?w@a.test/x", "https://..."},
                           {"u:pw@a.test", "a.test"},
                           {"/x\n?t=1", "/x%0A"}};
  for (const auto& [text, shown] : cases) EXPECT_EQ(printable_url(text), shown);
}

TEST(Urls, LinksStayWithinTheOrigin) {
  const std::string base = "https://a.test/v2/servers?limit=2";
  const TextCases followed = {{"?marker=a%2Fb", "https://a.test/v2/servers?marker=a%2Fb"},
                              {"ports", "https://a.test/v2/ports"},
                              {"../v3/a%2Fb", "https://a.test/v3/a%2Fb"},
                              {"/x", "https://a.test/x"},
                              {"/%252F%3F?q=%25", "https://a.test/%252F%3F?q=%25"},
                              {"https://A.test:443/x?y=1", "https://A.test:443/x?y=1"}};
  for (const auto& [link, url] : followed) {
    EXPECT_THAT(resolve_within_origin(base, link), IsOkAnd(url));
  }
  for (const char* link : {"http://a.test/x", "https://a.test:8443/x", "//b.test/x", "file:///x",
                           "https://a.test@b.test/x", "https://a.test.b.test/"}) {
    EXPECT_THAT(resolve_within_origin(base, link), FailsWith(Code::bad_reply, "another origin"))
        << link;
  }
}

TEST(Url, ANameMayStartAsAnAddressDoes) {
  const std::string base = "https://u:p@10.0.0.1.example.test:6443/a%2Eb/";
  EXPECT_EQ(Url::parse(base).value().host, "10.0.0.1.example.test");
  EXPECT_EQ(resolve_within_origin(base, "c").value(), base + "c");
  EXPECT_EQ(printable_url(base), "https://10.0.0.1.example.test:6443/a%2Eb/");
}

}  // namespace
}  // namespace davit::http
