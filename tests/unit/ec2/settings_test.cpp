#include "config/settings.hpp"

#include <array>

#include <unistd.h>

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
RouteTableID = rtb-1
NodeIPFamilies = ipv6
NodeIPFamilies = ipv4
Regoin = x
VPC = vpc-1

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
  EXPECT_EQ(settings.config.route_table_id, "rtb-1");
  EXPECT_EQ(settings.config.ip_families, ec2::IpFamilies::ipv6_then_ipv4);
  EXPECT_EQ(settings.config.ec2.url, "http://127.0.0.1:2");
  EXPECT_EQ(settings.config.ec2.signing_region, "signed-1");
  EXPECT_THAT(settings.warnings, ElementsAre(AllOf(HasSubstr(":7"), HasSubstr("'Regoin'"))));
}

TEST_F(Ec2Settings, ReadsTheKeysOfLoadBalancers) {
  const auto settings = load(R"([Global]
VPC = vpc-1
DisableSecurityGroupIngress = true
NLBSecurityGroupMode = Managed
ClusterServiceLoadBalancerHealthProbeMode = Shared
ClusterServiceSharedLoadBalancerHealthProbePath = /ready
)")
                            .value();
  EXPECT_EQ(settings.config.load_balancers,
            (ec2::LoadBalancerConfig{{}, "vpc-1", true, false, 10256, "/ready"}));
  EXPECT_TRUE(settings.warnings.empty());
  EXPECT_THAT(problem("[Global]\nNLBSecurityGroupMode = on"), HasSubstr("cloud.conf:2: NLB"));
}

TEST_F(Ec2Settings, ElbIsAtAwsOnlyIfEc2Is) {
  const auto elb = [&](const std::string& service, const std::string& url) {
    const auto file = fmt::format("[ServiceOverride \"1\"]\nService = {}\nURL = {}", service, url);
    return ec2::complete(load(file).value().config)->load_balancers.endpoint.url;
  };
  EXPECT_EQ(elb("ec2", "https://ec2-fips.eu-west-1.amazonaws.com"),
            "https://elasticloadbalancing.eu-west-1.amazonaws.com/");
  for (const auto* service : {"ec2", "elasticloadbalancing", "Elastic Load Balancing v2"}) {
    EXPECT_EQ(elb(service, "http://127.0.0.1:1"), "http://127.0.0.1:1/");
  }
  environment.variables["AWS_ENDPOINT_URL_EC2"] = "http://localhost:2";
  EXPECT_EQ(elb("sts", "http://127.0.0.1:1"), "http://localhost:2/");
  environment.variables["AWS_ENDPOINT_URL_ELASTIC_LOAD_BALANCING_V2"] = "http://127.0.0.1:3";
  EXPECT_EQ(elb("ec2", "http://127.0.0.1:1"), "http://127.0.0.1:3/");
}

TEST_F(Ec2Settings, SaysWhereACloudConfigIsWrong) {
  EXPECT_THAT(problem("[Global]\nRegion = us-east-1a"), HasSubstr("cloud.conf:2: Region"));
  EXPECT_THAT(problem("[Global]\nRoleARN = arn:x"),
              HasSubstr("cloud.conf:2: the role must be an ARN"));
  EXPECT_THAT(problem("[Global]\nNodeIPFamilies = v4"), HasSubstr("cloud.conf:2: NodeIP"));
  EXPECT_THAT(problem("[ServiceOverride \"1\"]\nService = ec2"), HasSubstr("cloud.conf:1"));
  EXPECT_THAT(problem("[ServiceOverride \"1\"]\nURL = 127.0.0.1"), HasSubstr("cloud.conf:2"));
  EXPECT_THAT(problem("[Global]\nProfile = absent"), HasSubstr("no profile 'absent'"));
  environment.variables.erase("AWS_DEFAULT_REGION");
  EXPECT_THAT(problem(), HasSubstr("no region"));
  home.write(".aws/config", "[default]\nregion =\u00A0eu-west-1");
  EXPECT_THAT(problem(), HasSubstr("config:2: a non-breaking"));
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
  for (const std::string line : {"aws_secret_access_key = owl fig", "owl",
                                 "aws_secret_access_key = \u201Cowl\u201D", "role_arn = owl"}) {
    home.write(".aws/credentials", "[default]\naws_access_key_id = ID\n" + line);
    EXPECT_THAT(problem(), AllOf(HasSubstr("credentials:3"), Not(HasSubstr("owl")))) << line;
  }
}

TEST_F(Ec2Settings, ObeysTheOlderNamesOfVariables) {
  home.write(".aws/config",
             "[profile staging]\naws_access_key_id=STAGE\naws_secret_access_key=fig\n"
             "aws_security_token=t");
  environment.variables["AWS_DEFAULT_PROFILE"] = "staging";
  EXPECT_EQ(keys_of(load().value()), "STAGE:fig:t");
  environment.variables["AWS_PROFILE"] = "default";
  EXPECT_EQ(keys_of(load().value()), "ID:owl:");
  EXPECT_THAT(load().value().warnings, ElementsAre(HasSubstr("AWS_DEFAULT_PROFILE: not used")));
  environment.variables.insert(
      {{"AWS_ACCESS_KEY", "ENV"}, {"AWS_SECRET_KEY", "elm"}, {"AWS_SECURITY_TOKEN", "u"}});
  EXPECT_EQ(keys_of(load().value()), "ENV:elm:u");
}

TEST_F(Ec2Settings, ObeysEachSwitchToOtherEndpoints) {
  const std::vector<std::pair<Form, std::string>> cases{
      {{{"AWS_USE_FIPS_ENDPOINT", "true"}}, "sts-fips.eu-west-1.amazonaws.com"},
      {{{"AWS_REGION", "us-east-1-fips"}}, "sts-fips.us-east-1.amazonaws.com"},
      {{{"AWS_REGION", "fips-us-gov-west-1"}}, "sts.us-gov-west-1.amazonaws.com"},
      {{{"AWS_USE_DUALSTACK_ENDPOINT", "TRUE"}}, "sts.eu-west-1.api.aws"},
      {{{"AWS_USE_DUALSTACK_ENDPOINT", "true"}, {"AWS_REGION", "fips-us-gov-west-1"}},
       "sts-fips.us-gov-west-1.api.aws"},
      {{{"AWS_STS_REGIONAL_ENDPOINTS", "legacy"}}, "sts.amazonaws.com"},
      {{{"AWS_STS_REGIONAL_ENDPOINTS", "legacy"}, {"AWS_REGION", "af-south-1"}},
       "sts.af-south-1.amazonaws.com"},
      {{{"AWS_IGNORE_CONFIGURED_ENDPOINT_URLS", "true"}, {"AWS_ENDPOINT_URL", "http://127.0.0.1"}},
       "sts.eu-west-1.amazonaws.com"}};
  const auto plain = environment;
  for (const auto& [variables, host] : cases) {
    environment = plain;
    environment.variables.insert(variables.begin(), variables.end());
    EXPECT_EQ(ec2::complete(load().value().config)->sts.url, "https://" + host + "/");
  }
  home.write(".aws/config", "[default]\nuse_fips_endpoint = true\nuse_dualstack_endpoint = true");
  EXPECT_EQ(ec2::complete(load().value().config)->ec2.url, "https://ec2-fips.eu-west-1.api.aws/");
}

TEST_F(Ec2Settings, NamesAVariableThatItCannotObey) {
  home.write(".aws/credentials", "");
  for (const std::string name :
       {"AWS_USE_FIPS_ENDPOINT", "AWS_STS_REGIONAL_ENDPOINTS", "AWS_CREDENTIAL_FILE", "BOTO_CONFIG",
        "AWS_CONFIG_FILE", "AWS_DEFAULT_PROFILE", "AWS_WEB_IDENTITY_TOKEN_FILE",
        "AWS_CONTAINER_CREDENTIALS_FULL_URI", "AWS_CONTAINER_CREDENTIALS_RELATIVE_URI"}) {
    environment.variables[name] = "$odd";
    EXPECT_THAT(problem(), HasSubstr(name + ": "));
    environment.variables.erase(name);
  }
}

TEST_F(Ec2Settings, AProfileThatIsNotInUseMayHoldAnything) {
  for (const std::string lines :
       {"region: eu-west-1", "credential_process = tool\n  --role x", "a bare line", "= x",
        "a key = caf\xE9", "key\u00A0= \u201Cx\u201D", "[profile broken\nrole_arn = x",
        "[profile x] words", "sso_session = x", "services = absent"}) {
    home.write(".aws/config", "[default]\noutput = json\n[profile other]\n" + lines);
    ASSERT_EQ(problem(), "") << lines;
    EXPECT_EQ(keys_of(load().value()), "ID:owl:");
  }
}

TEST_F(Ec2Settings, ReadsEachSpellingThatAwssToolsRead) {
  environment.variables.erase("AWS_DEFAULT_REGION");
  for (const std::string text :
       {"[default]\nregion: ap-south-1", "[default]\n  output = json\n  Region=ap-south-1",
        "[default]\noutput = json\n\tregion = 'ap-south-1'",
        "[profile  'default']\nregion=ap-south-1",
        "[default]\nnote = see\n  https://example.test\nregion = ap-south-1",
        "[DEFAULT]\nregion = ap-south-1\n[default]", "[default] ; c\nregion =\n  ap-south-1"}) {
    home.write(".aws/config", text);
    ASSERT_EQ(problem(), "") << text;
    EXPECT_EQ(load().value().config.region, "ap-south-1") << text;
  }
}

TEST_F(Ec2Settings, TheTransportIsToldToFollowTheCaBundle) {
  const auto file = home.write("ca.pem", "roots");
  environment.variables["AWS_CA_BUNDLE"] = file;
  EXPECT_EQ(load().value().config.tls.ca_file, file);
}

TEST_F(Ec2Settings, AWarningNamesAnUnknownKeyButNoStraySecret) {
  EXPECT_THAT(load("[Global]\nflavour = x\nowlfig==").value().warnings,
              ElementsAre(HasSubstr("flavour"), Not(HasSubstr("owlfig"))));
}

TEST_F(Ec2Settings, APipeIsReadOnce) {
  std::array<int, 2> ends{};
  ASSERT_EQ(::pipe(ends.data()), 0);
  const std::string text = "[default]\naws_access_key_id=PIPE\naws_secret_access_key=fig\n";
  ASSERT_EQ(::write(ends[1], text.data(), text.size()), std::ssize(text));
  ::close(ends[1]);
  environment.variables["AWS_SHARED_CREDENTIALS_FILE"] = fmt::format("/dev/fd/{}", ends[0]);
  environment.variables["AWS_CONFIG_FILE"] = "/dev/null";
  EXPECT_EQ(keys_of(load().value()), "PIPE:fig:");
  ::close(ends[0]);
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
