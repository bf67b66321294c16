#pragma once

#include <functional>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include <davit/http/url.hpp>

#include "store.hpp"

namespace davit::testing::fake_openstack {

using http::Response;
/// Empty if a request passes a check.
using Refusal = std::optional<Response>;

Response reply_with_text(int status, std::string json_text);
Response reply_with(int status, std::string_view key, json::Value value);
/// In the form of Nova and Cinder.
Response refuse(int status, std::string_view message);
Response refuse_as_neutron(int status, std::string_view type, std::string_view message);
Response refuse_as_octavia(int status, std::string_view message);
Response no_such_path();
Response not_found(const Kind& kind, std::string_view id);

/// One authenticated request.
struct Exchange {
  Store& store;
  const http::Request& request;
  const http::Url& url;
  Service service;
  std::string project;
  /// What follows the service's version: the collection, an id, and so on.
  std::vector<std::string> path;
  json::View body;
  int microversion = 1;

  [[nodiscard]] bool is(std::string_view method) const { return request.method == method; }
  [[nodiscard]] bool names_collection() const;

  /// An item that the request refers to. Null if there is none that the project may use.
  [[nodiscard]] Item* usable(std::string_view collection, std::string_view id) const;
  /// Also null while it is hidden.
  [[nodiscard]] Item* shown(const Kind& kind, std::string_view id) const;
  /// The item in the path, if it is shown.
  [[nodiscard]] Item* subject(const Kind& kind) const { return shown(kind, path.at(1)); }
  [[nodiscard]] bool lists(const Kind& kind, const Item& item) const;
  /// The quota, if `more` items would exceed it.
  [[nodiscard]] std::optional<std::size_t> exceeded_quota(std::string_view collection,
                                                          std::size_t more = 1) const;
};

using Filter = std::function<bool(const Item&)>;
using Renderer = std::function<std::string(Item&)>;

inline constexpr std::string_view tag_filters = "tags tags-any not-tags not-tags-any";

/// Compares each parameter with the member of its name, and ignores one that an item lacks. It also
/// knows the `tag_filters`.
Filter filter_by_members(const http::Query& query);
/// Answers with one page. `count`, if given, is told its length.
Response list_page(const Exchange& exchange, const Kind& kind, const Filter& passes,
                   const Renderer& render, std::size_t* count = nullptr);
/// Answers a GET of a collection or of an item, and nothing else.
Response read_collection(const Exchange& exchange, const Kind& kind, const Filter& passes);
Response read_collection(const Exchange& exchange, const Kind& kind);

}  // namespace davit::testing::fake_openstack
