#include "rest.hpp"

#include <algorithm>

#include <davit/core/text.hpp>

#include "eviction.hpp"
#include "fields.hpp"
#include "garbage_collector.hpp"
#include "selector.hpp"
#include "watch_stream.hpp"
#include "writer.hpp"

namespace davit::testing::api {
namespace {

void parse_path(Request& request) {
  const auto& path = request.url.segments;
  std::size_t at = 0;
  const auto next = [&] { return at < path.size() ? path[at++] : std::string(); };
  const auto root = next();
  if (root != "api" && root != "apis") return;
  if (root == "apis") request.group = next();
  request.version = next();
  if (path.size() > at + 2 && path[at] == "namespaces" && path[at + 2] != "status") {
    ++at;
    request.key.ns = next();
  }
  request.plural = next();
  request.key.name = next();
  request.subresource = next();
  if (at < path.size()) request.version.clear();
}

std::string verb_of(const std::string& method, const Request& request) {
  if (method == "POST") return "create";
  if (method == "PUT") return "update";
  if (method != "GET") return text::to_lower(method);
  if (!request.key.name.empty() || request.plural.empty()) return "get";
  const auto watch = text::parse_bool(request.url.parameter("watch"));
  return watch.value_or(false) ? "watch" : "list";
}

bool is_in_group(const Table& table, const Request& request) {
  return table.resource().group == request.group && table.resource().version == request.version;
}

http::Response discovery(const Storage& storage, const Request& request) {
  json::Array resources;
  for (const auto& table : storage.tables()) {
    if (!is_in_group(table, request)) continue;
    const auto& resource = table.resource();
    resources.emplace_back(json::Object{
        {"name", resource.plural}, {"kind", resource.kind}, {"namespaced", resource.namespaced}});
  }
  json::Object list;
  list["kind"] = "APIResourceList";
  list["resources"] = std::move(resources);
  return json_response(200, json::write(std::move(list)));
}

http::Response group_discovery(const Storage& storage, const Request& request) {
  json::Array versions;
  for (const auto& table : storage.tables()) {
    if (table.resource().group != request.group) continue;
    const json::Value version = json::Object{{"version", table.resource().version}};
    if (std::ranges::count(versions, version) == 0) versions.push_back(version);
  }
  if (versions.empty()) return {.status = 404, .body = "404 page not found\n"};
  return json_response(200,
                       json::write(json::Object{{"kind", "APIGroup"}, {"versions", versions}}));
}

/// The place that a page token stands for.
struct Page {
  Version version = 0;
  std::string after;
};

Outcome<Page> page_from(const Storage& storage, const Table& table, const std::string& token) {
  if (token.empty()) return Page{.version = storage.version()};
  const auto colon = token.find(':');
  const auto version = text::parse_number<std::uint64_t>(token.substr(0, colon));
  if (!version || colon == std::string::npos) return refuse(400, "invalid continue token");
  if (!storage.can_resume(table, *version)) return refuse(410, "the continue token is too old");
  return Page{.version = *version, .after = token.substr(colon + 1)};
}

/// A client can know a version that is yet to come only from before a restore.
Outcome<void> check_version_reached(const Storage& storage, const Request& request) {
  const auto asked =
      text::parse_number<Version>(request.url.parameter("resourceVersion")).value_or(0);
  if (asked <= storage.version()) return {};
  return Refused(Refusal{
      .status = 504,
      .reason = "Timeout",
      .message = fmt::format("Timeout: Too large resource version: {}, current: {}", asked,
                             storage.version()),
      .causes = {{.reason = "ResourceVersionTooLarge", .message = "Too large resource version"}},
      .retry_after = std::chrono::seconds(1)});
}

Outcome<std::string> list_page(const Storage& storage, const Table& table, const Request& request) {
  DAVIT_CHECK(check_version_reached(storage, request));
  const auto& resource = table.resource();
  DAVIT_TRY(const auto selector, Selector::parse(resource, request.key.ns, request.url));
  DAVIT_TRY(const auto page, page_from(storage, table, request.url.parameter("continue")));
  const auto limit = text::parse_number<std::uint64_t>(request.url.parameter("limit")).value_or(0);

  json::Object metadata;
  metadata["resourceVersion"] = std::to_string(page.version);
  std::string items;
  std::uint64_t count = 0;
  const Stored* last = nullptr;
  table.scan(page.version, page.after, [&](const Stored& object) {
    if (!selector.matches(object)) return true;
    if (last != nullptr && count == limit) {
      metadata["continue"] = fmt::format("{}:{}", page.version, position_of(last->key));
      return false;
    }
    if (count++ > 0) items += ',';
    items += object.text;
    last = &object;
    return true;
  });
  return fmt::format(R"({{"kind":"{}List","apiVersion":"{}","metadata":{},"items":[{}]}})",
                     resource.kind, resource.api_version(), json::write(metadata), items);
}

Outcome<std::string> write_object(Storage& storage, Table& table, const Request& request) {
  if (!request.body) return refuse(400, "the body is no JSON object");
  const auto& body = *request.body;
  // As on the real server, a delete that has a body takes no option from its query.
  const bool dry_run = request.verb == "delete" && !body.empty()
                           ? !array_at(body, "dryRun").empty()
                           : request.url.parameter("dryRun") == "All";
  if (request.subresource == "eviction") {
    DAVIT_CHECK(evict(storage, request.key, body, dry_run));
    return R"({"kind":"Status","apiVersion":"v1","status":"Success","code":201})";
  }
  Writer writer(storage, table, dry_run);
  const auto reach = request.subresource.empty() ? Reach::main : Reach::status;
  if (request.verb == "update") return writer.replace(request.key, body, reach);
  if (request.verb == "patch") {
    if (request.content_type != "application/merge-patch+json") {
      return refuse(415, "this server takes only application/merge-patch+json");
    }
    return writer.patch(request.key, body, reach);
  }
  if (reach == Reach::main && request.verb == "create") {
    return writer.create(request.key.ns, body, reach);
  }
  if (reach == Reach::main && request.verb == "delete" && !request.key.name.empty()) {
    return writer.remove(request.key, delete_options_from(body));
  }
  return refuse(405, "this server does not allow that method here");
}

bool is_served(const Table& table, const Request& request) {
  if (!table.resource().namespaced && !request.key.ns.empty()) return false;
  return request.subresource.empty() ||
         (request.subresource == "status" && table.kind().has_status) ||
         (request.subresource == "eviction" && table.resource() == pods &&
          request.verb == "create");
}

Outcome<std::string> read_or_write(Storage& storage, Table& table, const Request& request) {
  if (request.verb == "list") return list_page(storage, table, request);
  if (request.verb != "get") return write_object(storage, table, request);
  const auto stored = table.find(request.key);
  if (!stored) return not_found(table.resource(), request.key.name);
  return stored->text;
}

Outcome<Reply> route(const std::shared_ptr<Storage>& storage, const Request& request) {
  if (!request.group.empty() && request.version.empty() && request.plural.empty()) {
    return Reply{.response = group_discovery(*storage, request)};
  }
  if (std::ranges::none_of(storage->tables(),
                           [&](const Table& table) { return is_in_group(table, request); })) {
    return Reply{.response = {.status = 404, .body = "404 page not found\n"}};
  }
  if (request.plural.empty()) return Reply{.response = discovery(*storage, request)};
  auto* table = storage->table(request.group, request.version, request.plural);
  if (table == nullptr || !is_served(*table, request)) return no_such_path();

  if (request.verb == "watch") {
    DAVIT_TRY(auto stream, open_watch(storage, *table, request.key.ns, request.url));
    return Reply{.response = json_response(200, ""), .stream = std::move(stream)};
  }
  DAVIT_TRY(auto body, read_or_write(*storage, *table, request));
  return Reply{.response = json_response(request.verb == "create" ? 201 : 200, std::move(body))};
}

}  // namespace

Result<Request> Request::parse(const http::Request& request) {
  Request parsed;
  DAVIT_TRY(parsed.url, http::Url::parse(request.url));
  parse_path(parsed);
  parsed.verb = verb_of(request.method, parsed);
  parsed.content_type = request.headers.get("Content-Type").value_or("");
  parsed.body = request.body.empty() ? json::Object() : parse_object(request.body);
  if (parsed.verb == "create" && parsed.key.name.empty() && parsed.body) {
    parsed.key.name = text_at(*parsed.body, "metadata.name");
  }
  return parsed;
}

Reply serve(const std::shared_ptr<Storage>& storage, const Request& request) {
  auto reply = route(storage, request);
  collect_garbage(*storage);
  if (!reply) return {.response = reply.error().to_response()};
  return *std::move(reply);
}

}  // namespace davit::testing::api
