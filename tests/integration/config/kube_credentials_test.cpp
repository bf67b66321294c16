#include <davit/core/file.hpp>
#include <davit/core/text.hpp>
#include <davit/kube/config.hpp>
#include <davit/testing/event_loop.hpp>
#include <davit/testing/matchers.hpp>

#include "support/kube_bed.hpp"

namespace davit::testing {
namespace {

class KubeCredentials : public ::testing::Test {
 protected:
  static KubeBed& bed() {
    static KubeBed shared;
    return shared;
  }
  static std::string pki(const char* name) { return read_file(bed().pki() / name).value(); }
  static std::string controller_token() { return std::string(text::trim(pki("controller.token"))); }
  static std::string account_token(const std::string& name) {
    bed().kubectl({"create", "serviceaccount", name});
    return bed().kubectl({"create", "token", name});
  }

  KubeCredentials() { files.write("ca.crt", pki("ca.crt")); }

  kube::Client connect(const kube::ConfigLocation& location) {
    return kube::connect(loop.context(), kube::load_config(location).value()).value();
  }
  kube::Client connect_as(const std::string& user,
                          const std::string& trust = "certificate-authority: ca.crt") {
    const auto text = fmt::format(R"(current-context: c
contexts: [{{name: c, context: {{cluster: c, user: u}}}}]
clusters: [{{name: c, cluster: {{server: "{}", {}}}}}]
users: [{{name: u, user: {{{}}}}}]
)",
                                  bed().server_url(), trust, user);
    return connect({.kubeconfig = files.write("config", text)});
  }
  kube::Client connect_by_plugin() {
    return connect_as(fmt::format(
        "exec: {{apiVersion: client.authentication.k8s.io/v1, command: cat, args: ['{}']}}",
        (files.path() / "answer").string()));
  }
  void set_plugin_answer(json::Object status) {
    json::Object answer{{"apiVersion", "client.authentication.k8s.io/v1"},
                        {"kind", "ExecCredential"}};
    answer["status"] = std::move(status);
    files.write("answer", json::write(answer));
  }

  /// As the server sees it.
  Result<std::string> who_is(kube::Client client) {
    constexpr kube::Resource review{"authentication.k8s.io", "v1", "selfsubjectreviews",
                                    "SelfSubjectReview"};
    DAVIT_TRY(const auto reply, loop.run(client.create({.resource = review}, {})));
    return reply.root()["status"]["userInfo"]["username"].text();
  }

  RealTimeLoop loop;
  TempDir files;
};

TEST_F(KubeCredentials, AClientCertificate) {
  EXPECT_THAT(who_is(connect({.kubeconfig = bed().admin_kubeconfig()})), IsOkAnd("admin"));
}

TEST_F(KubeCredentials, AToken) {
  EXPECT_THAT(who_is(connect({.kubeconfig = bed().controller_kubeconfig()})),
              IsOkAnd("controller"));
  EXPECT_THAT(who_is(connect_as("token: wrong")), FailsWith(Code::unauthenticated));
}

TEST_F(KubeCredentials, Impersonation) {
  files.write("crt", pki("admin.crt"));
  files.write("key", pki("admin.key"));
  EXPECT_THAT(who_is(connect_as("client-certificate: crt, client-key: key, as: auditor")),
              IsOkAnd("auditor"));
}

TEST_F(KubeCredentials, ATokenFileIsReadAgainWhenItsTokenIsRefused) {
  files.write("token", "stale");
  const auto client = connect_as("tokenFile: token");
  EXPECT_THAT(who_is(client), FailsWith(Code::unauthenticated));
  files.write("token", account_token("rotated"));
  EXPECT_THAT(who_is(client), IsOkAnd("system:serviceaccount:default:rotated"));
}

TEST_F(KubeCredentials, APluginsTokenAndThenItsCertificate) {
  const auto client = connect_by_plugin();
  set_plugin_answer(
      {{"token", controller_token()}, {"expirationTimestamp", "2020-01-01T00:00:00Z"}});
  EXPECT_THAT(who_is(client), IsOkAnd("controller"));
  set_plugin_answer(
      {{"clientCertificateData", pki("admin.crt")}, {"clientKeyData", pki("admin.key")}});
  // Even an expired token serves for a second.
  EXPECT_TRUE(loop.run_until([&] { return who_is(client).value_or("") == "admin"; },
                             std::chrono::seconds(30)));
}

TEST_F(KubeCredentials, TheServerIsTrustedOnlyByItsSignerAnywhereInTheBundle) {
  const auto other = run_to_end({.command = {"/bin/sh", "-c",
                                             "openssl req -x509 -config /dev/null -nodes -subj "
                                             "/CN=other -newkey ed25519 -keyout \"$0\"",
                                             files.path() / "other.key"},
                                 .environment = Environment::of_process(),
                                 .separate_errors = true});
  ASSERT_EQ(other.exit_code, 0) << other.errors;
  const auto user = "token: '" + controller_token() + "'";
  const auto untrusted = FailsWith(Code::unreachable, "certificate");
  files.write("ca.crt", other.output);
  EXPECT_THAT(who_is(connect_as(user)), untrusted);
  EXPECT_THAT(who_is(connect_as(user, "certificate-authority: ''")), untrusted);
  EXPECT_THAT(who_is(connect_as(user, "insecure-skip-tls-verify: true")), IsOkAnd("controller"));
  files.write("ca.crt", other.output + pki("ca.crt"));
  EXPECT_THAT(who_is(connect_as(user)), IsOkAnd("controller"));
  EXPECT_THAT(
      who_is(connect_as(user, "certificate-authority: ca.crt, tls-server-name: other.test")),
      untrusted);
}

TEST_F(KubeCredentials, APodsServiceAccount) {
  files.write("token", account_token("pod"));
  const auto url = bed().server_url();
  kube::ConfigLocation location{.service_account_directory = files.path()};
  location.environment.variables = {{"KUBERNETES_SERVICE_HOST", "127.0.0.1"},
                                    {"KUBERNETES_SERVICE_PORT", url.substr(url.rfind(':') + 1)}};
  EXPECT_THAT(who_is(connect(location)), IsOkAnd("system:serviceaccount:default:pod"));
}

}  // namespace
}  // namespace davit::testing
