#include <algorithm>
#include <map>

#include <gmock/gmock.h>
#include <support/json.hpp>

#include <davit/core/file.hpp>
#include <davit/core/text.hpp>

#include "service.hpp"

// What upstream's manager has left on this OpenStack for some Services, Davit leaves too.
namespace davit::testing {
namespace {

/// The value for each "<placeholder>" of a recording.
using Bindings = std::map<std::string, std::string>;

json::Value bound(const json::Value& recorded, const Bindings& bindings) {
  auto text = json::write(recorded);
  for (const auto& [name, value] : bindings)
    text = text::replace_all(text, "<" + name + ">", value);
  const auto document = json::Document::parse(text).value();
  return document.root().to_value();
}

/// The members of `value` that `shape` has too, in sorted lines, and without Davit's marks.
std::string comparable(const json::Value& value, const json::Value& shape) {
  std::vector<std::string> lines;
  if (const auto* items = value.if_array()) {
    const bool has_model = shape.is_array() && !shape.get_array().empty();
    for (const auto& item : *items) {
      if (item.is_string() && item.get_string().starts_with("davit:")) continue;
      lines.push_back(comparable(item, has_model ? shape.at(0) : item));
    }
  } else if (const auto* members = value.if_object()) {
    for (const auto& member : *members) {
      const std::string_view key = member.key();
      const auto* model = shape.is_object() ? shape.get_object().if_contains(key) : &member.value();
      if (model == nullptr || key.starts_with("davit.dev/")) continue;
      const bool whole = key == "annotations" || key == "insert_headers" || key == "status";
      lines.push_back(
          fmt::format("{}: {}", key, comparable(member.value(), whole ? member.value() : *model)));
    }
  } else {
    const auto text = value.is_string() ? std::string(value.get_string()) : json::write(value);
    return text.substr(0, text.find(" [davit:"));
  }
  std::ranges::sort(lines);
  return "{\n" + text::join(lines, "\n") + "\n}";
}

/// Recordings that have the same configuration, and no name in common, in one cluster.
class Replay {
 public:
  explicit Replay(const std::vector<std::string>& names) {
    for (const auto& name : names) {
      const auto path = reference_data("upstream-services/" + name + ".json");
      cases_.push_back({name, parse_object(read_file(path.value()).value())});
    }
    set_scene(cases_.front().recording.at("input"));
    for (auto& one : cases_) {
      one.bindings = common_;
      const auto* lent = one.recording.at("input").as_object().if_contains("floatingips");
      if (lent == nullptr) continue;
      const auto made =
          project_.create("floatingips", {{"floating_network_id", common_.at("public-network")},
                                          {"description", lent->at(0).at("description")}});
      one.bindings["floating-ip"] = text_at(made, "floating_ip_address");
    }
  }

  void run() {
    // A second Service joins the first one's balancer.
    for (const std::size_t place : {0, 1}) ASSERT_NO_FATAL_FAILURE(create_services(place));
    for (auto& one : cases_) {
      json::Object found;
      found["kubernetes"] = read_services(one);
      found["octavia"] = read_balancer(one.bindings);
      found["neutron"] = read_neutron(one.bindings);
      for (const auto& part : found) {
        const auto expected = bound(one.recording.at(part.key()), one.bindings);
        EXPECT_EQ(comparable(part.value(), expected), comparable(expected, expected)) << one.name;
      }
    }

    for (const auto& key : keys_) site_.remove(kube::Service::resource, key);
    for (const auto& key : keys_) {
      ASSERT_TRUE(
          eventually(loop_, [&] { return site_.get(kube::Service::resource, key).is_null(); }))
          << key.name << '\n'
          << site_.log();
    }
    EXPECT_THAT(project_.changes(), ::testing::IsEmpty());
  }

 private:
  struct Case {
    std::string name;
    json::Object recording;
    Bindings bindings;
  };

  void set_scene(const json::Value& input) {
    const auto cidr = text_at(input, "subnet-v4");
    const auto subnet = project_.create_subnet(cidr.substr(0, cidr.rfind('.')), /*routed=*/true);
    common_ = {{"subnet-v4", subnet}, {"public-network", project_.seeded("networks", "public")}};
    for (const auto& given : input.at("nodes").as_array()) {
      const auto& addresses = given.at("InternalIP");
      const auto port = project_.create_server_port(subnet, addresses.at(0).as_string());
      auto node = node_on(port, text_at(given, "name"));
      node.status.addresses.push_back({"InternalIP", std::string(addresses.at(1).as_string())});
      site_.create(kube::Node::resource, node.to_json());
      ports_[node.metadata.name] = text_at(port, "id");
      common_["default-group"] = port.at("security_groups").at(0).as_string();
    }
    std::string section = "[LoadBalancer]\n";
    const auto settings = bound(input.at("cloud.conf").at("LoadBalancer"), common_);
    for (const auto& setting : settings.as_object()) {
      section +=
          fmt::format("{}={}\n", std::string_view(setting.key()), text_at(settings, setting.key()));
    }
    site_.start_manager(
        section, {"--controllers=service", std::string(input.at("flags").at(0).as_string())});
  }

  static kube::ObjectKey key_of(const json::Value& service) {
    return {text_at(service.at("metadata"), "name"), text_at(service.at("metadata"), "namespace")};
  }

  /// Creates the Service at this place in each case that has one, and waits for them all.
  void create_services(std::size_t place) {
    std::map<kube::ObjectKey, Case*> made;
    for (auto& one : cases_) {
      const auto& services = one.recording.at("input").at("services").as_array();
      if (place >= services.size()) continue;
      site_.create(kube::Service::resource, bound(services[place], one.bindings).as_object());
      made[key_of(services[place])] = &one;
    }
    for (const auto& entry : made) {
      const auto& key = entry.first;
      const auto is_ready = [&] {
        return ::testing::Value(site_.events(key),
                                ::testing::Contains(::testing::HasSubstr("Ensured")));
      };
      ASSERT_TRUE(eventually(loop_, is_ready)) << key.name << '\n' << site_.log();
      const auto metadata = site_.get(kube::Service::resource, key).at("metadata");
      auto& bindings = entry.second->bindings;
      bindings.emplace("balancer",
                       text_at(metadata.at("annotations"), octavia_key + "load-balancer-id"));
      bindings.emplace("service-uid", text_at(metadata, "uid"));
      keys_.push_back(key);
    }
  }

  json::Array read_services(const Case& one) {
    json::Array all;
    for (const auto& given : one.recording.at("input").at("services").as_array()) {
      const auto service = site_.get(kube::Service::resource, key_of(given));
      auto shown = service.at("metadata").as_object();
      shown["status"] = service.at("status");
      std::set<std::string> reasons;
      for (const auto& event : site_.events(key_of(given))) {
        reasons.emplace(text::split(text::split(event, ':').at(0), ' ').at(1));
      }
      shown["events"] = json::Array(reasons.begin(), reasons.end());
      all.push_back(std::move(shown));
    }
    return all;
  }

  json::Value read_balancer(Bindings& bindings) {
    auto balancer = project_.get("loadbalancers/" + bindings.at("balancer"));
    bindings["vip"] = text_at(balancer, "vip_address");
    bindings["vip-port"] = text_at(balancer, "vip_port_id");
    for (auto& listener : balancer.at("listeners").as_array()) {
      listener = project_.get("listeners/" + text_at(listener, "id"));
      const auto path = "pools/" + text_at(listener, "default_pool_id");
      auto pool = project_.get(path).as_object();
      pool["members"] = project_.list(path + "/members");
      const auto monitors = project_.list("healthmonitors?pool_id=" + text_at(pool, "id"));
      pool["healthmonitor"] = monitors.empty() ? json::Value() : monitors.front();
      listener.as_object()["default_pool"] = std::move(pool);
    }
    return balancer;
  }

  json::Object read_neutron(Bindings& bindings) {
    json::Object neutron;
    neutron["floatingips"] = project_.list("floatingips?port_id=" + bindings.at("vip-port"));
    for (const auto& address : neutron["floatingips"].as_array()) {
      bindings.emplace("floating-ip", text_at(address, "floating_ip_address"));
    }
    auto& groups = neutron["security_groups"].emplace_array();
    for (auto group : project_.list("security-groups")) {
      if (!text_at(group, "name").contains(bindings.at("service-uid"))) continue;
      bindings["group"] = text_at(group, "id");
      group.as_object()["rules"] = json::Value(group.at("security_group_rules"));
      groups.push_back(std::move(group));
    }
    auto& of_ports = neutron["security_groups_of_node_ports"].emplace_object();
    for (const auto& [node, id] : ports_)
      of_ports[node] = project_.get("ports/" + id).at("security_groups");
    return neutron;
  }

  RealTimeLoop loop_;
  Project project_{loop_};
  Site site_{loop_, project_};
  Bindings common_;
  /// By Node.
  std::map<std::string, std::string> ports_;
  std::vector<Case> cases_;
  std::vector<kube::ObjectKey> keys_;
};

using Names = std::vector<std::string>;
using RecordedServices = ::testing::TestWithParam<Names>;

TEST_P(RecordedServices, MatchAndLeaveNothingBehind) {
  if (!reference_data("upstream-services")) GTEST_SKIP() << "the reference data is absent";
  Replay(GetParam()).run();
}

INSTANTIATE_TEST_SUITE_P(Upstream, RecordedServices,
                         ::testing::Values(Names{"given-address", "internal", "plain-tcp",
                                                 "ports-with-udp", "proxy-protocol",
                                                 "source-ranges", "traffic-policy-local",
                                                 "x-forwarded-for"},
                                           Names{"shared"}, Names{"security-groups"}));

}  // namespace
}  // namespace davit::testing
