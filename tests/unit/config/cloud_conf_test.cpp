#include "config_files.hpp"

namespace davit::testing {
namespace {

using ::testing::ElementsAre;
using ::testing::EndsWith;
using ::testing::HasSubstr;
using ::testing::IsEmpty;

class CloudConf : public OpenStackFiles {
 protected:
  auto load(const std::string& text) { return load_path(files.write("cloud.conf", text)); }
  auto load_changed(std::string_view from, std::string_view to) {
    return load(replaced(clean, from, to));
  }

  const std::string clean = R"([Global]
auth-url=https://keystone.test/v3
username=demo
password=owl
tenant-name=web
domain-name=Default
region=north
)";
};

TEST_F(CloudConf, ReadsTheSameHoweverItIsSavedOrSpelled) {
  auto forms = saved_forms(clean);
  forms.insert(
      forms.end(),
      {clean, replaced(clean, "=", "\t= "), replaced(clean, "[Global]", "; c\n[GLOBAL] ; c"),
       replaced(clean, "auth-url", "Auth_URL"), replaced(clean, "tenant-name", "project-name"),
       replaced(clean, "=north", "=\"north\" # c"), replaced(clean, "region", "[global]\n  region"),
       clean + "user-id=\"\"\ntrust-id=\n"});
  for (const auto& text : forms) {
    EXPECT_THAT(load(text), IsOkAnd(demo_config())) << text;
    EXPECT_THAT(warnings, IsEmpty()) << text;
  }
}

TEST_F(CloudConf, AQuotedPasswordIsExactAndAnUnquotedOneIsNeverCutInSilence) {
  EXPECT_EQ(password_of(load_changed("owl", R"("owl#7;fig$x")")), "owl#7;fig$x");
  EXPECT_THAT(load_changed("owl", "owl#7;fig$x"), IsRefusedAt("cloud.conf:4", "double quotes"));
  EXPECT_EQ(password_of(load_changed("owl", "owl #7")), "owl");
  EXPECT_THAT(warnings, ElementsAre(HasSubstr("cloud.conf:4: password ends at a comment")));
  for (const auto* text : {"0123", "1e3", "yes", "null", "~", "$HOME", "a=b"}) {
    EXPECT_EQ(password_of(load_changed("owl", text)), text);
  }
}

TEST_F(CloudConf, AcceptsUpstreamsOtherSectionsWhateverTheyHold) {
  EXPECT_THAT(load(clean + R"([Metadata]
search-order=a#b
[BlockStorage]
ignore-volume-az
[KeyManager]
)"),
              IsOkAnd(demo_config()));
  EXPECT_THAT(warnings, IsEmpty());
}

TEST_F(CloudConf, ReadsTheLoadBalancerSections) {
  const auto config = load(clean + R"([loadbalancer]
Subnet_ID = s-1
create-monitor
use-octavia=true
lb-provider=other
[LoadBalancerClass "dmz"]
floating-subnet=*
internal-lb=true
[LoadBalancerClass]
)");
  EXPECT_EQ(
      config.value().load_balancer,
      (openstack::LoadBalancerConfig{
          .keys = {{"subnet-id", "s-1"}, {"create-monitor", "true"}, {"lb-provider", "other"}},
          .classes = {{"dmz", {{"floating-subnet", "*"}}}}}));
  EXPECT_THAT(warnings,
              ElementsAre(HasSubstr(":11: unknown key 'use-octavia'"),
                          HasSubstr(":12: lb-provider is unknown"),
                          HasSubstr(":15: unknown key 'internal-lb'"),
                          HasSubstr(":16: a [LoadBalancerClass] section without a name")));
}

TEST_F(CloudConf, StillLoadsWithABadValueForLoadBalancers) {
  for (const std::string line : {"lb-provider=a#b", "internal-lb=maybe", "monitor-delay=5",
                                 "max-shared-lb=two", "lb-version=v1"}) {
    const auto config = load(clean + "[LoadBalancer]\n" + line);
    EXPECT_THAT(config.value().load_balancer.fault, HasSubstr("cloud.conf:9: ")) << line;
    EXPECT_THAT(warnings, ElementsAre(EndsWith("no load balancer can be made or changed")));
  }
}

TEST_F(CloudConf, ReadsTheRouter) {
  EXPECT_EQ(load(clean + "[route]\nRouter-ID = r-1\nrouter=r-2\n").value().router_id, "r-1");
  EXPECT_THAT(warnings, ElementsAre(HasSubstr("'router'")));
}

TEST_F(CloudConf, WarnsOfWhatItIgnoresWithoutShowingAStraySecret) {
  const auto config = load(clean +
                           "reigon=x\nowl7fig\npublic-network-name=x\nregion=south\n[Networkng]\n["
                           "Global \"b\"]\nregion=z");
  EXPECT_EQ(config.value().region, "south");
  EXPECT_THAT(
      warnings,
      ElementsAre(EndsWith(":8: unknown key 'reigon' is ignored"),
                  EndsWith(":9: unknown key is ignored"),
                  EndsWith(":10: public-network-name is ignored; it belongs in [Networking]"),
                  EndsWith(":11: region replaces the value on line 7"),
                  EndsWith(":12: unknown section 'Networkng' is ignored"),
                  EndsWith(":13: a named [Global] section is ignored")));
}

TEST_F(CloudConf, ReadsNetworking) {
  const auto config = load(clean + R"([Networking]
public-network-name=a
public-network-name="b, c"
internal-network-name=d
address-sort-order=10.0.0.0/8, nonsense ,fd00::/8,
ipv6-support-disabled
)");
  EXPECT_THAT(warnings, ElementsAre(HasSubstr(":12: item 2 of address-sort-order")));
  const auto& networking = config.value().networking;
  EXPECT_THAT(networking.public_networks, ElementsAre("a", "b, c"));
  EXPECT_THAT(networking.internal_networks, ElementsAre("d"));
  EXPECT_THAT(networking.address_sort_order,
              ElementsAre(Cidr::parse("10.0.0.0/8"), Cidr::parse("fd00::/8")));
  EXPECT_TRUE(networking.ipv6_disabled);
}

TEST_F(CloudConf, ReadsEachWayToLogIn) {
  const std::string start = "[Global]\nauth-url=https://keystone.test\ntenant-id=p\n";
  const auto credential =
      load(start + "application-credential-id=i\napplication-credential-secret=owl").value();
  EXPECT_EQ(std::get<1>(credential.auth),
            (openstack::ApplicationCredentialAuth{.id = "i", .secret = Secret("owl")}));
  EXPECT_EQ(credential.project, openstack::Named());
  const auto token = load(start + "token=owl").value();
  EXPECT_EQ(std::get<openstack::TokenAuth>(token.auth).token, Secret("owl"));
  EXPECT_EQ(token.project.id, "p");
  const auto trust = load(start + "trust-id=t\ntrustee-id=u\ntrustee-password=owl").value();
  EXPECT_EQ(std::get<0>(trust.auth), (openstack::PasswordAuth{{.id = "u"}, Secret("owl")}));
  EXPECT_EQ(trust.trust_id, "t");
  EXPECT_EQ(trust.project, openstack::Named());
}

TEST_F(CloudConf, WhatUpstreamIgnoresIsIgnoredWithAWarning) {
  files.write("a.pem", pem("owl"));
  const std::vector<std::pair<std::string, std::string>> additions{
      {"application-credential-id=i\napplication-credential-secret=\"-Zq_8x\"",
       ":9: application-credential-secret is ignored, since password is set"},
      {"trustee-id=u", ":8: trustee-id is ignored without trust-id"},
      {"cert-file=a.pem", "no client certificate is used"}};
  for (const auto& [lines, warning] : additions) {
    EXPECT_THAT(load(clean + lines), IsOkAnd(demo_config()));
    EXPECT_THAT(warnings, ElementsAre(HasSubstr(warning)));
  }
  EXPECT_TRUE(std::holds_alternative<openstack::TokenAuth>(load(clean + "token=t").value().auth));
}

TEST_F(CloudConf, AnUnknownKeyIsNamedUnlessItCouldBeASecret) {
  ASSERT_THAT(load(clean + "ipv6-only-mode=true\nhunter-blue\nT3ds7mln=x\nowlfig=="), IsOk());
  EXPECT_THAT(warnings, ElementsAre(EndsWith("unknown key 'ipv6-only-mode' is ignored"),
                                    EndsWith(":9: unknown key is ignored"),
                                    EndsWith(":10: unknown key is ignored"),
                                    EndsWith(":11: unknown key is ignored")));
}

TEST_F(CloudConf, ASpecificDomainWinsOverTheSharedOne) {
  const auto config = load(clean + "user-domain-id=ldap\nos-endpoint-type=internalURL").value();
  EXPECT_EQ(std::get<0>(config.auth).user.domain, openstack::Domain{.id = "ldap"});
  EXPECT_EQ(config.project.domain, openstack::Domain{.name = "Default"});
  EXPECT_EQ(config.interface, "internal");
}

TEST_F(CloudConf, NoCaMeansTheSystemsRootsAndABundleIsReadWhole) {
  EXPECT_EQ(load(clean).value().tls, http::TlsOptions());
  EXPECT_EQ(load(clean + "ca-file=").value().tls, http::TlsOptions());
  EXPECT_EQ(load(clean + "ca-file=\"\"").value().tls, http::TlsOptions());
  const auto bundle = pem("other") + pem("signer");
  files.write("tls/ca.pem", bundle);
  environment.variables["HOME"] = files.path() / "tls";
  for (const auto* line : {"ca-file=tls/ca.pem", "ca-file=~/ca.pem"}) {
    EXPECT_EQ(load(clean + line).value().tls, http::TlsOptions{.ca_bundle = bundle});
  }
}

TEST_F(CloudConf, ErrorsNameThePlaceAndTheCause) {
  files.write("empty.pem", "");
  const std::vector<std::pair<std::string, std::string>> last_lines{
      {"tls-insecure=maybe", "true or false"},
      {"os-endpoint-type=private", "public, internal or admin"},
      {"ca-file=gone.pem", "No such file"},
      {"ca-file=empty.pem", "not in PEM"},
      {"key-file=owl", "is missing"},
      {"key-file=-----BEGIN owl", "not its content"},
      {"user-id", "needs '='"},
      {"user-id=a\u00A0b", "non-breaking"}};
  for (const auto& [line, cause] : last_lines)
    EXPECT_THAT(load(clean + line), IsRefusedAt("cloud.conf:8", cause)) << line;

  EXPECT_THAT(load_changed("https://", "owl@"), IsRefusedAt("cloud.conf:2", "must be a URL"));
  EXPECT_THAT(load_changed("domain-name=Default", ""),
              IsRefusedAt("cloud.conf:3", "needs user-domain-name"));
  EXPECT_THAT(load_changed("password", "pasword"),
              IsRefusedAt("cloud.conf:4", "unknown key 'pasword'"));
  EXPECT_THAT(load_changed("[Global]\n", ""), IsRefusedAt("cloud.conf:1", "[section]"));
  EXPECT_THAT(load("Our cloud\n" + clean), IsRefusedAt("cloud.conf:1", "[section]"));
  EXPECT_THAT(load("```ini\n" + clean), IsRefusedAt("cloud.conf:1", "Markdown fence"));
  EXPECT_THAT(load(std::string("\xFF\xFE[\0", 4)), IsRefusedAt("cloud.conf", "save it as UTF-8"));
  EXPECT_THAT(load("\n"), IsRefusedAt("cloud.conf", "the file is empty"));
  EXPECT_THAT(load(std::string(5U << 20U, '#')),
              IsRefusedAt("cloud.conf", "larger than the limit"));
  EXPECT_THAT(load_path(files.path() / "gone.conf"), FailsWith(Code::not_found, "gone.conf"));
}

TEST_F(CloudConf, CloudsYamlFillsOnlyWhatIsUnset) {
  files.write("more.yaml", R"(clouds:
  other: {}
  prod:
    auth_type: token
    auth: {auth_url: "https://keystone.test/v3", token: owl2, project_name: web, domain_name: Default}
    region_name: south
)");
  const std::string text =
      "[Global]\nclouds-file=more.yaml\ncloud=prod\nregion=north\nusername=demo\npassword=owl\n";
  environment.variables.insert(
      {{"OS_CLOUD", "other"}, {"OS_REGION_NAME", "east"}, {"OS_PASSWORD", "x"}});
  EXPECT_THAT(load(text + "use-clouds=true"), IsOkAnd(demo_config()));
  EXPECT_THAT(load(text), IsRefusedAt("cloud.conf:2", "ignored without use-clouds=true"));
}

}  // namespace
}  // namespace davit::testing
