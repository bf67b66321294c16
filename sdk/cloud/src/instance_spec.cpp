#include <set>

#include <davit/cloud/address.hpp>
#include <davit/cloud/instance_spec.hpp>
#include <davit/core/text.hpp>

namespace davit {
namespace {

Result<void> require_text(std::string_view field, std::string_view value) {
  if (text::trim(value).empty()) return fail(Code::invalid_argument, "{} is empty", field);
  if (!text::is_valid_utf8(value)) return fail(Code::invalid_argument, "{} is not UTF-8", field);
  return ok();
}

Result<void> require_size(std::string_view field, const VolumeSpec& volume) {
  if (volume.size_gib > 0) return ok();
  return fail(Code::invalid_argument, "{}.size_gib is {}, but must be at least 1", field,
              volume.size_gib);
}

Result<void> validate_networking(const InstanceSpec& spec) {
  for (std::size_t index = 0; index < spec.interfaces.size(); ++index) {
    const auto& interface = spec.interfaces[index];
    DAVIT_CHECK(require_text(fmt::format("interfaces[{}].network", index), interface.network));
    if (!interface.address.empty() && !IpAddress::parse(interface.address)) {
      return fail(Code::invalid_argument, "interfaces[{}].address '{}' is no IP address", index,
                  interface.address);
    }
  }
  for (std::size_t index = 0; index < spec.security_groups.size(); ++index) {
    DAVIT_CHECK(
        require_text(fmt::format("security_groups[{}]", index), spec.security_groups[index]));
  }
  return ok();
}

Result<void> validate_volumes(const InstanceSpec& spec) {
  std::set<std::string_view> names;
  if (spec.boot_volume) {
    DAVIT_CHECK(require_size("boot_volume", *spec.boot_volume));
    names.insert(spec.boot_volume->name);
  }
  for (std::size_t index = 0; index < spec.extra_volumes.size(); ++index) {
    const auto& volume = spec.extra_volumes[index];
    const auto field = fmt::format("extra_volumes[{}]", index);
    DAVIT_CHECK(require_text(field + ".name", volume.name));
    DAVIT_CHECK(require_size(field, volume));
    if (!names.insert(volume.name).second) {
      return fail(Code::invalid_argument, "{}.name '{}' is used twice", field, volume.name);
    }
  }
  return ok();
}

}  // namespace

Result<void> InstanceSpec::validate() const {
  DAVIT_CHECK(require_text("name", name));
  DAVIT_CHECK(require_text("image", image));
  DAVIT_CHECK(require_text("machine_type", machine_type));
  DAVIT_CHECK(validate_networking(*this));
  DAVIT_CHECK(validate_volumes(*this));
  for (const auto& [key, value] : metadata) {
    DAVIT_CHECK(require_text("a metadata key", key));
    if (text::to_lower(text::trim(key)).starts_with("davit")) {
      return fail(Code::invalid_argument,
                  "metadata key '{}' starts with 'davit', which is reserved for the owner mark",
                  key);
    }
  }
  return ok();
}

std::vector<SpecField> fields_set_in(const InstanceSpec& spec) {
  std::vector<SpecField> fields;
  if (!spec.zone.empty()) fields.push_back(SpecField::zone);
  if (!spec.interfaces.empty()) fields.push_back(SpecField::interfaces);
  if (!spec.security_groups.empty()) fields.push_back(SpecField::security_groups);
  if (!spec.key_pair.empty()) fields.push_back(SpecField::key_pair);
  if (!spec.placement_group.empty()) fields.push_back(SpecField::placement_group);
  if (!spec.user_data.empty()) fields.push_back(SpecField::user_data);
  if (spec.boot_volume) fields.push_back(SpecField::boot_volume);
  if (!spec.extra_volumes.empty()) fields.push_back(SpecField::extra_volumes);
  if (!spec.metadata.empty()) fields.push_back(SpecField::metadata);
  if (!spec.options.empty()) fields.push_back(SpecField::options);
  return fields;
}

}  // namespace davit
