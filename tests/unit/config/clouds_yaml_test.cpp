#include "config_files.hpp"

namespace davit::testing {
namespace {

using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::IsEmpty;

class CloudsYaml : public OpenStackFiles {
 protected:
  auto load(const std::string& text) { return load_path(files.write("clouds.yaml", text)); }
  auto load_changed(std::string_view from, std::string_view to) {
    return load(replaced(clean, from, to));
  }

  const std::string clean = R"(clouds:
  prod:
    auth:
      auth_url: https://keystone.test/v3
      username: demo
      password: owl
      project_name: web
      domain_name: Default
    region_name: north
)";
};

TEST_F(CloudsYaml, ReadsTheSameHoweverItIsSavedOrSpelled) {
  auto forms = saved_forms(clean);
  forms.insert(
      forms.end(),
      {clean, "---\n" + clean, replaced(clean, "auth_url", "Auth-URL"),
       replaced(clean, "clouds", "Clouds"), replaced(clean, "owl", "'owl' # c"),
       replaced(clean, "owl", "|\n        owl"), replaced(clean, "project_", "tenant_"),
       replaced(clean, "region_name: north", "regions: [north, south]"),
       replaced(clean, "north", "north,south"), replaced(clean, "north", "[north, south]"),
       clean +
           "    identity_api_version: 3\n    cacert: null\n    verify: Yes\ncache: {max_age: 9}\n",
       R"(base: &base {auth_url: "https://keystone.test/v3", username: x, domain_name: Default}
name: &name demo
clouds: {prod: {region_name: north, auth: {<<: *base, username: *name, password: owl, project_name: web}}})"});
  for (const auto& text : forms) {
    EXPECT_THAT(load(text), IsOkAnd(demo_config())) << text;
    EXPECT_THAT(warnings, IsEmpty()) << text;
  }
}

TEST_F(CloudsYaml, AScalarKeepsItsTextAndNullIsNeverDroppedInSilence) {
  for (const auto* text : {"0123", "1e3", "yes", "0x1F", "None", "owl#7;fig$x"}) {
    EXPECT_EQ(password_of(load_changed("owl", text)), text);
  }
  EXPECT_EQ(password_of(load_changed("owl", "'null'")), "null");
  EXPECT_THAT(load_changed("owl", "null"), IsRefusedAt("clouds.yaml:6", "quote it"));
  EXPECT_EQ(load_changed("web", "Null").value().project, openstack::Named());
  EXPECT_THAT(warnings, ElementsAre(HasSubstr(":7: project_name is unset; quote it")));
}

TEST_F(CloudsYaml, SecureWinsOverCloudsAndCloudsOverItsProfile) {
  files.write("clouds-public.yaml", R"(public-clouds:
  acme: {auth: {auth_url: "https://{region_name}.test"}, region_name: south, interface: admin})");
  files.write("secure.yml",
              "clouds: {prod: {auth: {password: fig}}, other: {auth: {password: no}}}");
  const auto config =
      load(replaced(clean, "auth_url: https://keystone.test/v3", "") + "    profile: acme");
  EXPECT_EQ(password_of(config), "fig");
  EXPECT_EQ(config.value().auth_url, "https://north.test");
  EXPECT_EQ(config.value().interface, "admin");

  environment.variables["OS_CLIENT_SECURE_FILE"] =
      files.write("s", "clouds: {prod: {password: elm}}");
  EXPECT_EQ(password_of(load(clean + "    profile: nobody")), "elm");
  EXPECT_THAT(warnings,
              ElementsAre(HasSubstr(":10: profile 'nobody' is in no clouds-public.yaml")));
}

TEST_F(CloudsYaml, ANamedFileTakesNoPasswordFromTheUsersHome) {
  environment.variables["HOME"] = files.path() / "home";
  files.write("home/.config/openstack/secure.yaml", "clouds: {prod: {password: fig}}");
  EXPECT_EQ(password_of(load(clean)), "owl");
  files.write("site/clouds.yaml", clean);
  EXPECT_EQ(password_of(load_path({})), "fig");
}

TEST_F(CloudsYaml, TheFirstFileOfTheSearchWins) {
  EXPECT_THAT(load_path({}), FailsWith(Code::not_found, "OS_AUTH_URL"));
  environment.variables.insert(
      {{"HOME", files.path() / "home"}, {"XDG_CONFIG_HOME", files.path() / "xdg"}});
  for (const auto* name :
       {"site/clouds.yaml", "home/.config/openstack/clouds.yml", "xdg/openstack/clouds.yaml"}) {
    files.write(name, replaced(clean, "owl", name));
    EXPECT_EQ(password_of(load_path({})), name);
  }
  environment.variables["OS_CLIENT_CONFIG_FILE"] = files.write("named", clean);
  EXPECT_EQ(password_of(load_path({})), "owl");
}

TEST_F(CloudsYaml, VariablesChooseTheRegionWhoseValuesThenWin) {
  const auto text = clean +
                    "    interface: admin\n    regions:\n    - north\n    - {name: south, values: "
                    "{interface: internal}}\n";
  EXPECT_EQ(load(text).value().interface, "admin");
  environment.variables.insert({{"OS_REGION_NAME", "south"}, {"OS_PASSWORD", "ignored"}});
  EXPECT_EQ(load(text).value().region, "south");
  EXPECT_EQ(load(text).value().interface, "internal");
  EXPECT_EQ(password_of(load(text)), "owl");
  environment.variables["OS_INTERFACE"] = "public";
  EXPECT_EQ(load(text).value().interface, "public");
  environment.variables["OS_REGION_NAME"] = "east";
  EXPECT_THAT(load(text), IsRefusedAt("clouds.yaml:11", "choose one of: north, south"));
}

TEST_F(CloudsYaml, VariablesCompleteAnEntryAndOverrideOneThatOsCloudChose) {
  environment.variables.insert(
      {{"OS_PASSWORD", "fig"}, {"OS_PROJECT_NAME", "shop"}, {"OS_INSECURE", "true"}});
  EXPECT_EQ(password_of(load_changed("password: owl", "")), "fig");
  EXPECT_THAT(load(clean), IsOkAnd(demo_config()));
  EXPECT_THAT(warnings, ::testing::Contains(HasSubstr("OS_PASSWORD: is ignored for")));

  environment.variables["OS_CLOUD"] = "prod";
  EXPECT_EQ(password_of(load_changed("password: owl", "")), "fig");
  const auto config = load(clean);
  EXPECT_EQ(password_of(config), "fig");
  EXPECT_EQ(config.value().project.name, "web");
  EXPECT_FALSE(config.value().tls.skip_verification);
  EXPECT_THAT(warnings, ElementsAre(HasSubstr("OS_INSECURE: is ignored"),
                                    HasSubstr("OS_PASSWORD: replaces password of"),
                                    HasSubstr("OS_PROJECT_NAME: is ignored for project_name")));
}

TEST_F(CloudsYaml, ReadsListsOfInterfacesAndEachServicesKeys) {
  const auto config = load(clean + R"(    interface: [internal, public]
    network_endpoint_override: https://{region_name}.test/network
    block_storage_endpoint_type: adminURL
    image_region_name: south
    compute_service_name: nova-next
)")
                          .value();
  EXPECT_THAT(warnings, IsEmpty());
  EXPECT_EQ(config.interface, "internal");
  EXPECT_THAT(config.fallback_interfaces, ElementsAre("public"));
  EXPECT_EQ(config.endpoints, (std::map<std::string, openstack::EndpointChoice>{
                                  {"network", {.url = "https://north.test/network"}},
                                  {"volume", {.interfaces = {"admin"}}},
                                  {"image", {.region = "south"}},
                                  {"compute", {.service_name = "nova-next"}}}));
  EXPECT_THAT(load(clean + "    network_endpoint_override: neutron"),
              IsRefusedAt("clouds.yaml:10", "must be a URL"));
}

TEST_F(CloudsYaml, TheLastOfARepeatedKeyWinsAndAPasswordThatReadsAsATagIsNotShown) {
  EXPECT_EQ(load(clean + "    region_name: south").value().region, "south");
  EXPECT_THAT(warnings, ElementsAre(HasSubstr("clouds.yaml:10")));
  EXPECT_THAT(load_changed("owl", "!owl"), IsRefusedAt("clouds.yaml:6", "quote"));
}

TEST_F(CloudsYaml, TheDomainHasTheDefaultsOfTheOpenstackCommand) {
  EXPECT_THAT(load_changed("domain_name", "default_domain_name"), IsOkAnd(demo_config()));
  EXPECT_EQ(load_changed("domain_name: Default", "").value().project.domain.id, "default");
}

TEST_F(CloudsYaml, OnlyAnExplicitFalseTurnsVerificationOff) {
  EXPECT_TRUE(load(clean + "    verify: false").value().tls.skip_verification);
  EXPECT_FALSE(load(clean + "    verify:").value().tls.skip_verification);
  EXPECT_FALSE(load(clean + "    verfy: false").value().tls.skip_verification);
  EXPECT_THAT(warnings, ElementsAre(HasSubstr(":10: unknown key 'verfy' is ignored")));
  EXPECT_THAT(load(clean + "    verify: /ca.pem"), IsRefusedAt("clouds.yaml:10", "No such file"));
  EXPECT_THAT(load(clean + "    verify: flase"), IsRefusedAt("clouds.yaml:10", "true or false"));
}

TEST_F(CloudsYaml, ErrorsNameThePlaceAndTheCause) {
  EXPECT_THAT(load(clean + "  dev: {}"), IsRefusedAt("clouds.yaml:1", "one of: prod, dev"));
  EXPECT_THAT(load_changed("clouds", "cluods"),
              IsRefusedAt("clouds.yaml:1", "unknown key 'cluods'"));
  EXPECT_THAT(load_changed("owl", "[owl]"), IsRefusedAt("clouds.yaml:6", "quote the value"));
  EXPECT_THAT(load_changed("username: ", "username:\u00A0"),
              IsRefusedAt("clouds.yaml:5", "non-breaking"));
  EXPECT_THAT(load(clean + "    auth_type: v3oidcpassword"),
              IsRefusedAt("clouds.yaml:10", "not supported"));
  EXPECT_THAT(load(clean + "    auth_type: token"), IsRefusedAt("clouds.yaml:10", "needs token"));
  EXPECT_THAT(load(clean + "    system_scope: all"),
              IsRefusedAt("clouds.yaml:10", "not supported"));
  files.write("secure.yaml", "clouds:\n  prod: {password: \"owl}");
  EXPECT_THAT(load(clean), IsRefusedAt("secure.yaml:2", "not closed"));
}

TEST_F(CloudsYaml, ReadsOpenstacksdksOwnSamples) {
  const auto samples = reference_data("public/openstacksdk/clouds");
  if (!samples) GTEST_SKIP() << "no reference data";
  for (const auto* name : {"clouds.yaml", "clouds_cache.yaml"}) {
    environment.variables["OS_CLOUD"] = "_test_cloud_";
    const auto config = load_path(*samples / name);
    EXPECT_EQ(password_of(config), "password");
    EXPECT_EQ(config.value().project,
              (openstack::Named{.name = "admin", .domain = {.name = "default"}}));
    EXPECT_THAT(warnings, IsEmpty());
    environment.variables["OS_CLOUD"] = "_bogus_test_";
    EXPECT_THAT(load_path(*samples / name), FailsWith(Code::unsupported, "auth_type 'bogus'"));
  }
}

class OpenStackVariables : public CloudsYaml {
 protected:
  OpenStackVariables() {
    environment.variables.insert({{"OS_AUTH_URL", "https://keystone.test/v3"},
                                  {"OS_USERNAME", "demo"},
                                  {"OS_PASSWORD", "owl\r"},
                                  {"OS_TENANT_NAME", "old"},
                                  {"OS_PROJECT_NAME", "web"},
                                  {"OS_CACERT", ""},
                                  {"OS_DOMAIN_NAME", "Default"},
                                  {"OS_REGION_NAME", "north"}});
  }
};

TEST_F(OpenStackVariables, WinOverASearchedFileUnlessACloudIsChosen) {
  files.write("site/clouds.yaml", replaced(clean, "web", "shop"));
  EXPECT_THAT(load_path({}), IsOkAnd(demo_config()));
  environment.variables["OS_CLOUD"] = "prod";
  EXPECT_EQ(load_path({}).value().project.name, "shop");
}

TEST_F(OpenStackVariables, AreNamedInErrors) {
  environment.variables["OS_SERVICE_PROVIDER"] = "elsewhere";
  EXPECT_THAT(load_path({}), IsRefusedAt("OS_SERVICE_PROVIDER", "not supported"));
  environment.variables.erase("OS_SERVICE_PROVIDER");
  environment.variables.erase("OS_USERNAME");
  EXPECT_THAT(load_path({}), IsRefusedAt("OS_PASSWORD", "needs OS_USERNAME"));
}

TEST_F(OpenStackVariables, SetEndpointsAndTheCaAsTheyDoForTheOpenstackCommand) {
  environment.variables.insert({{"OS_CLOUD", "envvars"},
                                {"OS_BLOCK_STORAGE_ENDPOINT_OVERRIDE", "https://cinder.test"},
                                {"REQUESTS_CA_BUNDLE", files.write("ca.pem", pem("root"))}});
  const auto config = load_path({}).value();
  EXPECT_EQ(config.endpoints.at("volume").url, "https://cinder.test");
  EXPECT_EQ(config.tls.ca_bundle, pem("root"));
}

TEST_F(OpenStackVariables, OnlyUpstreamsSpellingMakesProviderIdsRegional) {
  environment.variables["OS_CCM_REGIONAL"] = "true";
  EXPECT_TRUE(load_path({}).value().regional_provider_ids);
  environment.variables["OS_CCM_REGIONAL"] = "True";
  EXPECT_FALSE(load_path({}).value().regional_provider_ids);
  EXPECT_THAT(warnings, ElementsAre(HasSubstr("OS_CCM_REGIONAL")));
}

}  // namespace
}  // namespace davit::testing
