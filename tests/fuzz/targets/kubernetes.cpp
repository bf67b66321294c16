// An API server's replies: objects, lists, discovery and Statuses.
#include <davit/core/detail/json.hpp>
#include <davit/kube/api.hpp>
#include <davit/kube/node.hpp>
#include <davit/kube/pod.hpp>
#include <davit/kube/secret.hpp>

#include "reply_script.hpp"
#include "targets.hpp"

namespace davit::fuzz {
namespace {

template <kube::Object T>
bool try_decoding(json::View view) {
  const auto object = T::from_json(view);
  if (!object) return false;
  const auto written = object->to_json();
  const auto document = json::Document::parse(json::write(written));
  require(document.has_value(), "what is written is JSON");
  const auto again = T::from_json(document->root());
  require(again && again->to_json() == written, "an object reads back");

  auto patched = view.to_value();
  davit::detail::apply_merge_patch(patched,
                                   json::merge_patch_between(patched.as_object(), written));
  require(patched == written, "a merge patch leads to its goal");
  return true;
}

bool get_kube_object(Conversation& talk, kube::Client& client) {
  const auto document =
      talk.run(client.get({.resource = kube::Node::resource, .key = {.name = "a"}}));
  if (!document) {
    if (document.error().code != Code::not_found) return false;
    const auto& last = talk.server()->exchanges().back().response;
    require(last.status == 404 && last.body.contains("Status"),
            "only the API server's own 404 says that an object is missing");
    return false;
  }
  require(talk.server()->exchanges().back().response.status < 300, "a refusal is no object");
  const bool is_node = try_decoding<kube::Node>(document->root());
  const bool is_pod = try_decoding<kube::Pod>(document->root());
  return try_decoding<kube::SecretObject>(document->root()) && is_node && is_pod;
}

bool list_kube_objects(Conversation& talk, kube::Client& client) {
  std::size_t visited = 0;
  const auto version = talk.run(client.list(kube::Node::resource, {}, [&](json::View /*item*/) {
    ++visited;
    return ok();
  }));
  if (!version) return false;
  require(!version->empty(), "a list has a version");
  std::size_t sent = 0;
  for (const auto& [request, response] : talk.server()->exchanges()) {
    if (response.status == 429) continue;
    const auto page = json::Document::parse(response.body);
    require(response.status < 300 && page, "a list with a broken page is an error");
    sent += page->root()["items"].items().size();
  }
  require(visited == sent, "a list loses no item");
  return true;
}

}  // namespace

bool fuzz_kubernetes(std::string_view input) {
  Conversation talk(input);
  kube::Client client(talk.context(), talk.server(), "https://api.test");
  const auto operation = talk.server()->operation();
  if (operation == "list") return list_kube_objects(talk, client);
  if (operation == "discover") return talk.run(client.serves(kube::Node::resource)).has_value();
  if (operation == "watch") {
    const auto ignore = [](kube::WatchEventType /*type*/, json::View /*object*/) { return ok(); };
    return talk.run(client.watch(kube::Node::resource, {}, "1", {.on_event = ignore})).has_value();
  }
  return get_kube_object(talk, client);
}

}  // namespace davit::fuzz
