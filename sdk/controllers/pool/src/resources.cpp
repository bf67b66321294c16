#include "resources.hpp"

#include <davit/core/text.hpp>

namespace davit::pool {
namespace {

constexpr int most_percent = 999;

bool is_timeout(std::string_view field) { return field.ends_with("Timeout"); }

Result<void> check_label(const std::string& key, const std::string& value) {
  if (!kube::is_valid_label_key(key)) {
    return fail(Code::invalid_argument, "'{}' cannot be the key of a label", key);
  }
  if (kube::is_valid_label_value(value)) return ok();
  return fail(Code::invalid_argument, "'{}' cannot be the value of the label {}", value, key);
}

Result<std::string> requirement_text(const Selector::Requirement& requirement) {
  const auto& [key, comparison, values] = requirement;
  DAVIT_CHECK(check_label(key, ""));
  for (const auto& value : values) DAVIT_CHECK(check_label(key, value));
  if (comparison.ends_with("In") == values.empty()) {
    return fail(Code::invalid_argument, "the operator {} of the label {} takes {} values",
                comparison, key, values.empty() ? "one or more" : "no");
  }
  if (values.empty()) return comparison == "Exists" ? key : "!" + key;
  return fmt::format("{} {} ({})", key, text::to_lower(comparison), text::join(values, ","));
}

}  // namespace

std::vector<json::Object> crds() {
  return {kube::crd_of<MachineDeployment>(), kube::crd_of<MachineSet>(),
          kube::crd_of<MachineHealthCheck>()};
}

Result<IntOrPercent> IntOrPercent::from_json(json::View view) {
  const auto words = view.text();
  const bool percent = words.ends_with('%');
  const auto number =
      percent ? text::parse_number<std::int64_t>(words.substr(0, words.size() - 1)) : view.as_int();
  if (!number || *number < 0 || *number > (percent ? most_percent : most_replicas)) {
    return fail(Code::invalid_argument, "expected a number or a share, such as 2 or 25%");
  }
  return IntOrPercent{.value = static_cast<int>(*number), .percent = percent};
}

json::Value IntOrPercent::to_json() const {
  return percent ? json::Value(fmt::format("{}%", value)) : json::Value(value);
}

json::Object IntOrPercent::json_schema() {
  return {{"x-kubernetes-int-or-string", true},
          {"pattern", "^[0-9]{1,3}%$"},
          {"minimum", 0},
          {"maximum", most_replicas}};
}

Result<kube::LabelSelector> Selector::compile() const {
  std::vector<std::string> requirements;
  DAVIT_CHECK(check_labels(match_labels));
  for (const auto& [key, value] : match_labels) requirements.push_back(key + "=" + value);
  for (const auto& one : match_expressions) {
    DAVIT_TRY(auto requirement, requirement_text(one));
    requirements.push_back(std::move(requirement));
  }
  return kube::LabelSelector::parse(text::join(requirements, ","));
}

json::Object MachineSpec::timeouts() const {
  json::Object found;
  for (const auto& [key, value] : fields) {
    if (is_timeout(key)) found[key] = value;
  }
  return found;
}

json::Object MachineSpec::instance_fields() const {
  json::Object found;
  for (const auto& [key, value] : fields) {
    if (!is_timeout(key) && key != "clusterName") found[key] = value;
  }
  return found;
}

Result<MachineSpec> MachineSpec::from_json(json::View view) {
  DAVIT_TRY(auto fields, json::read<json::Object>(view));
  fields.erase("providerID");
  return MachineSpec{std::move(fields)};
}

json::Object MachineSpec::json_schema() {
  const json::Value crd = machine::crds().front();
  auto schema =
      crd.at_pointer("/spec/versions/0/schema/openAPIV3Schema/properties/spec").as_object();
  schema.erase("x-kubernetes-validations");  // They forbid a Machine to change.
  schema.at("properties").as_object().erase("providerID");
  schema["required"].emplace_array().emplace_back("instance");
  return schema;
}

Result<void> Machine::after_read(json::View /*view*/) {
  const auto* ready = status.conditions.find("Ready");
  if (ready != nullptr && ready->status == true && !is_deleting()) {
    ready_since = ready->last_transition_time;
  }
  marked_for_deletion = metadata.annotations.contains(delete_annotation) ||
                        metadata.annotations.contains(cluster_api_delete_annotation);
  made_by_a_pool = metadata.annotations.contains(machine::owner_seed_annotation);
  // One that has just been made to adopt a running instance has no condition yet.
  unready = !ready_since && (made_by_a_pool || ready != nullptr);
  return ok();
}

Result<void> check_labels(const kube::StringMap& labels) {
  for (const auto& [key, value] : labels) DAVIT_CHECK(check_label(key, value));
  return ok();
}

int revision_of(const MachineSet& set) {
  const auto revision = kube::value_of(set.metadata.annotations, revision_annotation);
  return std::clamp(text::parse_number<int>(revision).value_or(0), 0, 1'000'000'000);
}

}  // namespace davit::pool
