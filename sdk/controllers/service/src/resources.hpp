#pragma once

#include <string>
#include <vector>

#include <davit/kube/crd.hpp>
#include <davit/service/names.hpp>

#include "record.hpp"

// Every name in a spec is one in the object's own namespace: there is no field for another.
namespace davit::service {

inline constexpr json::Options local_name{.description = "A name in the same namespace.",
                                          .pattern = "^[a-z0-9]([-a-z0-9.]*[a-z0-9])?$",
                                          .size = {.max = 253}};
inline constexpr json::Options catalog_name{
    .description = "A name from the ServiceBroker's status.classes.", .size = {1, 1024}};

inline constexpr kube::Column synced_reason{"Reason",
                                            R"(.status.conditions[?(@.type=="Synced")].reason)"};
inline constexpr kube::Column synced_message{
    .name = "Message", .path = R"(.status.conditions[?(@.type=="Synced")].message)", .wide = true};
inline constexpr kube::Column id_column{.name = "ID", .path = ".status.id", .wide = true};

struct ParameterSpec {
  DAVIT_STRUCT(ParameterSpec);

  struct SecretKey {
    DAVIT_STRUCT(SecretKey);
    std::string DAVIT_FIELD(name, "", .like = &local_name, .required = true);
    std::string DAVIT_FIELD(key, "A key of that Secret.", .required = true, .size = {1, 253});
  };
  struct Source {
    DAVIT_STRUCT(Source);
    SecretKey DAVIT_FIELD(secret, "Holds a JSON object of more parameters.",
                          .name = "secretKeyRef");
  };

  json::Object DAVIT_FIELD(values, "For the broker. Put what is secret in parametersFrom.",
                           .name = "parameters");
  std::vector<Source> DAVIT_FIELD(
      sources, "Keys of Secrets with more parameters. No parameter may be given twice.",
      .name = "parametersFrom", .size = {.max = 16});
};

struct ServiceBroker {
  static constexpr kube::Resource resource = broker_resource;
  DAVIT_RESOURCE(
      ServiceBroker, "An Open Service Broker, for the ServiceInstances of its namespace.",
      .categories = {"davit"},
      .columns = {{"URL", ".spec.url"}, kube::ready_column, kube::reason_column, kube::age_column});

  struct Auth {
    DAVIT_STRUCT(Auth);
    enum class Type { basic, bearer };
    BOOST_DESCRIBE_NESTED_ENUM(Type, basic, bearer)
    Type DAVIT_FIELD(type,
                     "Basic reads the keys username and password; Bearer, token.") = Type::basic;
    std::string DAVIT_FIELD(secret_name, "", .like = &local_name, .required = true);
  };
  struct Spec {
    DAVIT_STRUCT(Spec);
    std::string DAVIT_FIELD(url, "What comes before /v2/catalog, with no user, password or query.",
                            .pattern = R"(^https?://[^/?#@\s]+(/[^?#\s]*)?$)", .required = true,
                            .size = {.max = 2048});
    std::string DAVIT_FIELD(ca_bundle, "PEM certificates in base64. Unset for the system's roots.",
                            .format = "byte");
    bool DAVIT_FIELD(skip_verification, "Accepts any certificate.",
                     .name = "insecureSkipTLSVerify") = false;
    Auth DAVIT_FIELD(auth, "Unset for no authentication.", .omit_empty = true, .required = false);
  };
  struct Class {
    DAVIT_STRUCT(Class);
    std::string DAVIT_FIELD(name, "For a ServiceInstance's className.");
    std::vector<std::string> DAVIT_FIELD(plans, "For its planName.", .omit_empty = false);
  };
  struct Status {
    DAVIT_STRUCT(Status);
    std::string DAVIT_FIELD(held_secret, "The Secret that a finalizer keeps while it is in use.");
    std::vector<Class> DAVIT_FIELD(classes, "The names in the catalog.");
    runtime::Conditions DAVIT_FIELD(conditions);
  };

  kube::ObjectMeta metadata;
  Spec DAVIT_FIELD(spec, "Where the broker is, and how to log in.");
  Status DAVIT_FIELD(status, "Written by the controller.");
};

struct ServiceInstance {
  static constexpr kube::Resource resource = instance_resource;
  DAVIT_RESOURCE(ServiceInstance, "A database, a queue or whatever else a broker provisions.",
                 .categories = {"davit"},
                 .columns = {{"Class", ".spec.className"},
                             {"Plan", ".spec.planName"},
                             kube::ready_column,
                             synced_reason,
                             kube::age_column,
                             id_column,
                             synced_message});

  struct Spec {
    DAVIT_STRUCT(Spec);
    std::string DAVIT_FIELD(broker_name, "", .immutable = true, .like = &local_name,
                            .required = true);
    std::string DAVIT_FIELD(class_name, "", .immutable = true, .like = &catalog_name,
                            .required = true);
    std::string DAVIT_FIELD(plan_name, "", .like = &catalog_name, .required = true);
    ParameterSpec DAVIT_FIELD(parameters, "", .inlined = true);
  };
  using Status = Record;

  kube::ObjectMeta metadata;
  Spec DAVIT_FIELD(spec, "What to provision.");
  Status DAVIT_FIELD(status);
};

struct ServiceBinding {
  static constexpr kube::Resource resource = binding_resource;
  DAVIT_RESOURCE(
      ServiceBinding, "Credentials for a ServiceInstance, kept in a Secret.",
      .categories = {"davit"},
      .columns = {{"Instance", ".spec.instanceName"},
                  kube::ready_column,
                  synced_reason,
                  kube::age_column,
                  id_column,
                  synced_message},
      .rules = {
          {"!has(oldSelf.status) || !has(oldSelf.status.applied) || self.spec == oldSelf.spec",
           "the spec cannot change once it is bound; make a new ServiceBinding"}});

  struct Spec {
    DAVIT_STRUCT(Spec);
    std::string DAVIT_FIELD(instance_name, "", .immutable = true, .like = &local_name,
                            .required = true);
    std::string DAVIT_FIELD(secret_name, "The Secret to make. Unset for the binding's own name.",
                            .immutable = true, .like = &local_name);
    ParameterSpec DAVIT_FIELD(parameters, "", .inlined = true);
  };
  using Status = Record;

  kube::ObjectMeta metadata;
  Spec DAVIT_FIELD(spec, "What to bind.");
  Status DAVIT_FIELD(status);

  [[nodiscard]] kube::ObjectKey instance_key() const {
    return {.name = spec.instance_name, .ns = metadata.ns};
  }
  [[nodiscard]] const std::string& secret_name() const {
    return spec.secret_name.empty() ? metadata.name : spec.secret_name;
  }
};

}  // namespace davit::service
