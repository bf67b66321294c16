#pragma once

#include <deque>
#include <map>
#include <string>
#include <vector>

#include <davit/core/text.hpp>
#include <davit/ec2/provider.hpp>
#include <davit/http/url.hpp>
#include <davit/testing/matchers.hpp>
#include <davit/testing/scripted_transport.hpp>
#include <davit/testing/simulation.hpp>

#include "support/removal.hpp"

namespace davit::testing {

using namespace std::chrono_literals;
using ::testing::AllOf;
using ::testing::Contains;
using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::IsEmpty;
using ::testing::IsSupersetOf;
using ::testing::Not;
using ::testing::SizeIs;
using ::testing::VariantWith;

using Form = std::map<std::string, std::string>;

inline auto Sends(const Form& wanted) {
  return IsSupersetOf(std::vector<Form::value_type>(wanted.begin(), wanted.end()));
}

struct SettableCredentials final : ec2::CredentialSource {
  Task<ec2::Credentials> fetch() override {
    ++fetches;
    co_return current;
  }

  Result<ec2::Credentials> current = ec2::Credentials{.access_key_id = "KEY111",
                                                      .secret_access_key = Secret("owl/7+fig"),
                                                      .session_token = Secret("tok/en+==")};
  int fetches = 0;
};

/// The provider on a transport that never leaves the process. The key "KEY<n>" is of account <n>.
class ScriptedAws : public ::testing::Test {
 protected:
  static constexpr const char* vm = "i-0000000000000000a";

  ScriptedAws() {
    wire.on("POST", "/sts").after(10ms).call([](const http::Request& request) {
      const auto header = request.headers.get("Authorization").value_or("");
      return http::Response{
          .body = fmt::format("<GetCallerIdentityResponse><GetCallerIdentityResult><Account>{}"
                              "</Account></GetCallerIdentityResult></GetCallerIdentityResponse>",
                              header.substr(header.find("KEY") + 3, 3))};
    });
    wire.on("POST", "/ec2").call([this](const http::Request& request) { return answer(request); });
    script["DescribeInstances"] = {instances("")};
    script["DescribeAddresses"] = {success("DescribeAddresses", "<addressesSet/>")};
    script["DescribeVolumes"] = {success("DescribeVolumes", "<volumeSet/>")};
    open();
  }

  void open() {
    provider = ec2::make_provider(sim.context(), config, credentials, wire.factory()).value();
    cloud = Cloud(sim.context(), provider);
  }

  static http::Response success(std::string_view action, std::string_view content) {
    return {.body = fmt::format("<{0}Response>{1}</{0}Response>", action, content)};
  }

  static http::Response refusal(int status, std::string_view code, std::string_view message = "") {
    return {.status = status,
            .body = fmt::format("<Response><Errors><Error><Code>{}</Code><Message>{}</Message>"
                                "</Error></Errors></Response>",
                                code, message)};
  }

  static std::string tags(const Form& all) {
    std::string text;
    for (const auto& [key, value] : all) {
      text += fmt::format("<item><key>{}</key><value>{}</value></item>", key, value);
    }
    return "<tagSet>" + text + "</tagSet>";
  }

  static std::string instance(std::string_view id, std::string_view state,
                              std::string_view more = "") {
    return fmt::format(
        "<item><instanceId>{}</instanceId><instanceState><name>{}</name></instanceState><placement>"
        "<availabilityZone>us-east-1a</availabilityZone></placement>{}</item>",
        id, state, more);
  }

  static http::Response instances(std::string_view items, std::string_view next_token = "") {
    const auto reservation =
        items.empty() ? "" : fmt::format("<item><instancesSet>{}</instancesSet></item>", items);
    return success("DescribeInstances",
                   fmt::format("<reservationSet>{}</reservationSet><nextToken>{}</nextToken>",
                               reservation, next_token));
  }

  static InstanceIdentifier id(std::string_view provider_id) {
    return InstanceIdentifier::parse(provider_id).value();
  }

  Result<Lookup> find_vm() { return sim.run(provider->find({.id = vm})); }

  Simulation sim;
  ScriptedTransport wire{sim.context()};
  /// By action. Each answer is used once, and the last repeats.
  std::map<std::string, std::deque<Result<http::Response>>> script;
  std::map<std::string, std::vector<Form>> sent;
  ec2::Config config{.region = "us-east-1",
                     .ec2 = {.url = "http://127.0.0.1:1/ec2"},
                     .sts = {.url = "http://127.0.0.1:1/sts"}};
  std::shared_ptr<SettableCredentials> credentials = std::make_shared<SettableCredentials>();
  std::shared_ptr<Provider> provider;
  Cloud cloud{sim.context(),
              ec2::make_provider(sim.context(), config, credentials, wire.factory()).value()};
  const Scope account{.region = "us-east-1", .project = "111"};

 private:
  Result<http::Response> answer(const http::Request& request) {
    const auto query = http::Url::parse(request.url + "?" + request.body).value().query;
    Form form(query.begin(), query.end());
    sent[form["Action"]].push_back(form);
    auto& answers = script[form["Action"]];
    if (answers.empty()) return fail(Code::unsupported, "no script for {}", form["Action"]);
    auto next = answers.front();
    if (answers.size() > 1) answers.pop_front();
    return next;
  }
};

}  // namespace davit::testing
