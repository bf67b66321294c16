#include <davit/core/text.hpp>
#include <davit/kube/config.hpp>

#include "config_files.hpp"

namespace davit::testing {
namespace {

using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::IsEmpty;
using ::testing::Pair;

class Kubeconfig : public ::testing::Test {
 protected:
  Result<kube::Config> load(const std::string& text) {
    location.kubeconfig = files.write("dir/config", text);
    return kube::load_config(location);
  }
  auto load_changed(std::string_view from, std::string_view to) {
    return load(replaced(clean, from, to));
  }
  /// These replace line 11 and add a line 8.
  auto load_user(std::string_view lines) { return load_changed("token: owl", lines); }
  auto load_cluster(const std::string& line) {
    return load_changed("6443\n", "6443\n    " + line + "\n");
  }

  void enter_pod() {
    files.write("account/token", "owl");
    files.write("account/ca.crt", pem("pod"));
    files.write("account/namespace", "system\n");
    variables.insert({{"KUBERNETES_SERVICE_HOST", "fd00::1"}, {"KUBERNETES_SERVICE_PORT", "443"}});
  }
  std::string server() {
    const auto config = kube::load_config(location);
    return config ? config->server : config.error().message;
  }

  TempDir files;
  kube::ConfigLocation location{.service_account_directory = files.path() / "account"};
  decltype(Environment::variables)& variables = location.environment.variables;
  const std::string clean = R"(current-context: prod
contexts:
- {name: prod, context: {cluster: main, user: ops, namespace: "0123"}}
clusters:
- name: main
  cluster:
    server: https://api.test:6443
users:
- name: ops
  user:
    token: owl
)";
};

TEST_F(Kubeconfig, ReadsTheSameHoweverItIsSavedOrSpelled) {
  auto forms = saved_forms(clean);
  forms.insert(
      forms.end(),
      {clean, replaced(clean, "\"", ""), replaced(clean, "current-context", "currentContext"),
       replaced(clean, "server", "Server"), replaced(clean, "https://", ""),
       replaced(clean, "owl", "|\n      owl"), replaced(clean, "ops", "007"),
       replaced(clean, "prod", "yes"),
       "apiVersion: v1\nkind: Config\npreferences: {}\n" + clean +
           "- {name: unused, user: {auth-provider: {name: gcp}}}",
       "extensions: [&user {token: owl}]\n" + replaced(clean, "token: owl", "<<: *user")});
  for (const auto& text : forms) {
    const auto config = load(text);
    ASSERT_THAT(config, IsOk()) << text;
    EXPECT_EQ(std::tie(config->server, config->ns, config->token.reveal()),
              std::tuple("https://api.test:6443", "0123", "owl"))
        << text;
    EXPECT_EQ(config->tls, http::TlsOptions());
    EXPECT_THAT(config->warnings, IsEmpty()) << text;
  }
}

TEST_F(Kubeconfig, ReadsWhatKubectlConnectsWith) {
  const auto user = [&](std::string_view lines) { return replaced(clean, "token: owl", lines); };
  const auto unnamed = replaced(replaced(clean, "current-context: prod", ""), "name: prod, ", "");
  for (const auto& text :
       {unnamed, replaced(replaced(unnamed, "cluster: main, ", ""), "name: main\n  ", ""),
        "kind: Config\n" + clean + "kind: Config", "current-context: old\n" + clean,
        clean + "---\nkind: Other", replaced(clean, "prod", "\u201Cmy\u00A0prod\u201D"),
        user("{token: old, token: owl}"), user("{Token: old, token: owl}"),
        user("token: !!binary b3ds"), user("token: !secret owl"), user("token: owl (from May)"),
        user("{token: owl, exec: !!null , password: old, client-key: gone.pem}"),
        user("auth-provider: {name: oidc, config: {id-token: owl}}")}) {
    const auto config = load(text);
    ASSERT_THAT(config, IsOk()) << text;
    EXPECT_EQ(std::tie(config->server, config->token.reveal()),
              std::tuple("https://api.test:6443", "owl"))
        << text;
  }
  EXPECT_EQ(load(replaced(user("{}"), "https://", "")).value().server, "http://api.test:6443");
  EXPECT_EQ(load_user("{username: bo, password: owl}").value().username, "bo");
  EXPECT_THAT(load_cluster("proxy-url: socks5://p.test"), IsOk());
}

TEST_F(Kubeconfig, WarnsOfAnUnknownKey) {
  EXPECT_THAT(load_user("tokn: owl").value().warnings,
              ElementsAre(HasSubstr("config:11: unknown key 'tokn' is ignored")));
}

TEST_F(Kubeconfig, ReadsPemFromDataOrFromBesideTheFile) {
  const auto bundle = pem("other") + pem("signer");
  files.write("dir/a.pem", bundle);
  const auto data = text::base64_encode(bundle);
  EXPECT_EQ(load_cluster("certificate-authority: a.pem").value().tls.ca_bundle, bundle);
  EXPECT_EQ(load_cluster("certificate-authority-data: " + data).value().tls.ca_bundle, bundle);
  EXPECT_EQ(load_cluster("certificate-authority-data: ''").value().tls.ca_bundle, "");
  EXPECT_EQ(load_user("{client-certificate: ./a.pem, client-key-data: " + data + "}").value().tls,
            (http::TlsOptions{.client_certificate = bundle,
                              .client_key = Secret(bundle),
                              .client_certificate_file = files.path() / "dir/./a.pem"}));
  EXPECT_EQ(load_cluster("certificate-authority: a.pem").value().tls.ca_file,
            files.path() / "dir/a.pem");
}

TEST_F(Kubeconfig, ReadsAnExecPlugin) {
  variables = {{"A", "process"}, {"B", "process"}};
  const std::string exec =
      "exec: {apiVersion: client.authentication.k8s.io/v1, command: bin/login, "
      "args: [010, null, '', 1e3], env: [{name: B, value: yes}, {name: C, value: null}]}";
  const auto plugin = load_user(exec).value().exec.value_or(kube::ExecPlugin());
  EXPECT_EQ(plugin.command, files.path() / "dir/bin/login");
  EXPECT_THAT(plugin.arguments, ElementsAre("010", "null", "", "1e3"));
  EXPECT_THAT(plugin.environment.variables,
              ElementsAre(Pair("A", "process"), Pair("B", "yes"), Pair("C", "null")));
  EXPECT_EQ(load_user(replaced(exec, "bin/", "")).value().exec.value_or(plugin).command, "login");
  EXPECT_THAT(load_user(replaced(exec, "/v1", "/v1alpha1")),
              IsRefusedAt("config:11", "v1 or v1beta1"));
  EXPECT_THAT(load_user(replaced(exec, "args", "interactiveMode: Always, args")).value().warnings,
              ElementsAre(HasSubstr("no terminal")));
}

TEST_F(Kubeconfig, ReadsImpersonationAndAProxy) {
  EXPECT_THAT(load_user("{as: bo, as-groups: [g], as-user-extra: {a/b: [c]}}")
                  .value()
                  .impersonation.fields(),
              ElementsAre(Pair("Impersonate-User", "bo"), Pair("Impersonate-Group", "g"),
                          Pair("Impersonate-Extra-a%2Fb", "c")));
  variables = {{"HTTPS_PROXY", "http://general.test"}, {"NO_PROXY", "*"}};
  EXPECT_EQ(load(clean).value().proxy.https_proxy.reveal(), "http://general.test");
  const auto proxy = load_cluster("proxy-url: http://u:owl@own.test:3128").value().proxy;
  EXPECT_EQ(proxy.https_proxy.reveal(), "http://u:owl@own.test:3128");
  EXPECT_EQ(proxy.no_proxy, "");
}

TEST_F(Kubeconfig, ErrorsNameThePlaceAndTheCause) {
  files.write("dir/a.pem", pem("owl"));
  const std::vector<std::pair<std::string, std::string>> users{
      {"token: Bearer owl", "without 'Bearer'"},
      {"auth-provider: {name: owl}", "exec plugin"},
      {"client-certificate-data: owl", "base64"},
      {"client-certificate: -----BEGIN owl", "goes in client-certificate-data"},
      {"client-certificate: gone.pem", "No such file"},
      {"{client-certificate: a.pem, client-key: a.pem, client-key-data: owl}", "contradicts"}};
  for (const auto& [line, cause] : users)
    EXPECT_THAT(load_user(line), IsRefusedAt("config:11", cause)) << line;

  EXPECT_THAT(load_user("client-certificate: a.pem"),
              IsRefusedAt("config:10", "needs its client-key"));
  EXPECT_THAT(load_cluster("certificate-authority: a.pem\n    insecure-skip-tls-verify: true"),
              IsRefusedAt("config:9", "contradicts"));
  EXPECT_THAT(load_cluster("proxy-url: socks4://u:owl@p.test"), IsRefusedAt("config:8", "socks5"));
  EXPECT_THAT(load_changed("https://", "ftp://u:owl@"), IsRefusedAt("config:7", "expected a URL"));
  EXPECT_THAT(load_changed("server", "sever"), IsRefusedAt("config:7", "unknown key 'sever'"));
  EXPECT_THAT(load_changed("user: ops", "user: dev").value().warnings,
              ElementsAre(HasSubstr("config:3: no user 'dev'; choose one of: ops")));
  EXPECT_THAT(load(clean + "- name: ops"), IsRefusedAt("config:12", "repeats line 9"));
  EXPECT_THAT(load_changed("current-context: prod", ""),
              IsRefusedAt("config", "choose one of: prod"));
  EXPECT_THAT(load(""), IsRefusedAt("config", "the file is empty"));
}

TEST_F(Kubeconfig, TheFirstListedFileToDefineANameWinsItWhole) {
  const auto first = files.write(
      "one/config", "current-context: prod\nusers: [{name: ops, user: {tokenFile: token}}]");
  const auto second =
      files.write("two/config", replaced(clean, "current-context: prod", "current-context: x"));
  variables["KUBECONFIG"] = fmt::format(":{0}.gone:{1}:{0}:{2}", first.string(),
                                        files.write("empty", "").string(), second.string());
  const auto config = kube::load_config(location).value();
  EXPECT_EQ(config.server, "https://api.test:6443");
  EXPECT_EQ(config.token_file, files.path() / "one/token");
  EXPECT_TRUE(config.token.empty());
}

TEST_F(Kubeconfig, ReadsAPodsServiceAccount) {
  enter_pod();
  const auto config = kube::load_config(location).value();
  EXPECT_EQ(config.server, "https://[fd00::1]:443");
  EXPECT_EQ(config.ns, "system");
  EXPECT_EQ(config.tls.ca_bundle, pem("pod"));
  EXPECT_EQ(config.tls.ca_file, files.path() / "account/ca.crt");
  EXPECT_EQ(config.token_file, files.path() / "account/token");
  remove(config.token_file);
  EXPECT_THAT(server(), HasSubstr("automountServiceAccountToken"));
}

TEST_F(Kubeconfig, EachSourceWinsOverTheOneBeforeAndAMissingOneIsNotPassedOver) {
  EXPECT_THAT(server(), HasSubstr("no kubeconfig"));
  variables["HOME"] = files.path();
  files.write(".kube/config", replaced(clean, "api", "home"));
  EXPECT_EQ(server(), "https://home.test:6443");
  enter_pod();
  EXPECT_EQ(server(), "https://[fd00::1]:443");
  variables["KUBECONFIG"] = files.path() / "listed";
  EXPECT_THAT(server(), HasSubstr("KUBECONFIG: no such file"));
  files.write("listed", replaced(clean, "api", "listed"));
  EXPECT_EQ(server(), "https://listed.test:6443");
  location.kubeconfig = files.path() / "named";
  EXPECT_THAT(server(), HasSubstr("named: No such file"));
  files.write("named", clean);
  EXPECT_EQ(server(), "https://api.test:6443");
  location.server = "master.test";
  EXPECT_EQ(server(), "https://master.test");
  location.context = "dev";
  EXPECT_THAT(server(), HasSubstr("no context 'dev'"));
}

}  // namespace
}  // namespace davit::testing
