#pragma once

#include <davit/cloud/owned/record.hpp>
#include <davit/kube/crd.hpp>
#include <davit/runtime/conditions.hpp>

namespace davit::testing {

inline constexpr json::Options zone_name{.pattern = "^[a-z]+$", .size = {1, 63}};

/// A resource that uses what a CRD can say.
struct Pool {
  static constexpr kube::Resource resource{"example.test", "v1", "pools", "Pool", true};
  DAVIT_RESOURCE(Pool, "Some servers.", .categories = {"all"},
                 .columns = {{"Size", ".spec.replicas", "integer"}, kube::message_column},
                 .scale = {".spec.replicas", ".status.replicas"}, .short_names = {"pl"});

  struct Limits {
    DAVIT_STRUCT(Limits);
    Duration DAVIT_FIELD(boot, "",
                         .duration = {std::chrono::seconds(1),
                                      std::chrono::hours(1)}) = std::chrono::minutes(5);
    Duration DAVIT_FIELD(drain){};
  };

  struct Spec {
    DAVIT_STRUCT(Spec, "What to run.", .rules = {{"self.replicas != 13", "that is unlucky"}});
    std::string DAVIT_FIELD(image, "What to boot.", .immutable = true, .required = true);
    std::string DAVIT_FIELD(namespace_, "", .immutable = true);
    int DAVIT_FIELD(replicas, "How many: \"n\".", .range = {0, 100}) = 1;
    std::vector<std::string> DAVIT_FIELD(zones, "", .items = &zone_name, .list_type = "set",
                                         .size = {.max = 3});
    Limits DAVIT_FIELD(limits);
    json::Object DAVIT_FIELD(values, "", .schema = R"({"maxProperties": 9})");
    bool DAVIT_FIELD(on) = false;
  };

  struct Status {
    DAVIT_STRUCT(Status);
    int DAVIT_FIELD(replicas, "", .schema_default = true) = 0;
    owned::Record DAVIT_FIELD(record);
    runtime::Conditions DAVIT_FIELD(conditions);
  };

  kube::ObjectMeta metadata;
  Spec DAVIT_FIELD(spec);
  Status DAVIT_FIELD(status);
};

}  // namespace davit::testing
