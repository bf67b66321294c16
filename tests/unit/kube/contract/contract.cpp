#include "contract.hpp"

#include <array>

#include <davit/kube/resources.hpp>

namespace davit::kube {

Contract::Contract() : ns("test-" + loop.context().random->uuid().substr(0, 8)) {
  EXPECT_THAT(create(kube::namespace_resource, ns), IsOk());
}

Target Contract::target(const Resource& resource, const std::string& path) const {
  const auto slash = path.find('/');
  return {.resource = resource,
          .key = {.name = path.substr(0, slash), .ns = resource.namespaced ? ns : ""},
          .subresource = slash == std::string::npos ? "" : path.substr(slash + 1)};
}

Contract::Reply Contract::create(const Resource& resource, const std::string& name,
                                 std::string_view body) {
  const auto where = target(resource, name);
  auto object = parse_object(body);
  object.emplace("metadata", json::Object()).first->value().as_object()["name"] = where.key.name;
  return as_object(client.create(where, std::move(object)));
}

Contract::Reply Contract::get(const Resource& resource, const std::string& name) {
  return as_object(client.get(target(resource, name)));
}

Contract::Reply Contract::patch(const Resource& resource, const std::string& path,
                                std::string_view body) {
  return as_object(client.merge_patch(target(resource, path), parse_object(body)));
}

Result<void> Contract::remove(const Resource& resource, const std::string& name,
                              DeleteOptions options) {
  return loop.run(client.remove(target(resource, name), std::move(options)));
}

Result<Lines> Contract::names(const Resource& resource, ListOptions options) {
  if (resource.namespaced) options.ns = ns;
  Lines found;
  DAVIT_CHECK(loop.run(client.list(resource, std::move(options), [&](json::View item) {
    found.push_back(item["metadata"]["name"].text());
    return ok();
  })));
  return found;
}

std::string Contract::current_version(const Resource& resource) {
  return loop.run(client.list(resource, {.ns = ns}, [](json::View) { return ok(); })).value();
}

Contract::Watcher& Contract::watch(const Resource& resource, std::string version,
                                   ListOptions options) {
  static constexpr std::array type_names{"ADDED ", "MODIFIED ", "DELETED "};
  auto& watcher = watchers_.emplace_back();
  const auto note = [&watcher](WatchEventType type, json::View object) {
    if (type == WatchEventType::bookmark) return ok();
    watcher.events.push_back(type_names.at(static_cast<std::size_t>(type)) +
                             object["metadata"]["name"].text());
    watcher.last = object.to_value().as_object();
    return ok();
  };
  options.ns = ns;
  watcher.task = loop.start(
      client.watch(resource, std::move(options), std::move(version), {.on_event = note}));
  return watcher;
}

Lines Contract::events(const Watcher& watcher, std::size_t count) {
  const auto enough = [&] { return watcher.events.size() >= count || watcher.task.result(); };
  EXPECT_TRUE(loop.run_until(enough, 30s));
  EXPECT_THAT(watcher.task.result().value_or(ok()), IsOk());
  return watcher.events;
}

Result<void> Contract::end_of(const Watcher& watcher) {
  std::ignore = loop.run_until([&] { return watcher.task.result().has_value(); }, 30s);
  return watcher.task.result().value_or(fail(Code::internal, "the watch goes on"));
}

std::string Contract::at(const Reply& reply, std::string_view pointer) {
  if (!reply) return "error: " + reply.error().message;
  const json::Value root(*reply);
  boost::system::error_code missing;
  const auto* value = root.find_pointer(pointer, missing);
  if (value == nullptr) return "";
  return value->is_string() ? std::string(value->get_string()) : json::write(*value);
}

Contract::Reply Contract::as_object(Task<json::Document> request) {
  DAVIT_TRY(const auto document, loop.run(std::move(request)));
  return document.root().to_value().as_object();
}

}  // namespace davit::kube
