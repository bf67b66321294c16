#include <gmock/gmock.h>

#include <davit/testing/event_loop.hpp>

#include "installed_bed.hpp"

namespace davit::service {
namespace {

using namespace std::chrono_literals;
using ::testing::HasSubstr;

/// The user "ann" may do anything to Davit's objects, and may get the Secrets "own-1" to "own-16".
class SecretAdmission : public ::testing::Test {
 protected:
  static void SetUpTestSuite() {
    std::string names = "own-1";
    for (int number = 2; number <= 16; ++number) names += fmt::format(", own-{}", number);
    installed_bed().kubectl({"apply", "-f", "-"}, fmt::format(R"(
apiVersion: v1
kind: Namespace
metadata: {{name: admission}}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata: {{name: ann, namespace: admission}}
rules:
  - {{apiGroups: [davit.dev], verbs: ["*"], resources: [servicebrokers, serviceinstances, servicebindings]}}
  - {{apiGroups: [""], verbs: [get], resources: [secrets], resourceNames: [{}]}}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata: {{name: ann, namespace: admission}}
roleRef: {{apiGroup: rbac.authorization.k8s.io, kind: Role, name: ann}}
subjects: [{{kind: User, name: ann}}]
)",
                                                              names));
  }

  static void TearDownTestSuite() {
    installed_bed().kubectl({"delete", "davit", "--all", "--namespace=admission"});
  }

  /// The server's objection, if it has one. An empty user is the administrator.
  static std::string objection(const std::string& user, std::vector<std::string> words,
                               const std::string& input = "") {
    words.insert(words.end(), {"--namespace=admission", "--as=" + user});
    const auto result = installed_bed().try_kubectl(words, input);
    return result.exit_code == 0 ? "" : result.errors;
  }

  static std::string create(const std::string& user, std::string_view kind,
                            std::string_view metadata, std::string_view spec) {
    return objection(
        user, {"create", "--validate=false", "-f", "-"},
        fmt::format("apiVersion: davit.dev/v1alpha1\nkind: {}\nmetadata: {{{}}}\nspec: {{{}}}\n",
                    kind, metadata, spec));
  }

  static std::string patch(const std::string& user, const std::string& object,
                           const std::string& change, bool dry_run = false) {
    return objection(user, {"patch", object, "--type=merge", "-p", change,
                            dry_run ? "--dry-run=server" : "--dry-run=none"});
  }

  /// The API server loads policies and their parameters in the background.
  bool comes_to_refuse(const std::string& object, const std::string& change,
                       const std::string& words) {
    return loop.run_until([&] { return patch("ann", object, change, true).contains(words); }, 90s);
  }

  static std::string parameters_from(int own, std::string_view last) {
    std::string list;
    for (int number = 1; number <= own; ++number) {
      list += fmt::format("{{secretKeyRef: {{name: own-{}, key: k}}}}, ", number);
    }
    return fmt::format("parametersFrom: [{}{{secretKeyRef: {{name: {}, key: k}}}}]", list, last);
  }

  const std::string manager = "system:serviceaccount:kube-system:davit";
  const std::string url = "url: 'https://broker.test'";
  const std::string moved = R"({"spec": {"url": "https://other.test"}})";
  testing::RealTimeLoop loop;
};

TEST_F(SecretAdmission, RefusesASpecThatNamesASecretItsWriterMayNotRead) {
  const std::string refusal = "you may not get Secret theirs";
  ASSERT_EQ(create("", "ServiceBroker", "name: theirs", url + ", auth: {secretName: theirs}"), "");
  ASSERT_TRUE(comes_to_refuse("servicebroker/theirs", moved, refusal));
  EXPECT_THAT(patch("ann", "servicebroker/theirs", R"({"spec": {"caBundle": "YQ=="}})"),
              HasSubstr(refusal));
  EXPECT_THAT(create("ann", "ServiceBroker", "name: own", url + ", auth: {secretName: theirs}"),
              HasSubstr(refusal));
  EXPECT_EQ(create("ann", "ServiceBroker", "name: own", url + ", auth: {secretName: own-1}"), "");
  EXPECT_EQ(patch("ann", "servicebroker/own", moved), "");

  const std::string instance = "brokerName: own, className: c, planName: p, ";
  EXPECT_THAT(create("ann", "ServiceInstance", "name: i", instance + parameters_from(15, "theirs")),
              HasSubstr(refusal));
  EXPECT_EQ(create("ann", "ServiceInstance", "name: i", instance + parameters_from(15, "own-16")),
            "");
  EXPECT_THAT(create("ann", "ServiceBinding", "name: b",
                     "instanceName: i, " + parameters_from(0, "theirs")),
              HasSubstr(refusal));
  EXPECT_EQ(create("ann", "ServiceBinding", "name: b", "instanceName: i"), "");

  for (const auto* finalizers : {R"(["davit.dev/service"])", "null"}) {
    const auto change = fmt::format(R"({{"metadata": {{"finalizers": {}}}}})", finalizers);
    EXPECT_EQ(patch("ann", "servicebroker/theirs", change), "");
  }
  EXPECT_EQ(objection("ann", {"delete", "servicebroker/theirs"}), "");
}

TEST_F(SecretAdmission, RefusesToRedirectTheParameterSecretsOfOthers) {
  ASSERT_EQ(create("ann", "ServiceBroker", "name: shared", url), "");
  ASSERT_EQ(
      create("", "ServiceInstance", "name: orders",
             "brokerName: shared, className: c, planName: p, " + parameters_from(1, "theirs")),
      "");
  const std::string refusal = "Secret theirs, which ServiceInstance orders would send";
  ASSERT_TRUE(comes_to_refuse("servicebroker/shared", moved, refusal));
  EXPECT_THAT(patch("ann", "servicebroker/shared", R"({"spec": {"insecureSkipTLSVerify": true}})"),
              HasSubstr(refusal));
  EXPECT_EQ(objection("ann", {"delete", "servicebroker/shared"}), "");
  EXPECT_THAT(create("ann", "ServiceBroker", "name: shared", url), HasSubstr(refusal));
  EXPECT_EQ(create("ann", "ServiceBroker", "name: unrelated", url), "");

  ASSERT_EQ(create("", "ServiceBinding", "name: app",
                   "instanceName: orders, " + parameters_from(0, "role")),
            "");
  EXPECT_TRUE(comes_to_refuse("servicebroker/unrelated", moved,
                              "Secret role, which ServiceBinding app would send"));
  EXPECT_EQ(objection("ann", {"delete", "serviceinstance/orders"}), "");
  const std::string instance = "brokerName: unrelated, className: c, planName: p";
  EXPECT_THAT(create("ann", "ServiceInstance", "name: orders", instance), HasSubstr("Secret role"));
  EXPECT_EQ(create("ann", "ServiceInstance", "name: other", instance), "");
  EXPECT_EQ(objection("ann", {"delete", "servicebinding/app"}), "");
}

TEST_F(SecretAdmission, RefusesABindingThatWouldTakeOverASecret) {
  const std::string refusal = "you may not get and patch Secret theirs";
  const std::string spec = "instanceName: i, secretName: theirs";
  const std::string record = R"({"metadata": {"annotations": {"davit.dev/service-record": "{}"}}})";
  ASSERT_EQ(create("ann", "ServiceBinding", "name: plain", spec), "");
  ASSERT_TRUE(comes_to_refuse("servicebinding/plain", record, refusal));
  EXPECT_THAT(create("ann", "ServiceBinding",
                     "name: copy, annotations: {davit.dev/service-record: '{}'}", spec),
              HasSubstr(refusal));
  EXPECT_EQ(patch(manager, "servicebinding/plain", record), "");
  EXPECT_EQ(patch("ann", "servicebinding/plain", R"({"metadata": {"labels": {"a": "b"}}})"), "");
  EXPECT_EQ(patch("ann", "servicebinding/plain", R"({"metadata": {"annotations": null}})"), "");
}

}  // namespace
}  // namespace davit::service
