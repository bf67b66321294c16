#include "kubelet.hpp"

#include <davit/kube/node.hpp>
#include <davit/node/names.hpp>

namespace davit::bench {
namespace {

json::Array pulled_images() {
  constexpr int count = 50;
  json::Array images;
  for (int image = 0; image < count; ++image) {
    const auto repository = fmt::format("registry.example.com/team/service-{}", image);
    const json::Array names{fmt::format("{}@sha256:{:064}", repository, image),
                            repository + ":v1.2.3"};
    images.push_back(json::Object{{"names", names}, {"sizeBytes", 123'456'789}});
  }
  return images;
}

void add_host_details(json::Object& status) {
  const json::Object resources{{"cpu", "8"},
                               {"ephemeral-storage", "81106868Ki"},
                               {"hugepages-1Gi", "0"},
                               {"hugepages-2Mi", "0"},
                               {"memory", "16376584Ki"},
                               {"pods", "110"}};
  status["capacity"] = resources;
  status["allocatable"] = resources;
  for (const std::string kind : {"Memory", "Disk", "PID"}) {
    status["conditions"].as_array().push_back(
        json::Object{{"type", kind + "Pressure"},
                     {"status", "False"},
                     {"lastHeartbeatTime", "2030-01-02T03:04:05Z"},
                     {"lastTransitionTime", "2030-01-02T03:04:05Z"},
                     {"reason", "KubeletHasSufficient" + kind},
                     {"message", "kubelet has sufficient resources available"}});
  }
  const std::string id(32, 'a');
  status["nodeInfo"] = json::Object{{"machineID", id},
                                    {"systemUUID", id},
                                    {"bootID", id},
                                    {"kernelVersion", "6.1.0-28-amd64"},
                                    {"osImage", "Debian GNU/Linux 12 (bookworm)"},
                                    {"containerRuntimeVersion", "containerd://1.7.24"},
                                    {"kubeletVersion", "v1.34.0"},
                                    {"operatingSystem", "linux"},
                                    {"architecture", "amd64"}};
  status["images"] = pulled_images();
}

}  // namespace

std::string node_name(std::size_t number) { return fmt::format("node-{:05}", number); }

json::Object kubelets_node(std::size_t number, NodeShape shape) {
  const auto name = node_name(number);
  const kube::Node node{
      .metadata = {.name = name,
                   .labels = {{"kubernetes.io/hostname", name}, {"kubernetes.io/os", "linux"}}},
      .spec = {.taints = {{std::string(node::uninitialized_taint), "true", "NoSchedule"}}},
      .status = {.addresses = {{"Hostname", name}},
                 .readiness = shape.ready ? kube::Readiness::ready : kube::Readiness::not_ready}};
  auto object = node.to_json();
  if (shape.realistic) add_host_details(object["status"].as_object());
  return object;
}

}  // namespace davit::bench
