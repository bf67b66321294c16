#pragma once

#include <davit/cloud/owned/record.hpp>
#include <davit/kube/crd.hpp>
#include <davit/runtime/conditions.hpp>

namespace operator_template::v1 {

using namespace davit;

/// After a change, write config/crd.yaml again: see README.md.
struct Widget {
  static constexpr kube::Resource resource{"example.com", "v1", "widgets", "Widget", true};
  DAVIT_RESOURCE(Widget, "One instance in a cloud.",
                 .columns = {kube::ready_column, kube::reason_column, kube::age_column});

  struct Spec {
    DAVIT_STRUCT(Spec);
    std::string DAVIT_FIELD(image, "What to boot.", .immutable = true, .required = true);
    std::string DAVIT_FIELD(flavor, "The instance's size.", .immutable = true, .required = true);
    std::string DAVIT_FIELD(network, "Empty for the cloud's default.", .immutable = true);
  };

  struct Status {
    DAVIT_STRUCT(Status);
    std::string DAVIT_FIELD(instance, "The instance's providerID.");
    owned::Record DAVIT_FIELD(record, "What has been made in the cloud, or may have been.");
    runtime::Conditions DAVIT_FIELD(conditions, "Ready is true while the instance runs.");
  };

  kube::ObjectMeta metadata;
  Spec DAVIT_FIELD(spec, "The instance to make.", .required = true);
  Status DAVIT_FIELD(status, "What the operator last saw.");
};

}  // namespace operator_template::v1
