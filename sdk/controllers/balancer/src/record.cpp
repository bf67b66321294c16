#include "record.hpp"

#include <algorithm>

#include <davit/balancer/names.hpp>
#include <davit/core/text.hpp>
#include <davit/kube/resources.hpp>
#include <davit/kube/service.hpp>
#include <davit/runtime/owner_id.hpp>

namespace davit::balancer {
namespace {

constexpr std::string_view digest_member = R"(,"digest":)";
constexpr const char* abandoned_label = "davit.dev/abandoned";
constexpr const char* abandoned_namespace = "kube-system";

/// `members` is a JSON object without its closing brace.
std::string with_digest(std::string_view members) {
  return fmt::format(R"({}{}"{}"}})", members, digest_member, runtime::digest_of(members));
}

}  // namespace

bool ServiceRecord::holds_anything() const {
  return recovered || std::ranges::any_of(parts, [](const owned::Entry& entry) {
           return entry.state != owned::Entry::State::removed;
         });
}

bool ServiceRecord::is_of(const kube::ObjectMeta& service) const {
  return runtime::is_id_of(kube::Service::resource, service.key(), mark.owner);
}

void ServiceRecord::forget_edited(const kube::ObjectMeta& service) {
  std::erase_if(annotations, [&](const auto& ours) {
    return kube::value_of(service.annotations, ours.first) != ours.second;
  });
}

std::string ServiceRecord::to_text() const {
  auto members = json::write(to_json());
  members.pop_back();
  return with_digest(members);
}

std::optional<ServiceRecord> read_record(const kube::ObjectMeta& service) {
  const auto text = text::trim(kube::value_of(service.annotations, record_annotation));
  if (text.empty() || text != with_digest(text.substr(0, text.rfind(digest_member)))) {
    return std::nullopt;
  }
  const auto document = json::Document::parse(text);
  if (!document) return std::nullopt;
  auto record = ServiceRecord::from_json(document->root());
  if (!record) return std::nullopt;
  return *std::move(record);
}

std::optional<ServiceRecord> own_record(const kube::ObjectMeta& service) {
  auto record = read_record(service);
  if (record && !record->is_of(service)) record.reset();
  return record;
}

Task<void> note_abandoned(kube::Client client, std::string owner_id) {
  const kube::ObjectMeta lease{.name = "davit-abandoned-" + owner_id,
                               .ns = abandoned_namespace,
                               .labels = {{abandoned_label, owner_id}}};
  json::Object body;
  body["metadata"] = lease.to_json();
  const auto made =
      co_await client.create({.resource = kube::lease_resource, .key = lease.key()}, body);
  if (made || made.error().code == Code::already_exists) co_return ok();
  co_return fail(made.error());
}

Task<std::vector<std::string>> list_abandoned(kube::Client client) {
  std::vector<std::string> owner_ids;
  const auto collect = [&](json::View lease) {
    owner_ids.push_back(lease["metadata"]["labels"][abandoned_label].text());
    return ok();
  };
  DAVIT_CO_CHECK(co_await client.list(
      kube::lease_resource, {.ns = abandoned_namespace, .label_selector = abandoned_label},
      collect));
  co_return owner_ids;
}

}  // namespace davit::balancer
