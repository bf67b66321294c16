#include <algorithm>
#include <stdexcept>

#include <davit/testing/api_server.hpp>

#include "fields.hpp"
#include "garbage_collector.hpp"
#include "traffic.hpp"
#include "writer.hpp"

namespace davit::testing {
namespace {

/// Ends a write of the test's own.
std::string accepted(api::Storage& storage, api::Outcome<std::string> outcome) {
  if (!outcome) throw std::runtime_error("the API server refused: " + outcome.error().message);
  api::collect_garbage(storage);
  return *std::move(outcome);
}

constexpr std::string_view system_namespace = "kube-system";

json::Object named(std::string_view name) {
  json::Object object;
  object["metadata"].emplace_object()["name"] = name;
  return object;
}

}  // namespace

struct ApiServer::Impl {
  explicit Impl(Context context) : storage(std::make_shared<api::Storage>(std::move(context))) {}

  [[nodiscard]] api::Writer writer(const kube::Resource& resource) const {
    return {*storage, storage->table(resource)};
  }

  std::shared_ptr<api::Storage> storage;
  std::shared_ptr<api::Traffic> traffic = std::make_shared<api::Traffic>();
};

struct ApiServer::Snapshot {
  api::Storage::Contents contents;
};

ApiServer::ApiServer(Context context) : impl_(std::make_shared<Impl>(std::move(context))) {
  add_json(api::namespaces, named(system_namespace));
}

void ApiServer::install(kube::Resource resource) {
  impl_->storage->install({.resource = resource, .custom = true});
  if (!resource.group.contains('.')) return;
  const auto name = resource.crd_name();
  if (!find_json(api::definitions, {.name = name})) add_json(api::definitions, named(name));
}

kube::Client ApiServer::client(std::string user, kube::ClientOptions options) const {
  return {impl_->storage->context(), transport(std::move(user)), "https://api-server.invalid",
          options};
}

std::shared_ptr<http::Transport> ApiServer::transport(std::string user) const {
  return api::make_server_transport(impl_->storage, impl_->traffic, std::move(user));
}

void ApiServer::remove(const kube::Resource& resource, const kube::ObjectKey& key) {
  if (resource == api::definitions) {
    const json::Array cleanup{"customresourcecleanup.apiextensions.k8s.io"};
    json::Object patch;
    patch["metadata"].emplace_object()["finalizers"] = cleanup;
    patch_json(resource, key, patch);
  }
  accepted(*impl_->storage, impl_->writer(resource).remove(key, {.grace_period_seconds = 0}));
  if (resource != api::definitions) return;
  for (const auto& table : impl_->storage->tables()) {
    if (table.resource().crd_name() != key.name) continue;
    std::vector<kube::ObjectKey> keys;
    for (const auto& [position, stored] : table.objects()) keys.push_back(stored->key);
    for (const auto& object : keys) {
      // One may have gone with its owner.
      if (table.find(object)) remove(table.resource(), object);
    }
  }
}

json::Object ApiServer::add_json(const kube::Resource& resource, json::Object object) {
  const auto ns = api::text_at(object, "metadata.namespace");
  // A test may bring its own of what the server makes by itself.
  const kube::ObjectKey key{.name = api::text_at(object, "metadata.name")};
  const bool is_default =
      resource == api::definitions || (resource == api::namespaces && key.name == system_namespace);
  if (is_default && find_json(resource, key))
    impl_->storage->erase(impl_->storage->table(resource), key);
  const auto text = accepted(*impl_->storage, impl_->writer(resource).create(
                                                  ns, std::move(object), api::Reach::everything));
  return api::parse_object(text).value_or(json::Object());
}

std::optional<json::Object> ApiServer::find_json(const kube::Resource& resource,
                                                 const kube::ObjectKey& key) const {
  const auto stored = impl_->storage->table(resource).find(key);
  if (!stored) return std::nullopt;
  return stored->object();
}

std::vector<json::Object> ApiServer::list_json(const kube::Resource& resource) const {
  std::vector<json::Object> objects;
  auto& storage = *impl_->storage;
  storage.table(resource).scan(storage.version(), "", [&](const api::Stored& stored) {
    objects.push_back(stored.object());
    return true;
  });
  return objects;
}

void ApiServer::patch_json(const kube::Resource& resource, const kube::ObjectKey& key,
                           const json::Object& patch) {
  accepted(*impl_->storage, impl_->writer(resource).patch(key, patch, api::Reach::everything));
}

void ApiServer::inject(ApiFault fault) {
  auto& faults = impl_->traffic->faults;
  std::erase_if(faults, [](const auto& held) { return held->times == 0; });
  faults.push_back(std::make_shared<ApiFault>(std::move(fault)));
}

void ApiServer::collect_garbage(bool collect) { impl_->storage->set_collects_garbage(collect); }
void ApiServer::clear_faults() { impl_->traffic->faults.clear(); }
void ApiServer::set_latency(Duration latency) { impl_->traffic->latency = latency; }
void ApiServer::set_watch_delay(Duration delay) { impl_->storage->set_watch_delay(delay); }
void ApiServer::close_watches() { impl_->storage->close_watches(); }
void ApiServer::compact() { impl_->storage->compact(); }

std::shared_ptr<const ApiServer::Snapshot> ApiServer::snapshot() const {
  return std::make_shared<Snapshot>(Snapshot{impl_->storage->contents()});
}

void ApiServer::restore(const std::shared_ptr<const Snapshot>& snapshot) {
  impl_->storage->restore(snapshot->contents);
}

const std::vector<ApiCall>& ApiServer::calls() const { return impl_->traffic->calls; }

int ApiServer::count(const ApiMatch& match) const {
  return static_cast<int>(std::ranges::count_if(
      calls(), [&](const ApiCall& call) { return api::matches(match, call); }));
}

void ApiServer::clear_calls() {
  auto& traffic = *impl_->traffic;
  traffic.calls_cleared += traffic.calls.size();
  traffic.calls.clear();
}

}  // namespace davit::testing
