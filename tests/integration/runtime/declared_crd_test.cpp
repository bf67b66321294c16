#include <davit/kube/api.hpp>
#include <davit/testing/event_loop.hpp>
#include <davit/testing/matchers.hpp>

#include "pool.hpp"
#include "support/kube_bed.hpp"

namespace davit::testing {
namespace {

TEST(RealDeclaredCrd, GivesDefaultsValidationAndScale) {
  using ::example::Pool;
  using ::testing::HasSubstr;
  KubeBed bed;
  bed.kubectl({"create", "-f", "-"}, kube::to_yaml(kube::crd_of<Pool>()));
  bed.await_crds();
  bed.kubectl(
      {"create", "-f", "-"},
      "apiVersion: example.com/v1\nkind: Pool\nmetadata: {name: web}\nspec: {image: debian}");
  EXPECT_EQ(
      bed.kubectl({"get", "pl/web", "-o", "jsonpath={.spec} {.status}"}),
      R"({"bootTimeout":"5m0s","image":"debian","replicas":1,"strategy":"RollingUpdate"} {"replicas":0})");

  const auto refusal = [&](std::string_view spec) {
    const auto patch = fmt::format(R"({{"spec": {{{}}}}})", spec);
    return bed.try_kubectl({"patch", "pool/web", "--type=merge", "-p", patch}).errors;
  };
  EXPECT_THAT(refusal(R"("image": "alpine")"), HasSubstr("image cannot change; make a new Pool"));
  EXPECT_THAT(refusal(R"("replicas": 101)"), HasSubstr("spec.replicas"));
  EXPECT_THAT(refusal(R"("strategy": "Never")"), HasSubstr("OnDelete"));
  EXPECT_THAT(refusal(R"("bootTimeout": "soon")"), HasSubstr("spec.bootTimeout"));
  EXPECT_THAT(refusal(R"("bootTimeout": "9999999h")"), HasSubstr("spec.bootTimeout"));

  bed.kubectl({"scale", "pool/web", "--replicas=0"});
  RealTimeLoop loop;
  kube::Api<Pool> pools(bed.client(loop.context()));
  const auto before = loop.run(pools.get({"web", "default"})).value();
  EXPECT_EQ(before.spec, (Pool::Spec{.image = "debian", .replicas = 0}));
  auto after = before;
  after.status.replicas = 2;
  after.status.conditions.set({.type = "Ready", .status = true, .reason = "Done"}, WallTime());
  EXPECT_EQ(loop.run(pools.update(before, after)).value().status, after.status);
  EXPECT_THAT(bed.kubectl({"get", "pools"}), ::testing::ContainsRegex("web +0 +True"));
}

}  // namespace
}  // namespace davit::testing
