#include "bodies.hpp"

#include <boost/json/parse.hpp>

namespace davit::testing::standin {

std::string numbered_id(int kind, std::size_t number) {
  return fmt::format("{}0000000-0000-4000-8000-{:012}", kind, number);
}

std::string numbered_ip(std::size_t number) {
  return fmt::format("10.{}.{}.{}", number / 62'500, (number / 250) % 250, (number % 250) + 1);
}

std::string numbered_mac(std::size_t number) {
  return fmt::format("fa:16:3e:{:02x}:{:02x}:{:02x}", (number >> 16U) & 255U, (number >> 8U) & 255U,
                     number & 255U);
}

std::string member_text(const json::Object& object, std::string_view key) {
  const auto* member = object.if_contains(key);
  return member != nullptr && member->is_string() ? std::string(member->get_string()) : "";
}

std::string json_string(std::string_view text) { return json::write(json::Value(text)); }

json::Object server_body(std::size_t number, std::string_view name, std::string_view project) {
  auto body = boost::json::parse(fmt::format(
      R"({{"id":"{0}","name":{1},"status":"ACTIVE","tenant_id":{2},
"user_id":"30000000000040008000000000000001","metadata":{{"role":"worker"}},
"hostId":"0123456789abcdef0123456789abcdef0123456789abcdef01234567",
"image":{{"id":"{5}","links":[{{"rel":"bookmark","href":"{6}/images/{5}"}}]}},
"flavor":{{"id":"{7}"}},"created":"2025-01-01T00:00:00Z","updated":"2025-01-01T00:00:04Z",
"addresses":{{"private":[{{"version":4,"addr":"{3}","OS-EXT-IPS:type":"fixed",
"OS-EXT-IPS-MAC:mac_addr":"{4}"}}]}},"accessIPv4":"","accessIPv6":"",
"links":[{{"rel":"self","href":"{6}/v2.1/servers/{0}"}},
{{"rel":"bookmark","href":"{6}/servers/{0}"}}],"OS-DCF:diskConfig":"MANUAL","progress":0,
"OS-EXT-AZ:availability_zone":"az1","config_drive":"","key_name":"cluster-key",
"OS-SRV-USG:launched_at":"2025-01-01T00:00:04.000000","OS-SRV-USG:terminated_at":null,
"security_groups":[{{"name":"default"}},{{"name":"cluster-workers"}}],
"OS-EXT-STS:task_state":null,"OS-EXT-STS:vm_state":"active","OS-EXT-STS:power_state":1,
"os-extended-volumes:volumes_attached":[{{"id":"{8}","delete_on_termination":true}}],
"locked":false,"locked_reason":null,"description":{1},"tags":[],
"trusted_image_certificates":null,"OS-EXT-SRV-ATTR:hostname":{1}}})",
      numbered_id(1, number), json_string(name), json_string(project), numbered_ip(number),
      numbered_mac(number), numbered_id(8, 1), "https://compute.region-one.openstack.invalid:8774",
      default_flavor_id, numbered_id(9, number)));
  return std::move(body.as_object());
}

json::Object port_body(std::size_t number, std::string_view project) {
  auto body = boost::json::parse(fmt::format(
      R"({{"id":"{0}","name":"","network_id":"{1}","tenant_id":{2},"project_id":{2},
"mac_address":"{3}","admin_state_up":true,"status":"ACTIVE","device_id":"{4}",
"device_owner":"compute:az1","fixed_ips":[{{"subnet_id":"{5}","ip_address":"{6}"}}],
"allowed_address_pairs":[],"extra_dhcp_opts":[],"security_groups":["{7}"],"description":"",
"binding:vnic_type":"normal","port_security_enabled":true,"tags":[],
"created_at":"2025-01-01T00:00:01Z","updated_at":"2025-01-01T00:00:03Z","revision_number":4}})",
      numbered_id(2, number), default_network_id, json_string(project), numbered_mac(number),
      numbered_id(1, number), numbered_id(6, 1), numbered_ip(number), numbered_id(7, 1)));
  return std::move(body.as_object());
}

std::string flavor_in_server(std::string_view id, std::string_view name, int microversion) {
  if (microversion < 47) {
    return fmt::format(R"({{"id":{},"links":[{{"rel":"bookmark","href":"/flavors"}}]}})",
                       json_string(id));
  }
  return fmt::format(R"({{"vcpus":2,"ram":2048,"disk":20,"ephemeral":0,"swap":0,)"
                     R"("original_name":{},"extra_specs":{{"hw_rng:allowed":"True"}}}})",
                     json_string(name));
}

std::string token_body(std::string_view url, std::string_view project, WallTime issued,
                       WallTime expires, bool cinder) {
  const auto service = [&](std::string_view type, std::string_view path) {
    return fmt::format(R"({{"type":"{}","endpoints":[{{"interface":"public",)"
                       R"("region":"RegionOne","region_id":"RegionOne","url":"{}{}"}}]}})",
                       type, url, path);
  };
  return fmt::format(
      R"({{"token":{{"issued_at":"{0}","expires_at":"{1}","user":{{"id":"u","name":"demo"}},)"
      R"("project":{{"id":{2},"name":{2}}},"roles":[{{"name":"member"}}],)"
      R"("catalog":[{3},{4},{5}{6}]}}}})",
      format_timestamp_micros(issued), format_timestamp_micros(expires), json_string(project),
      service("compute", "/compute/v2.1"), service("network", "/network"),
      service("image", "/image"), cinder ? "," + service("volumev3", "/volume") : "");
}

}  // namespace davit::testing::standin
