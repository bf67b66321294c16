#include <davit/core/file.hpp>
#include <davit/core/json.hpp>

#include "query.hpp"
#include "scripted_aws.hpp"
#include "sigv4.hpp"
#include "support/files.hpp"
#include "support/repeated.hpp"

namespace davit::testing {
namespace {

/// A request as AWS's signing test suite writes it.
struct WrittenRequest {
  explicit WrittenRequest(const std::string& text) {
    const auto head_end = text.find("\n\n");
    if (head_end != std::string::npos) body = text.substr(head_end + 2);
    const auto lines = text::split(std::string_view(text).substr(0, head_end), '\n');
    method = lines[0].substr(0, lines[0].find(' '));
    const auto target = lines[0].substr(method.size() + 1, lines[0].rfind(' ') - method.size() - 1);
    path = target.substr(0, target.find('?'));
    std::string encoded;
    for (const char c : target.substr(path.size())) {
      encoded +=
          static_cast<unsigned char>(c) > '~' ? http::percent_encode({&c, 1}) : std::string(1, c);
    }
    query = http::Url::parse("http://127.0.0.1/" + encoded).value().query;

    std::vector<http::Headers::Field> fields;
    for (const auto line : std::span(lines).subspan(1)) {
      if (line.starts_with(' ')) {
        fields.back().second.append("\n").append(line);
      } else if (!line.empty()) {
        fields.emplace_back(line.substr(0, line.find(':')), line.substr(line.find(':') + 1));
      }
    }
    for (const auto& [name, value] : fields) headers.add(name, value);
  }

  std::string method;
  std::string path;
  http::Query query;
  http::Headers headers;
  std::string body;
};

void expect_signed_as_published(const std::filesystem::path& directory) {
  const auto file = [&](const char* name) { return read_file(directory / name).value(); };
  const auto document = json::Document::parse(file("context.json")).value();
  const auto context = document.root();
  const auto keys = context["credentials"];
  ec2::Credentials credentials{.access_key_id = keys["access_key_id"].text(),
                               .secret_access_key = Secret(keys["secret_access_key"].text())};
  if (context["omit_session_token"].as_bool() != true) {
    credentials.session_token = Secret(keys["token"].text());
  }
  WrittenRequest request(file("request.txt"));
  if (context["sign_body"].as_bool() == true) {
    request.headers.add("x-amz-content-sha256", ec2::sha256_hex(request.body).value());
  }
  const auto steps =
      ec2::sign({.method = request.method,
                 .path = request.path,
                 .query = request.query,
                 .body = request.body,
                 .region = context["region"].text(),
                 .service = context["service"].text(),
                 .time = parse_timestamp(context["timestamp"].text()).value_or(WallTime()),
                 .normalize_path = context["normalize"].as_bool() == true},
                credentials, request.headers)
          .value();
  EXPECT_EQ(steps.canonical_request, file("header-canonical-request.txt"));
  EXPECT_EQ(steps.string_to_sign, file("header-string-to-sign.txt"));
  EXPECT_EQ(steps.signature, file("header-signature.txt"));
  EXPECT_EQ(request.headers.get("Authorization"),
            WrittenRequest(file("header-signed-request.txt")).headers.get("Authorization"));
}

TEST(SigV4, PassesEveryCaseOfAwssTestSuite) {
  const auto suite = reference_data("public/aws-sigv4");
  if (!suite) GTEST_SKIP() << "the reference data is absent";
  int cases = 0;
  for (const auto& entry : std::filesystem::directory_iterator(*suite)) {
    if (!entry.is_directory()) continue;
    SCOPED_TRACE(entry.path().filename().string());
    expect_signed_as_published(entry.path());
    ++cases;
  }
  EXPECT_EQ(cases, 38);
}

TEST(Ec2Xml, RefusesWhatIsTooDeepTooLargeOrDefinesEntities) {
  const auto problem = [](const std::string& text) {
    const auto document = ec2::xml::Document::parse(text);
    return document ? "" : document.error().message;
  };
  EXPECT_EQ(problem(repeated("<a>", 32) + repeated("</a>", 32)), "");
  EXPECT_THAT(problem(repeated("<a>", 33) + repeated("</a>", 33)), HasSubstr("deeper"));
  EXPECT_THAT(problem(repeated("<a>", 200'000) + repeated("</a>", 200'000)), HasSubstr("deeper"));
  EXPECT_THAT(problem(std::string(ec2::xml::max_tags + 1, '<')), HasSubstr("more than"));
  EXPECT_THAT(problem(std::string(ec2::xml::max_bytes + 1, ' ')), HasSubstr("more than"));
  EXPECT_THAT(problem(R"(<!DOCTYPE a [<!ENTITY e "x">]><a>&e;</a>)"), HasSubstr("DOCTYPE"));
  EXPECT_THAT(problem("<a>owl"), AllOf(HasSubstr("no XML"), Not(HasSubstr("owl"))));
}

TEST(Ec2Xml, DecodesText) {
  const auto document =
      ec2::xml::Document::parse("<a><b>&lt;&#233;<![CDATA[&]]>\xFF</b></a>").value();
  EXPECT_EQ(document.root()["b"].text(), "<é&\uFFFD");
  EXPECT_EQ(document.root()["c"]["d"].text(), "");
}

TEST(Ec2Filter, NothingInATextActsAsAPattern) {
  EXPECT_EQ(ec2::pattern_for(R"(a*b?c\d[e])"), "a?b?c?d?e?");
  EXPECT_EQ(ec2::pattern_for("Nœud-1", ec2::LetterCase::any), R"(?*??-1)");
  EXPECT_EQ(ec2::pattern_for(std::string(300, '1')), std::string(254, '1') + "*");
}

}  // namespace
}  // namespace davit::testing
