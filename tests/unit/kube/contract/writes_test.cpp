#include "contract.hpp"

namespace davit::kube {
namespace {

constexpr const char* sized = R"({"spec": {"size": 1}})";
constexpr const char* held =
    R"({"metadata": {"finalizers": ["example.test/a", "example.test/b"]}})";

TEST_F(Contract, CreatesGetsAndDeletes) {
  for (const auto& resource : {config_maps, widgets, nodes}) {
    SCOPED_TRACE(resource.plural);
    EXPECT_THAT(get(resource, ns), FailsWith(Code::not_found, ns));
    EXPECT_THAT(patch(resource, ns, "{}"), FailsWith(Code::not_found));
    EXPECT_THAT(remove(resource, ns), FailsWith(Code::not_found));

    const auto made = create(resource, ns, R"({"metadata": {"uid": "mine"}})");
    ASSERT_THAT(made, IsOk());
    EXPECT_EQ(at(made, "/kind"), resource.kind);
    EXPECT_EQ(at(made, "/metadata/namespace"), resource.namespaced ? ns : "");
    EXPECT_EQ(at(made, "/metadata/uid").size(), 36U);
    EXPECT_TRUE(parse_timestamp(at(made, "/metadata/creationTimestamp")));
    EXPECT_EQ(get(resource, ns), made);
    EXPECT_THAT(create(resource, ns), FailsWith(Code::already_exists));

    EXPECT_THAT(remove(resource, ns), IsOk());
    EXPECT_THAT(get(resource, ns), FailsWith(Code::not_found));
    EXPECT_NE(at(create(resource, ns), "/metadata/uid"), at(made, "/metadata/uid"));
  }
}

TEST_F(Contract, GeneratesAName) {
  const auto name =
      at(create(config_maps, "", R"({"metadata": {"generateName": "a-"}})"), "/metadata/name");
  EXPECT_THAT(name, ::testing::MatchesRegex("a-[a-z0-9]{5}"));
  EXPECT_THAT(get(config_maps, name), IsOk());
}

TEST_F(Contract, RefusesBadMetadata) {
  for (const char* name : {"", "Upper", "a b", "-a"}) {
    EXPECT_THAT(create(config_maps, name), FailsWith(Code::invalid_argument, "metadata.name"));
  }
  const std::vector<std::pair<std::string, std::string>> cases = {
      {R"("labels": {"a": "b c"})", "metadata.labels"},
      {R"("labels": {"a/b/c": "d"})", "metadata.labels"},
      {R"("labels": {"a": 1})", "labels"},
      {R"("annotations": {"a b": "c"})", "metadata.annotations"},
      {R"("annotations": {"a": ")" + std::string(256 << 10, 'x') + "\"}", "metadata.annotations"},
      {R"("finalizers": ["bare"])", "metadata.finalizers"},
      {R"("finalizers": ["example.test/a b"])", "metadata.finalizers"},
      {R"("ownerReferences": [{"apiVersion": "v1", "kind": "Node", "name": "a"}])",
       "metadata.ownerReferences"},
      {R"("ownerReferences": [
           {"apiVersion": "v1", "kind": "Node", "name": "a", "uid": "1", "controller": true},
           {"apiVersion": "v1", "kind": "Node", "name": "b", "uid": "2", "controller": true}])",
       "Only one reference can have Controller"},
      {R"("namespace": "default")", "namespace"}};
  for (const auto& [member, cause] : cases) {
    EXPECT_THAT(create(config_maps, "a", R"({"metadata": {)" + member + "}}"),
                FailsWith(Code::invalid_argument, cause))
        << member.substr(0, 80);
  }
  EXPECT_THAT(create(config_maps, "a", R"({"metadata": {"resourceVersion": "1"}})"),
              FailsWith(Code::invalid_argument, "resourceVersion"));
  EXPECT_THAT(create(widgets, "a", R"({"metadata": {"finalizers": ["bare"]}})"), IsOk());
  ASSERT_THAT(create(config_maps, "a"), IsOk());
  EXPECT_THAT(patch(config_maps, "a", R"({"metadata": {"name": "b"}})"),
              FailsWith(Code::invalid_argument));
}

TEST_F(Contract, AResourceThatIsNotServedIsNoMissingObject) {
  EXPECT_THAT(loop.run(client.serves(widgets)), IsOkAnd(true));
  EXPECT_THAT(loop.run(client.serves(nodes)), IsOkAnd(true));
  for (const auto& absent : {Resource{"absent.test", "v1", "gadgets", "Gadget", true},
                             Resource{"example.test", "v1", "gadgets", "Gadget", true},
                             Resource{"example.test", "v2", "widgets", "Widget", true},
                             Resource{"", "v1", "gadgets", "Gadget", false}}) {
    SCOPED_TRACE(absent.api_version());
    EXPECT_THAT(loop.run(client.serves(absent)), IsOkAnd(false));
    EXPECT_THAT(get(absent, "a"), FailsWith(Code::unsupported));
    EXPECT_THAT(remove(absent, "a"), FailsWith(Code::unsupported));
    EXPECT_THAT(names(absent, {}), FailsWith(Code::unsupported));
  }
}

TEST_F(Contract, AStaleVersionConflicts) {
  const auto first = version_of(create(widgets, "a", sized));
  const auto guarded = [](const std::string& version) {
    return R"({"metadata": {"resourceVersion": ")" + version +
           R"("}, "spec": {"size": 2}, "status": {"phase": "Up"}})";
  };
  const auto second = version_of(patch(widgets, "a", guarded(first)));
  EXPECT_NE(second, first);
  EXPECT_THAT(patch(widgets, "a", guarded(first)), FailsWith(Code::conflict));
  EXPECT_THAT(patch(widgets, "a/status", guarded(first)), FailsWith(Code::conflict));
  EXPECT_THAT(remove(widgets, "a", {.resource_version = first}), FailsWith(Code::conflict));
  EXPECT_THAT(remove(widgets, "a", {.resource_version = second}), IsOk());
}

TEST_F(Contract, AUidKeepsWritesFromALaterObjectOfTheSameName) {
  for (const auto& resource : {widgets, nodes}) {
    SCOPED_TRACE(resource.plural);
    const auto old_uid = at(create(resource, ns), "/metadata/uid");
    ASSERT_THAT(remove(resource, ns), IsOk());
    const auto later = create(resource, ns);
    const auto body = R"({"metadata": {"uid": ")" + old_uid + R"(", "labels": {"a": "b"}}})";
    EXPECT_THAT(patch(resource, ns, body), FailsWith(Code::conflict));
    EXPECT_THAT(remove(resource, ns, {.uid = old_uid}), FailsWith(Code::conflict));
    EXPECT_EQ(get(resource, ns), later);
    EXPECT_THAT(remove(resource, ns, {.uid = at(later, "/metadata/uid")}), IsOk());
  }
}

TEST_F(Contract, APatchMergesObjectsAndReplacesLists) {
  ASSERT_THAT(create(widgets, "a", R"({"spec": {"m": {"x": 1, "y": 2}, "l": [1, 2], "k": 3}})"),
              IsOk());
  const auto merged = patch(widgets, "a", R"({"spec": {"m": {"x": null, "z": 4}, "l": [3]}})");
  EXPECT_EQ(parse_object(at(merged, "/spec")),
            parse_object(R"({"m": {"y":2, "z":4}, "l": [3], "k": 3})"));
}

TEST_F(Contract, AWriteThatChangesNothingKeepsTheVersion) {
  const auto node = version_of(create(nodes, ns, R"({"spec": {"providerID": "a://b"}})"));
  for (const char* body :
       {"{}", R"({"spec": {"providerID": "a://b"}})", R"({"spec": {"unschedulable": false}})",
        R"({"metadata": {"labels": {}, "finalizers": [], "annotations": {"absent": null}}})",
        R"({"metadata": {"creationTimestamp": "2001-01-01T00:00:00Z", "generation": 7}})",
        R"({"status": {"addresses": []}})"}) {
    EXPECT_EQ(version_of(patch(nodes, ns, body)), node) << body;
    EXPECT_EQ(version_of(patch(nodes, ns + "/status", body)), node) << body;
  }
  const auto widget = version_of(create(widgets, "a", sized));
  EXPECT_EQ(version_of(patch(widgets, "a", sized)), widget);
}

TEST_F(Contract, ACustomResourcesStatusIsWrittenApart) {
  EXPECT_EQ(
      at(create(widgets, "a", R"({"spec": {"size": 1}, "status": {"phase": "Up"}})"), "/status"),
      "");
  const auto status = patch(widgets, "a/status", R"({"metadata": {"labels": {"a": "b"}},
      "spec": {"size": 2}, "status": {"phase": "Up"}})");
  EXPECT_EQ(at(status, "/status/phase"), "Up");
  EXPECT_EQ(at(status, "/spec/size"), "1");
  EXPECT_EQ(at(status, "/metadata/labels"), "");
  const auto main = patch(widgets, "a", R"({"spec": {"size": 3}, "status": {"phase": "Down"}})");
  EXPECT_EQ(at(main, "/status/phase"), "Up");
  EXPECT_EQ(at(main, "/spec/size"), "3");
}

TEST_F(Contract, GenerationCountsChangesOfIntent) {
  const auto generation = [](const Reply& reply) { return at(reply, "/metadata/generation"); };
  EXPECT_EQ(generation(create(widgets, "a", sized)), "1");
  EXPECT_EQ(generation(patch(widgets, "a", held)), "1");
  EXPECT_EQ(generation(patch(widgets, "a/status", R"({"status": {"phase": "Up"}})")), "1");
  EXPECT_EQ(generation(patch(widgets, "a", R"({"spec": {"size": 2}})")), "2");
  ASSERT_THAT(remove(widgets, "a"), IsOk());
  EXPECT_EQ(generation(get(widgets, "a")), "3");
  EXPECT_EQ(generation(create(nodes, ns)), "");
}

TEST_F(Contract, FinalizersHoldADeletionBack) {
  for (const auto& resource : {widgets, nodes, config_maps}) {
    SCOPED_TRACE(resource.plural);
    ASSERT_THAT(create(resource, ns, held), IsOk());
    ASSERT_THAT(remove(resource, ns), IsOk());
    const auto dying = get(resource, ns);
    EXPECT_TRUE(parse_timestamp(at(dying, "/metadata/deletionTimestamp")));
    EXPECT_THAT(remove(resource, ns), IsOk());
    EXPECT_EQ(patch(resource, ns, R"({"metadata": {"deletionTimestamp": null}})"), dying);
    EXPECT_THAT(create(resource, ns), FailsWith(Code::already_exists));
    EXPECT_THAT(patch(resource, ns, R"({"metadata": {"finalizers": ["example.test/c"]}})"),
                FailsWith(Code::invalid_argument, "finalizers"));

    EXPECT_THAT(patch(resource, ns, R"({"metadata": {"finalizers": ["example.test/b"]}})"), IsOk());
    EXPECT_THAT(get(resource, ns), IsOk());
    EXPECT_THAT(patch(resource, ns, R"({"metadata": {"finalizers": null}})"), IsOk());
    EXPECT_THAT(get(resource, ns), FailsWith(Code::not_found));
  }
}

TEST_F(Contract, ADryRunChecksAllAndStoresNothing) {
  const auto stored = create(widgets, "a", sized);
  client = client.with_options({.dry_run = true});
  EXPECT_EQ(at(create(widgets, "b", sized), "/spec/size"), "1");
  EXPECT_THAT(create(widgets, "a"), FailsWith(Code::already_exists));
  EXPECT_EQ(at(patch(widgets, "a", R"({"spec": {"size": 2}})"), "/spec/size"), "2");
  EXPECT_EQ(at(patch(widgets, "a/status", R"({"status": {"phase": "Up"}})"), "/status/phase"),
            "Up");
  EXPECT_THAT(remove(widgets, "a", {.uid = "other"}), FailsWith(Code::conflict));
  EXPECT_THAT(remove(widgets, "a"), IsOk());
  EXPECT_EQ(get(widgets, "a"), stored);
  EXPECT_THAT(get(widgets, "b"), FailsWith(Code::not_found));
}

TEST_F(Contract, TypedUpdatesKeepUnmodelledFieldsAndNoticeOtherWriters) {
  Api<Widget> api(client);
  ASSERT_THAT(create(widgets, "a", R"({"spec": {"size": 1, "colour": "red"}})"), IsOk());
  const auto before = loop.run(api.get({.name = "a", .ns = ns})).value();
  auto after = before;
  after.size = 2;
  after.phase = "Up";
  const auto written = loop.run(api.update(before, after)).value();
  EXPECT_EQ(written.size, 2);
  EXPECT_THAT(loop.run(api.update(before, after, Part::status)), FailsWith(Code::conflict));
  EXPECT_EQ(loop.run(api.update(written, after, Part::status)).value().phase, "Up");
  EXPECT_EQ(at(get(widgets, "a"), "/spec/colour"), "red");

  ASSERT_THAT(loop.run(api.remove(before)), IsOk());
  ASSERT_THAT(loop.run(api.create({.metadata = {.name = "a", .ns = ns}, .size = 5})), IsOk());
  EXPECT_THAT(loop.run(api.update(before, after)), FailsWith(Code::conflict));
  EXPECT_THAT(loop.run(api.update(before, after, Part::status)), FailsWith(Code::conflict));
  EXPECT_THAT(loop.run(api.remove(before)), FailsWith(Code::conflict));
}

}  // namespace
}  // namespace davit::kube
