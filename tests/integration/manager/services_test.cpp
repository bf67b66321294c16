#include "fixture.hpp"

namespace davit::testing {
namespace {

class ManagerServices : public OnRealKubernetes {
 protected:
  ProcessOptions on_fake(const std::string& name, Words flags = {}) const {
    flags.emplace_back("--cloud-provider=fake");
    return command(name, flags);
  }

  static void write(const std::string& verb, const std::string& type,
                    const std::string& annotations = "") {
    bed().kubectl({verb, "-f", "-"},
                  fmt::format("apiVersion: v1\nkind: Service\nmetadata: {{name: web, annotations: "
                              "{{{}}}}}\nspec: {{type: {}, ports: [{{port: 80}}]}}\n",
                              annotations, type));
  }

  bool shows(const std::string& path, const ::testing::Matcher<std::string>& matcher) {
    return eventually([&] {
      return matcher.Matches(bed().kubectl({"get", "service", "web", "-ojsonpath={" + path + "}"}));
    });
  }
};

TEST_F(ManagerServices, WaitForTheirRoleAndThenLastThroughEdits) {
  bed().kubectl({"delete", "clusterrolebinding", "davit:load-balancers"});
  const Process manager(on_fake("manager"));
  ASSERT_TRUE(prints(manager, "davit manifests rbac --only=load-balancers")) << manager.output();
  apply_manifests(bed(), {"rbac", "--only=load-balancers"});

  write("create", "LoadBalancer");
  ASSERT_TRUE(shows(".status", ContainsRegex(R"(^\{"loadBalancer":.*"ipMode":"VIP")")));
  EXPECT_THAT(run_to_end(on_fake("doctor")).output, ContainsRegex("services +1 of 1 settled"));

  write("replace", "LoadBalancer", "fake/proxied: maybe");
  ASSERT_TRUE(shows(".status.conditions[0].reason", "SyncLoadBalancerFailed")) << manager.output();
  EXPECT_THAT(run_to_end(on_fake("doctor")).output,
              ContainsRegex("Service default/web +PROBLEM: SyncLoadBalancerFailed.*maybe"));

  write("replace", "ClusterIP");
  ASSERT_TRUE(prints(manager, "DeletedLoadBalancer")) << manager.output();
  EXPECT_TRUE(shows(".metadata", AllOf(Not(HasSubstr("finalizers")), Not(HasSubstr("davit.dev")))));
  EXPECT_TRUE(shows(".status", R"({"loadBalancer":{}})"));

  write("replace", "LoadBalancer", "davit.dev/abandon: 'true'");
  ASSERT_TRUE(shows(".status", HasSubstr("ingress")));
  bed().kubectl({"delete", "service", "web", "--timeout=20s"});
  EXPECT_THAT(bed().kubectl({"get", "leases", "-nkube-system"}), HasSubstr("davit-abandoned-"));
}

TEST_F(ManagerServices, NeedNoMoreThanUpstreamsRoleAndControllers) {
  // These are all that may get a Service or a namespace.
  bed().kubectl({"delete", "clusterrolebinding", "davit:load-balancers:optional", "davit:machines",
                 "davit:pools", "davit:services"});
  const Process manager(
      on_fake("manager", {"--controllers=cloud-node,cloud-node-lifecycle,route,service"}));
  write("create", "LoadBalancer");
  ASSERT_TRUE(shows(".status", HasSubstr("ingress"))) << manager.output();
  EXPECT_TRUE(shows(".metadata.annotations", HasSubstr("api-")));
  bed().kubectl({"delete", "service", "web", "--timeout=20s"});
  EXPECT_TRUE(prints(manager, "DeletedLoadBalancer")) << manager.output();
}

TEST_F(ManagerServices, AreLeftToAnUpstreamManagerBesideUsUnlessTheControllerIsNamed) {
  bed().kubectl({"create", "-f", "-"},
                "apiVersion: coordination.k8s.io/v1\nkind: Lease\nspec: {holderIdentity: cp-0_1}\n"
                "metadata: {name: cloud-controller-manager, namespace: kube-system}\n");
  const Process beside(on_fake("manager", {"--leader-elect-resource-name=davit"}));
  EXPECT_TRUE(prints(beside, "--controllers=*,-service")) << beside.output();
  EXPECT_THAT(
      run_to_end(on_fake("doctor", {"--leader-elect=false", "--controllers=*,service"})).output,
      ContainsRegex("controller service +on"));
}

}  // namespace
}  // namespace davit::testing
