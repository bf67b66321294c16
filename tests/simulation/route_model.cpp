#include "route_model.hpp"

#include <algorithm>

#include <davit/fake/provider.hpp>
#include <davit/testing/fake_ec2.hpp>
#include <davit/testing/fake_openstack.hpp>

namespace davit::simulation {
namespace {

class FakeRouteModel final : public RouteModel {
 public:
  explicit FakeRouteModel(std::shared_ptr<fake::FakeProvider> cloud) : cloud_(std::move(cloud)) {}

  std::set<RouteEntry> entries() override {
    std::set<RouteEntry> all;
    for (const auto& [route, blocked] : cloud_->route_table()) {
      const auto hop = route.address ? route.address->to_string() : "";
      all.insert({route.destination.to_string(), hop});
      if (!blocked) all.insert({route.destination.to_string(), hop, true});
    }
    return all;
  }

  std::string address_of(const std::string& instance) override {
    const auto all = cloud_->instances();
    const auto id_of = [](const InstanceStatus& one) { return one.identifier().id; };
    return std::ranges::find(all, instance, id_of)->fields().addresses.front().address;
  }

  void add(const RouteEntry& entry) override {
    const auto destination = Cidr::parse(entry.destination);
    if (entry.is_permit || !destination) return;
    cloud_->route_table().push_back({{*destination, IpAddress::parse(entry.hop)}, true});
  }

  void erase(const RouteEntry& entry) override {
    auto& table = cloud_->route_table();
    const auto found = std::ranges::find(table, entry.destination + " via " + entry.hop,
                                         [](const auto& one) { return to_string(one.route); });
    found->blocked = true;
    if (!entry.is_permit) table.erase(found);
  }

 private:
  std::shared_ptr<fake::FakeProvider> cloud_;
};

class NeutronRouteModel final : public RouteModel {
 public:
  NeutronRouteModel(testing::FakeOpenStack cloud, bool atomic) : cloud_(std::move(cloud)) {
    if (!atomic) cloud_.remove("extensions", "extraroute-atomic");
    cloud_.add("routers", {{"id", router_id}, {"routes", json::Array()}});
    cloud_.call("PUT", fmt::format("/network/v2.0/routers/{}/add_router_interface", router_id),
                {{"subnet_id", testing::FakeOpenStack::private_subnet}});
  }

  std::set<RouteEntry> entries() override {
    std::set<RouteEntry> all;
    const auto router = cloud_.items("routers").front();
    for (const auto& route : router.at("routes").as_array()) {
      all.insert({text_of(route.at("destination")), text_of(route.at("nexthop"))});
    }
    for (const auto& port : cloud_.items("ports")) {
      for (const auto& pair : port.at("allowed_address_pairs").as_array()) {
        all.insert({text_of(pair.at("ip_address")), address_in(port), true});
      }
    }
    return all;
  }

  std::string address_of(const std::string& instance) override {
    const auto ports = cloud_.items("ports");
    const auto server_of = [](const json::Object& port) { return text_of(port.at("device_id")); };
    return address_in(*std::ranges::find(ports, instance, server_of));
  }

  void add(const RouteEntry& entry) override { edit(entry, true); }
  void erase(const RouteEntry& entry) override { edit(entry, false); }

 private:
  static std::string text_of(const json::Value& value) { return value.as_string().c_str(); }
  static std::string address_in(const json::Object& port) {
    return text_of(port.at("fixed_ips").at(0).at("ip_address"));
  }

  /// Past the API, which a spell of denial may affect, but with a new revision.
  void edit(const RouteEntry& entry, bool present) {
    const auto* collection = entry.is_permit ? "ports" : "routers";
    auto all = cloud_.items(collection);
    auto& item = entry.is_permit ? *std::ranges::find(all, entry.hop, address_in) : all.front();
    const json::Value element =
        entry.is_permit
            ? json::Object{{"ip_address", entry.destination}, {"mac_address", item["mac_address"]}}
            : json::Object{{"destination", entry.destination}, {"nexthop", entry.hop}};
    auto& list = item.at(entry.is_permit ? "allowed_address_pairs" : "routes").as_array();
    list.erase(std::remove(list.begin(), list.end(), element), list.end());
    if (present) list.push_back(element);
    ++item.at("revision_number").as_int64();
    cloud_.add(collection, item);
  }

  testing::FakeOpenStack cloud_;
};

class Ec2RouteModel final : public RouteModel {
 public:
  explicit Ec2RouteModel(testing::FakeEc2 cloud) : cloud_(std::move(cloud)) {
    cloud_.inventory().route_tables[table_id].id = cloud_.config().route_table_id = table_id;
  }

  std::set<RouteEntry> entries() override {
    std::set<RouteEntry> all;
    for (const auto& [destination, id] : routes()) {
      all.insert({destination, id});
      if (!instance(id).source_dest_check) all.insert({destination, id, true});
    }
    return all;
  }

  std::string address_of(const std::string& id) override {
    return instance(id).interfaces.front().address;
  }
  [[nodiscard]] std::string hop_of(const std::string& id,
                                   const std::string& /*address*/) const override {
    return id;
  }

  void add(const RouteEntry& entry) override {
    if (!entry.is_permit) routes()[entry.destination] = entry.hop;
  }
  void erase(const RouteEntry& entry) override {
    if (entry.is_permit) {
      instance(entry.hop).source_dest_check = true;
    } else {
      routes().erase(entry.destination);
    }
  }

 private:
  static constexpr const char* table_id = "rtb-0000000a";

  std::map<std::string, std::string>& routes() {
    return cloud_.inventory().route_tables.at(table_id).routes;
  }
  testing::fake_ec2::Instance& instance(const std::string& id) {
    return cloud_.inventory().instances.at(id);
  }

  testing::FakeEc2 cloud_;
};

}  // namespace

std::unique_ptr<RouteModel> make_route_model(std::shared_ptr<fake::FakeProvider> cloud) {
  return std::make_unique<FakeRouteModel>(std::move(cloud));
}

std::unique_ptr<RouteModel> make_route_model(testing::FakeOpenStack cloud, bool atomic) {
  return std::make_unique<NeutronRouteModel>(std::move(cloud), atomic);
}

std::unique_ptr<RouteModel> make_route_model(testing::FakeEc2 cloud) {
  return std::make_unique<Ec2RouteModel>(std::move(cloud));
}

}  // namespace davit::simulation
