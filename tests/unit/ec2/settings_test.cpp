#include "config/settings.hpp"

#include "endpoints.hpp"
#include "scripted_aws.hpp"
#include "support/files.hpp"

namespace davit::testing {
namespace {

/// Settings are only read here: no provider is made from them.
class Ec2Settings : public ::testing::Test {
 protected:
  Ec2Settings() {
    environment.variables = {{"HOME", home.path().string()}, {"AWS_DEFAULT_REGION", "eu-west-1"}};
    home.write(".aws/credentials", "[default]\naws_access_key_id=ID\naws_secret_access_key=owl\n");
  }

  Result<ec2::Settings> load(std::string_view cloud_config = "") {
    return ec2::load_settings(sim.context(), home.write("cloud.conf", cloud_config), environment);
  }

  std::string problem(std::string_view cloud_config = "") {
    const auto settings = load(cloud_config);
    return settings ? "" : settings.error().message;
  }

  std::string keys_of(const ec2::Settings& settings) {
    const auto keys = sim.run(settings.credentials->fetch()).value();
    return keys.access_key_id + ":" + keys.secret_access_key.reveal() + ":" +
           keys.session_token.reveal();
  }

  Simulation sim;
  TempDir home;
  Environment environment;
};

TEST_F(Ec2Settings, ReadsTheCloudConfigOfKubernetessAwsProvider) {
  const auto settings = load(R"([Global]
Zone = us-west-2-lax-1a
KubernetesClusterID = blue
VPC = vpc-1
NodeIPFamilies = ipv6
NodeIPFamilies = ipv4
Regoin = x

[ServiceOverride "1"]
Service = ec2
Region = eu-west-1
URL = http://127.0.0.1:1

[ServiceOverride "2"]
Service = ec2
Region = us-west-2
URL = http://127.0.0.1:2
SigningRegion = signed-1
)")
                            .value();
  EXPECT_EQ(settings.config.region, "us-west-2");
  EXPECT_EQ(settings.config.cluster_id, "blue");
  EXPECT_EQ(settings.config.ip_families, ec2::IpFamilies::ipv6_then_ipv4);
  EXPECT_EQ(settings.config.ec2.url, "http://127.0.0.1:2");
  EXPECT_EQ(settings.config.ec2.signing_region, "signed-1");
  EXPECT_THAT(settings.warnings, ElementsAre(AllOf(HasSubstr(":7"), HasSubstr("'Region'"))));
}

TEST_F(Ec2Settings, SaysWhereACloudConfigIsWrong) {
  EXPECT_THAT(problem("[Global]\nRegion = us-east-1a"), HasSubstr("cloud.conf:2: Region"));
  EXPECT_THAT(problem("[Global]\nRoleARN = arn:x"), HasSubstr("cloud.conf:2: RoleARN"));
  EXPECT_THAT(problem("[Global]\nNodeIPFamilies = v4"), HasSubstr("cloud.conf:2: NodeIP"));
  EXPECT_THAT(problem("[ServiceOverride \"1\"]\nService = ec2"), HasSubstr("cloud.conf:1"));
  EXPECT_THAT(problem("[ServiceOverride \"1\"]\nURL = 127.0.0.1"), HasSubstr("cloud.conf:2"));
  EXPECT_THAT(problem("[Global]\nProfile = absent"), HasSubstr("no profile 'absent'"));
  environment.variables.erase("AWS_DEFAULT_REGION");
  EXPECT_THAT(problem(), HasSubstr("no region"));
}

TEST_F(Ec2Settings, TheEnvironmentBeatsTheProfileUnlessTheCloudConfigNamesOne) {
  environment.variables.insert({{"AWS_ACCESS_KEY_ID", "ENV"},
                                {"AWS_SESSION_TOKEN", "t"},
                                {"AWS_ENDPOINT_URL", "http://127.0.0.1:1"},
                                {"AWS_ENDPOINT_URL_STS", "http://127.0.0.1:2"}});
  EXPECT_THAT(problem(), HasSubstr("no secret access key"));
  environment.variables["AWS_SECRET_ACCESS_KEY"] = "fig\n";
  const auto settings = load().value();
  EXPECT_EQ(keys_of(settings), "ENV:fig:t");
  EXPECT_EQ(settings.config.ec2.url, "http://127.0.0.1:1");
  EXPECT_EQ(settings.config.sts.url, "http://127.0.0.1:2");
  EXPECT_EQ(keys_of(load("[Global]\nProfile = default").value()), "ID:owl:");
}

TEST_F(Ec2Settings, MergesAProfileFromBothFiles) {
  environment.variables.erase("AWS_DEFAULT_REGION");
  environment.variables["AWS_PROFILE"] = "my work";
  home.write(".aws/config", R"([profile my work]
aws_access_key_id = OLD
aws_session_token = old
region = ap-south-1 # home
s3 =
  region = us-east-1
endpoint_url = http://127.0.0.1:1
services = local
[services local]
ec2 =
  endpoint_url = http://127.0.0.1:2
)");
  home.write(
      ".aws/credentials",
      "\xEF\xBB\xBF[my work]\r\nAWS_ACCESS_KEY_ID = \"NEW\"\r\naws_secret_access_key = a#b=\r\n");
  const auto settings = load().value();
  EXPECT_EQ(settings.config.region, "ap-south-1");
  EXPECT_EQ(settings.config.sts.url, "http://127.0.0.1:1");
  EXPECT_EQ(settings.config.ec2.url, "http://127.0.0.1:2");
  EXPECT_EQ(keys_of(settings), "NEW:a#b=:");
}

TEST_F(Ec2Settings, ReadsTheSharedFilesAgainOnEveryFetch) {
  const auto settings = load().value();
  home.write("next", "[default]\naws_access_key_id=NEXT\naws_secret_access_key=fig\n");
  std::filesystem::remove(home.path() / ".aws/credentials");
  std::filesystem::create_symlink(home.path() / "next", home.path() / ".aws/credentials");
  EXPECT_EQ(keys_of(settings), "NEXT:fig:");
}

TEST_F(Ec2Settings, RefusesAProfileThatItCannotUseWithoutShowingTheSecret) {
  for (const std::string line :
       {"aws_secret_access_key = owl fig", "aws_secret_access_key: owl", "owl",
        "aws_secret_access_key = \u201Cowl\u201D", "role_arn = owl"}) {
    home.write(".aws/credentials", "[default]\naws_access_key_id = ID\n" + line);
    EXPECT_THAT(problem(), AllOf(HasSubstr("credentials:3"), Not(HasSubstr("owl")))) << line;
  }
}

TEST_F(Ec2Settings, SaysThatItIgnoresASwitchToOtherEndpoints) {
  environment.variables["AWS_USE_FIPS_ENDPOINT"] = "true";
  home.write(".aws/config", "[default]\nuse_dualstack_endpoint = true\n");
  EXPECT_THAT(load().value().warnings, ElementsAre(HasSubstr("AWS_USE_FIPS_ENDPOINT"),
                                                   HasSubstr("config:2: use_dualstack_endpoint")));
}

TEST(Ec2Config, KnowsTheDomainOfEveryPartition) {
  const Form domains{{"us-gov-west-1", "amazonaws.com"},   {"eusc-de-east-1", "amazonaws.eu"},
                     {"us-iso-east-1", "c2s.ic.gov"},      {"us-isob-east-1", "sc2s.sgov.gov"},
                     {"eu-isoe-west-1", "cloud.adc-e.uk"}, {"us-isof-east-1", "csp.hci.ic.gov"}};
  for (const auto& [region, domain] : domains) {
    EXPECT_EQ(ec2::complete({.region = region})->ec2.url,
              fmt::format("https://ec2.{}.{}/", region, domain));
  }
}

TEST(Ec2Config, DerivesEndpointsOnlyFromAPlainRegion) {
  EXPECT_EQ(ec2::complete({.region = "us-east-1"})->ec2.url,
            "https://ec2.us-east-1.amazonaws.com/");
  EXPECT_EQ(ec2::complete({.region = "cn-north-1"})->sts.url,
            "https://sts.cn-north-1.amazonaws.com.cn/");
  EXPECT_FALSE(ec2::complete({.region = "x.example/"}));
  const auto with_password =
      ec2::complete({.region = "a-1", .ec2 = {.url = "http://me:owl@127.0.0.1"}});
  EXPECT_THAT(with_password.error().message, AllOf(HasSubstr("no user"), Not(HasSubstr("owl"))));
}

}  // namespace
}  // namespace davit::testing
