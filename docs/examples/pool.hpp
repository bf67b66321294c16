#pragma once

#include <davit/kube/crd.hpp>
#include <davit/runtime/conditions.hpp>

namespace example {

using namespace davit;
using namespace std::chrono_literals;

BOOST_DEFINE_ENUM_CLASS(Strategy, rolling_update, on_delete)

struct Pool {
  static constexpr kube::Resource resource{"example.com", "v1", "pools", "Pool",
                                           /*namespaced=*/true};
  DAVIT_RESOURCE(Pool, "Servers that are all alike.",
                 .columns = {{"Size", ".spec.replicas", "integer"}, kube::ready_column},
                 .scale = {".spec.replicas", ".status.replicas"}, .short_names = {"pl"});

  struct Spec {
    DAVIT_STRUCT(Spec);
    std::string DAVIT_FIELD(image, "What to boot.", .immutable = true, .required = true);
    int DAVIT_FIELD(replicas, "How many to run.", .range = {0, 100}) = 1;
    Strategy DAVIT_FIELD(strategy, "When to replace a server.") = Strategy::rolling_update;
    Duration DAVIT_FIELD(boot_timeout, "How long a boot may take.") = 5min;
  };

  struct Status {
    DAVIT_STRUCT(Status);
    int DAVIT_FIELD(replicas, "How many are running.", .schema_default = true) = 0;
    runtime::Conditions DAVIT_FIELD(conditions);
  };

  kube::ObjectMeta metadata;
  Spec DAVIT_FIELD(spec, "What is asked for.");
  Status DAVIT_FIELD(status, "Written by the controller.");
};

}  // namespace example
