#include <davit/kube/api.hpp>
#include <davit/testing/api_server.hpp>
#include <davit/testing/matchers.hpp>
#include <davit/testing/simulation.hpp>

#include "pool.hpp"

namespace davit::testing {
namespace {

using ::testing::HasSubstr;

json::Value parsed(std::string_view text) {
  const auto document = json::Document::parse(text).value();
  return document.root().to_value();
}

json::Value in_crd(const std::string& pointer) {
  return json::Value(kube::crd_of<Pool>()).at_pointer("/spec" + pointer);
}

TEST(DeclaredCrd, HasTheNamesColumnsAndSubresources) {
  EXPECT_EQ(in_crd("/names"), parsed(R"({"kind": "Pool", "plural": "pools", "singular": "pool",
                                         "shortNames": ["pl"], "categories": ["all"]})"));
  EXPECT_EQ(in_crd("/versions/0/subresources"), parsed(R"({"status": {}, "scale":
      {"specReplicasPath": ".spec.replicas", "statusReplicasPath": ".status.replicas"}})"));
  EXPECT_EQ(in_crd("/versions/0/additionalPrinterColumns/0"),
            parsed(R"({"name": "Size", "type": "integer", "jsonPath": ".spec.replicas"})"));
  EXPECT_EQ(in_crd("/versions/0/additionalPrinterColumns/1/priority"), 1);
}

TEST(DeclaredCrd, HasTheDescriptionsDefaultsAndValidation) {
  const std::string root = "/versions/0/schema/openAPIV3Schema";
  EXPECT_EQ(in_crd(root + "/required"), json::Array{"spec"});
  auto spec = in_crd(root + "/properties/spec");
  spec.at_pointer("/properties/limits/properties/drain").as_object().erase("pattern");
  EXPECT_EQ(spec, parsed(R"json({
    "description": "What to run.", "type": "object", "required": ["image"],
    "x-kubernetes-validations": [
      {"rule": "self.image == oldSelf.image", "message": "image cannot change; make a new Pool"},
      {"rule": "has(self.__namespace__) == has(oldSelf.__namespace__) && (!has(self.__namespace__) || self.__namespace__ == oldSelf.__namespace__)",
       "message": "namespace cannot change; make a new Pool"},
      {"rule": "self.replicas != 13", "message": "that is unlucky"}],
    "properties": {
      "image": {"type": "string", "description": "What to boot."},
      "namespace": {"type": "string"},
      "replicas": {"type": "integer", "format": "int32", "description": "How many: \"n\".",
                   "minimum": 0, "maximum": 100, "default": 1},
      "zones": {"type": "array", "maxItems": 3, "x-kubernetes-list-type": "set", "items":
        {"type": "string", "pattern": "^[a-z]+$", "minLength": 1, "maxLength": 63}},
      "limits": {"type": "object", "default": {}, "properties": {
        "boot": {"type": "string", "default": "5m0s", "x-kubernetes-validations": [
          {"rule": "duration(self) >= duration('1s') && duration(self) <= duration('1h')",
           "message": "expected a duration from 1s to 1h"}]},
        "drain": {"type": "string"}}},
      "values": {"type": "object", "x-kubernetes-preserve-unknown-fields": true, "maxProperties": 9},
      "on": {"type": "boolean"}}})json"));
  const auto status = root + "/properties/status/properties";
  EXPECT_EQ(in_crd(status + "/conditions/x-kubernetes-list-map-keys"), json::Array{"type"});
  EXPECT_EQ(in_crd(status + "/record/properties/parts/items/properties/lastAttemptTime/format"),
            "date-time");
}

TEST(DeclaredCrd, PrintsAsYamlThatKeepsTextAsText) {
  const auto manifest =
      parsed(R"({"on": "no", "a": [{"b": "1", "c": {}}, [2, "x: y"]], "d": "v1"})");
  EXPECT_EQ(kube::to_yaml(manifest.as_object()), R"(---
"on": "no"
a:
  - b: "1"
    c: {}
  - - 2
    - "x: y"
d: v1
)");
}

TEST(DeclaredResource, IsWrittenWithoutAddingDefaultsOrDroppingUnknownFields) {
  Simulation sim;
  ApiServer server(sim.context());
  server.install(Pool::resource);
  server.add_json(Pool::resource, parsed(R"({"metadata": {"name": "a", "namespace": "default"},
      "spec": {"image": "debian", "limits": {"drain": "60s", "newer": 1}}})")
                                      .as_object());
  kube::Api<Pool> api(server.client());
  const kube::ObjectKey key{"a", "default"};
  const auto before = sim.run(api.get(key)).value();
  auto after = before;
  after.spec.limits.drain = {};
  after.status.record.mark.owner = "me";
  after.status.conditions.set({.type = "Ready", .status = true, .reason = "Done"}, WallTime());

  EXPECT_EQ(sim.run(api.update(before, after)).value().status, after.status);
  const auto stored =
      sim.run(server.client().get({.resource = Pool::resource, .key = key})).value();
  EXPECT_EQ(stored.root()["spec"].to_value(),
            parsed(R"({"image": "debian", "limits": {"newer": 1}})"));
  EXPECT_THAT(::testing::PrintToString(after), HasSubstr(R"("ownerID":"me")"));
}

}  // namespace
}  // namespace davit::testing
