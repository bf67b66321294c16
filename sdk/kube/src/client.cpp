#include <algorithm>

#include <davit/core/concurrency.hpp>
#include <davit/kit/paging.hpp>
#include <davit/kube/client.hpp>

#include "channel.hpp"
#include "json_fields.hpp"
#include "status.hpp"

namespace davit::kube {
namespace {

using detail::Call;
using detail::Channel;
using detail::Verb;

/// The API server takes no larger request.
constexpr std::size_t largest_object = std::size_t{3} << 20U;

void log_warnings(Logger& log, const Target& target, const http::Headers& headers) {
  // An admission webhook may quote the Secret.
  if (target.resource.plural == "secrets") return;
  for (const auto& warning : detail::warnings_in(headers)) {
    log.warning(
        "the Kubernetes API warns",
        {{"resource", target.resource.plural}, {"name", target.key.name}, {"warning", warning}});
  }
}

Task<json::Document> perform(std::shared_ptr<Channel> channel, Call call) {
  DAVIT_CO_TRY(const auto reply, co_await channel->send(call));
  log_warnings(*channel->context.log, call.target, reply.headers);
  co_return channel->decode(call, reply);
}

Task<json::Document> refuse_call(Call call, std::string why) {
  co_return call.failed({.code = Code::invalid_argument, .message = std::move(why)});
}

bool has_resource_version(const json::Object& object) {
  const auto* metadata = object.if_contains("metadata");
  if (metadata == nullptr || !metadata->is_object()) return false;
  const auto* version = metadata->get_object().if_contains("resourceVersion");
  return version != nullptr && version->is_string() && !version->get_string().empty();
}

Call write_call(Verb verb, Target target, json::Object body, const ClientOptions& options) {
  Call call{.verb = verb, .target = std::move(target), .body = json::write(std::move(body))};
  call.query.emplace_back("fieldManager", "davit");
  if (options.dry_run) call.query.emplace_back("dryRun", "All");
  return call;
}

json::Object delete_body(const DeleteOptions& options, bool dry_run) {
  json::Object preconditions;
  detail::put(preconditions, "uid", options.uid);
  detail::put(preconditions, "resourceVersion", options.resource_version);

  json::Object body{{"apiVersion", "v1"}, {"kind", "DeleteOptions"}};
  if (!preconditions.empty()) body["preconditions"] = std::move(preconditions);
  if (options.grace_period_seconds) body["gracePeriodSeconds"] = *options.grace_period_seconds;
  // The server ignores the query of a delete that has a body.
  if (dry_run) body["dryRun"].emplace_array().emplace_back("All");
  return body;
}

/// Some other JSON from a proxy must not pass for an empty list.
bool is_list_page(json::View page) {
  const auto items = page["items"];
  return !page["metadata"]["resourceVersion"].text().empty() &&
         (items.is_array() || (!items.exists() && page["kind"].text().ends_with("List")));
}

std::unexpected<Error> no_list(const Call& call) {
  return call.failed({.code = Code::bad_reply, .message = "the reply is no list"});
}

/// Reads the pages of one list. It names no resource version, so that no lagging server can answer
/// with an older state.
struct ListReader {
  Channel& channel;
  Call list;
  std::function<Result<void>(json::View)> on_item;
  int full_page_size;
  int page_size = full_page_size;
  std::string version;

  Task<kit::Page> read_page(std::string token) {
    auto call = list;
    if (page_size > 0) call.query.emplace_back("limit", std::to_string(page_size));
    if (!token.empty()) call.query.emplace_back("continue", token);
    const auto reply = co_await channel.send(call);
    const auto document = reply ? channel.decode(call, *reply) : fail(reply.error());
    // A few huge objects may pass the limits on a reply together, though each alone is within them.
    if (!document && document.error().code == Code::bad_reply && page_size > 1 &&
        (!reply || reply->body.size() > largest_object)) {
      page_size = 1;
      co_return co_await read_page(std::move(token));
    }
    if (!document) co_return fail(document.error());
    log_warnings(*channel.context.log, call.target, reply->headers);

    const auto page = document->root();
    if (!is_list_page(page)) co_return no_list(call);
    if (reply->body.size() < largest_object && page_size < full_page_size) {
      page_size += std::min(page_size, full_page_size - page_size);
    }
    for (const auto& item : page["items"].items()) DAVIT_CO_CHECK(on_item(item));
    version = page["metadata"]["resourceVersion"].text();
    co_return kit::Page{.bytes = reply->body.size(), .next = page["metadata"]["continue"].text()};
  }
};

Task<std::string> list_pages(std::shared_ptr<Channel> channel, Resource resource,
                             ListOptions options, std::function<Result<void>(json::View)> on_item) {
  ListReader reader{.channel = *channel,
                    .list = detail::collection_call(Verb::list, resource, options),
                    .on_item = std::move(on_item),
                    .full_page_size = options.page_size};
  const auto read_page = std::bind_front(&ListReader::read_page, &reader);
  DAVIT_CO_CHECK(co_await kit::for_each_page(reader.list.operation(), read_page));
  co_return reader.version;
}

/// The usual role of a cloud's manager may list Services, but not get one.
Task<json::Document> get_service(std::shared_ptr<Channel> channel, Call call) {
  auto got = co_await perform(channel, call);
  if (got || got.error().code != Code::permission_denied) co_return got;
  const auto& key = call.target.key;
  const ListOptions by_name{.ns = key.ns, .field_selector = "metadata.name=" + key.name};
  std::string found;
  const auto keep = [&](json::View item) {
    if (item["metadata"]["name"].text() == key.name) found = json::write(item.to_value());
    return ok();
  };
  const auto listed = co_await list_pages(channel, call.target.resource, by_name, keep);
  if (!listed) co_return fail(is_transient(listed.error().code) ? listed.error() : got.error());
  if (found.empty()) co_return call.failed({.code = Code::not_found, .message = "not found"});
  co_return json::Document::parse(found);
}

/// The resources of a version or, if that is empty, the versions of a group. Has none if the server
/// lacks the group or the version.
Task<json::Document> discover(std::shared_ptr<Channel> channel, Resource resource) {
  Call call{.verb = Verb::discover, .target = {.resource = resource}};
  DAVIT_CO_TRY(const auto reply, co_await channel->send(call));
  if (detail::is_unserved_path(reply)) co_return json::Document();
  DAVIT_CO_TRY(auto document, channel->decode(call, reply));
  if (document.root()["kind"].as_string() !=
      (resource.version.empty() ? "APIGroup" : "APIResourceList")) {
    co_return call.failed({.code = Code::bad_reply, .message = "the reply lists no resources"});
  }
  co_return document;
}

Task<bool> is_served(std::shared_ptr<Channel> channel, Resource resource) {
  DAVIT_CO_TRY(const auto document, co_await discover(std::move(channel), resource));
  co_return std::ranges::any_of(document.root()["resources"].items(), [&](json::View served) {
    return served["name"].as_string() == resource.plural;
  });
}

Task<std::optional<Resource>> find_unserved(std::shared_ptr<Channel> channel,
                                            std::vector<Resource> resources) {
  for (const auto& resource : resources) {
    DAVIT_CO_TRY(const bool served, co_await is_served(channel, resource));
    if (!served) co_return resource;
  }
  co_return std::nullopt;
}

Task<std::string> find_plural(std::shared_ptr<Channel> channel, Resource resource) {
  DAVIT_CO_TRY(const auto document, co_await discover(std::move(channel), resource));
  for (const auto& served : document.root()["resources"].items()) {
    auto name = served["name"].text();
    if (served["kind"].as_string() == resource.kind && !name.contains('/')) co_return name;
  }
  co_return std::string();
}

/// An owner reference keeps the version that it was written with, which may since have gone.
Task<std::string> find_plural_in_group(std::shared_ptr<Channel> channel, Resource resource) {
  DAVIT_CO_TRY(auto plural, co_await find_plural(channel, resource));
  if (!plural.empty() || resource.group.empty()) co_return plural;
  DAVIT_CO_TRY(const auto group, co_await discover(channel, {.group = resource.group}));
  for (const auto& served : group.root()["versions"].items()) {
    resource.version = served["version"].as_string().value_or("");
    DAVIT_CO_TRY(plural, co_await find_plural(channel, resource));
    if (!plural.empty()) break;
  }
  co_return plural;
}

}  // namespace

Task<std::string> detail::latest_version(std::shared_ptr<Channel> channel, Call list) {
  list.query.emplace_back("limit", "1");
  DAVIT_CO_TRY(const auto document, co_await perform(channel, list));
  if (!is_list_page(document.root())) co_return no_list(list);
  co_return document.root()["metadata"]["resourceVersion"].text();
}

Client::Client(Context context, std::shared_ptr<http::Transport> transport, std::string server_url,
               ClientOptions options) {
  options.dry_run = options.dry_run || context.dry_run;
  channel_ = std::make_shared<Channel>(std::move(context), std::move(transport),
                                       std::move(server_url), options);
}

const Context& Client::context() const { return channel_->context; }
const std::string& Client::server_url() const { return channel_->server_url; }
const ClientOptions& Client::options() const { return channel_->options; }
std::size_t Client::requests_in_progress() const { return channel_->in_progress.in_use(); }

Client Client::with_options(ClientOptions options) const {
  Client other(context(), channel_->transport, server_url(), options);
  other.channel_->authorize = channel_->authorize;
  return other;
}

Task<json::Document> Client::get(Target target) const {
  const bool is_service = target.resource.group.empty() && target.resource.plural == "services" &&
                          target.subresource.empty();
  const auto read = is_service ? get_service : perform;
  return read(channel_, {.verb = Verb::get, .target = std::move(target)});
}

Task<json::Document> Client::create(Target target, json::Object body) const {
  if (target.subresource.empty()) {
    // The server's answer would be a 500, which callers would take for a passing fault.
    if (has_resource_version(body)) {
      return refuse_call({.verb = Verb::create, .target = std::move(target)},
                         "a new object cannot have a metadata.resourceVersion");
    }
    body["apiVersion"] = target.resource.api_version();
    body["kind"] = target.resource.kind;
  }
  return perform(channel_, write_call(Verb::create, std::move(target), std::move(body), options()));
}

Task<json::Document> Client::merge_patch(Target target, json::Object patch) const {
  return perform(channel_, write_call(Verb::patch, std::move(target), std::move(patch), options()));
}

Task<json::Document> Client::replace(Target target, json::Object body) const {
  // For most built-in kinds the server would overwrite whatever is there.
  if (!has_resource_version(body)) {
    return refuse_call({.verb = Verb::update, .target = std::move(target)},
                       "the object needs the metadata.resourceVersion that was read");
  }
  return perform(channel_, write_call(Verb::update, std::move(target), std::move(body), options()));
}

Task<void> Client::remove(Target target, DeleteOptions options) const {
  auto body = json::write(delete_body(options, channel_->options.dry_run));
  return without_value(perform(
      channel_, {.verb = Verb::remove, .target = std::move(target), .body = std::move(body)}));
}

Task<std::string> Client::list(Resource resource, ListOptions options,
                               std::function<Result<void>(json::View)> on_item) const {
  return list_pages(channel_, resource, std::move(options), std::move(on_item));
}

Task<bool> Client::serves(Resource resource) const { return is_served(channel_, resource); }

Task<std::optional<Resource>> Client::first_unserved(std::vector<Resource> resources) const {
  return find_unserved(channel_, std::move(resources));
}

Task<std::string> Client::plural_of(Resource resource) const {
  return find_plural_in_group(channel_, resource);
}

}  // namespace davit::kube
