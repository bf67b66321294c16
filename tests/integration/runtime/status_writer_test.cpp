#include <davit/testing/event_loop.hpp>
#include <davit/testing/matchers.hpp>
#include <davit/testing/mock_runtime.hpp>

#include "bucket_operator.hpp"
#include "support/kube_bed.hpp"

namespace davit::testing {
namespace {

using ::example::Bucket;
using ::testing::Field;
using ::testing::HasSubstr;

/// From before the status had an id.
constexpr const char* outdated_definition = R"(
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: buckets.example.test}
spec:
  group: example.test
  scope: Namespaced
  names: {plural: buckets, kind: Bucket}
  versions:
  - name: v1
    served: true
    storage: true
    subresources: {status: {}}
    schema:
      openAPIV3Schema:
        type: object
        properties:
          status:
            type: object
            properties:
              conditions:
                type: array
                items: {type: object, x-kubernetes-preserve-unknown-fields: true}
)";

TEST(RealStatusWriter, ACommitFailsOnAStaleCopyAndOnAnOutdatedCrd) {
  KubeBed bed;
  bed.kubectl({"create", "-f", "-"}, outdated_definition);
  bed.await_crds();
  RealTimeLoop loop;
  const auto client = bed.client(loop.context());
  const auto events = std::make_shared<::testing::StrictMock<MockEventRecorder>>();
  const auto changes = std::make_shared<runtime::OnChangeRecorder>(loop.context(), events);
  kube::Api<Bucket> api(client);
  const auto made = loop.run(api.create({.metadata = {.name = "logs", .ns = "default"}})).value();

  runtime::StatusWriter<Bucket> stale(client, changes, made, made.status);
  stale.set_condition("Ready", false, "Creating", "");
  ASSERT_THAT(loop.run(stale.commit_before_call()), IsOk());
  const auto version = stale.metadata().resource_version;
  ASSERT_THAT(loop.run(stale.commit_before_call()), IsOk());
  EXPECT_EQ(stale.metadata().resource_version, version) << "no change wakes no watcher";
  bed.kubectl({"label", "bucket/logs", "-n", "default", "team=a"});
  const auto refused = loop.run(stale.commit_before_call());
  ASSERT_FALSE(refused);
  EXPECT_EQ(refused.error().code, Code::conflict);

  const auto fresh = loop.run(api.get(made.metadata.key())).value();
  runtime::StatusWriter<Bucket> pruned(client, changes, fresh, fresh.status);
  pruned.status().id = "bucket-1";
  EXPECT_CALL(*events, record(Field(&runtime::Event::reason, "CRDOutdated")));
  const auto dropped = loop.run(pruned.commit_before_call());
  ASSERT_FALSE(dropped);
  EXPECT_THAT(dropped.error().message, HasSubstr("drops status.id of Bucket 'default/logs'"));
  EXPECT_THAT(dropped.error().message, HasSubstr("its CRD is outdated"));
  EXPECT_FALSE(loop.run(pruned.write_result()));

  const auto same = loop.run(api.get(made.metadata.key())).value();
  runtime::StatusWriter<Bucket> retry(client, changes, same, same.status);
  retry.status().id = "bucket-1";
  EXPECT_FALSE(loop.run(retry.commit_before_call())) << "and sends no second event";
}

}  // namespace
}  // namespace davit::testing
