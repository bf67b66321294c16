#pragma once

#include <string>
#include <vector>

#include <davit/service/names.hpp>

#include "record.hpp"

// No spec is ever written, so `to_json` leaves it out. Every name in a spec is one in the object's
// own namespace: there is no field for another.
namespace davit::service {

struct ParameterSpec {
  /// A key of a Secret, which holds a JSON object.
  struct Source {
    std::string secret;
    std::string key;
  };

  json::Object values;
  std::vector<Source> sources;
};

struct ServiceBroker {
  static constexpr kube::Resource resource = broker_resource;

  struct Spec {
    std::string url;
    /// PEM in base64.
    std::string ca_bundle;
    bool skip_verification = false;
    bool bearer = false;
    /// Empty for no authentication.
    std::string secret_name;
  };
  struct Status {
    /// The Secret that may bear this broker's finalizer.
    std::string held_secret;
    /// The catalog's names, for people.
    json::Array classes;
    runtime::Conditions conditions;

    friend bool operator==(const Status&, const Status&) = default;
  };

  kube::ObjectMeta metadata;
  Spec spec;
  Status status;

  static Result<ServiceBroker> from_json(json::View view);
  [[nodiscard]] json::Object to_json() const;
};

struct ServiceInstance {
  static constexpr kube::Resource resource = instance_resource;

  struct Spec {
    std::string broker_name;
    std::string class_name;
    std::string plan_name;
    ParameterSpec parameters;
  };
  using Status = Record;

  kube::ObjectMeta metadata;
  Spec spec;
  Status status;

  static Result<ServiceInstance> from_json(json::View view);
  [[nodiscard]] json::Object to_json() const;
};

struct ServiceBinding {
  static constexpr kube::Resource resource = binding_resource;

  struct Spec {
    std::string instance_name;
    std::string secret_name;
    ParameterSpec parameters;
  };
  using Status = Record;

  kube::ObjectMeta metadata;
  Spec spec;
  Status status;

  [[nodiscard]] kube::ObjectKey instance_key() const {
    return {.name = spec.instance_name, .ns = metadata.ns};
  }

  static Result<ServiceBinding> from_json(json::View view);
  [[nodiscard]] json::Object to_json() const;
};

}  // namespace davit::service
