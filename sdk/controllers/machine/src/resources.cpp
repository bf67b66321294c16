#include "resources.hpp"

#include <set>

#include <fmt/ranges.h>

namespace davit::machine {
namespace {

void add_lines(const json::Value& value, const std::string& path, std::set<std::string>& lines) {
  if (const auto* object = value.if_object()) {
    for (const auto& [key, member] : *object) {
      add_lines(member, (path.empty() ? "" : path + ".") + std::string(key), lines);
    }
  } else if (const auto* array = value.if_array()) {
    for (std::size_t at = 0; at < array->size(); ++at) {
      add_lines(array->at(at), fmt::format("{}[{}]", path, at), lines);
    }
  } else if (value != "") {
    lines.insert(path + "=" + json::write(value));
  }
}

}  // namespace

std::vector<json::Object> crds() { return {kube::crd_of<Machine>(), kube::crd_of<CloudCluster>()}; }

InstanceTemplate TemplateSpec::resolve(std::string name, const std::string& network) const {
  InstanceTemplate wanted{{instance, instance.floating_ip, InstanceRequest::Until::running},
                          bootstrap.value_or(Bootstrap()).data_secret_name,
                          network};
  auto& spec = wanted.spec;
  spec.name = std::move(name);
  spec.zone = failure_domain;
  spec.interfaces.assign(instance.ports.begin(), instance.ports.end());
  if (spec.interfaces.empty() && !network.empty()) spec.interfaces.push_back({network});
  spec.boot_volume = instance.root_volume;
  for (const auto& volume : instance.additional_block_devices) spec.extra_volumes.push_back(volume);
  return wanted;
}

std::string TemplateSpec::canonical_text(const std::string& network) const {
  std::set<std::string> lines;
  add_lines(to_json(), "", lines);
  if (instance.floating_ip) lines.insert("instance.floatingIP");  // Even an empty one counts.
  const bool on_network = instance.ports.empty() && !network.empty();
  return fmt::to_string(fmt::join(lines, "\n")) + (on_network ? "\nprimaryNetwork=" + network : "");
}

}  // namespace davit::machine
