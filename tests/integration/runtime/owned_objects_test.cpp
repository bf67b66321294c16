#include "kube/widget_definition.hpp"
#include "runtime/owned_objects_story.hpp"
#include "support/kube_bed.hpp"

namespace davit::testing {
namespace {

TEST(RealOwnedObjects, AreKeptWithinTheScopeAndGoWithTheirOwner) {
  KubeBed bed;
  bed.kubectl({"create", "-f", "-"}, example::widget_definition);
  bed.await_crds();
  for (const auto* ns : {"shop", "yard"}) bed.kubectl({"create", "namespace", ns});
  const Process collector(
      {.command = {Environment::of_process().get("DAVIT_KUBE_BIN") + "/kube-controller-manager",
                   "--kubeconfig=" + bed.admin_kubeconfig().string(),
                   "--controllers=garbagecollector", "--leader-elect=false", "--secure-port=0"}});
  RealTimeLoop loop;

  OwnedObjectsStory(loop, bed.client(loop.context())).tell();
}

}  // namespace
}  // namespace davit::testing
