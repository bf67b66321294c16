#include "exchange.hpp"

#include <algorithm>
#include <cstdlib>
#include <limits>
#include <set>

#include <davit/core/text.hpp>

namespace davit::testing::fake_openstack {
namespace {

using Values = std::set<std::string, std::less<>>;

std::string_view fault_name(int status) {
  switch (status) {
    case 400:
      return "badRequest";
    case 403:
      return "forbidden";
    case 404:
      return "itemNotFound";
    case 409:
      return "conflictingRequest";
    case 413:
      return "overLimit";
    default:
      return "computeFault";
  }
}

/// Glance's errors, and any service's for a path that it lacks.
Response plain_not_found(std::string_view message) {
  return reply_with_text(
      404, json::write(json::Object{{"message", fmt::format("{}<br /><br />", message)},
                                    {"code", "404 Not Found"},
                                    {"title", "Not Found"}}));
}

bool is_denied(const Store& store, const Kind& kind) {
  return kind.changeable && store.options.false_not_found.contains(kind.service);
}

bool may_see(const Exchange& exchange, const Kind& kind, const Item& item) {
  if (item.project == exchange.project || exchange.store.options.admin) return true;
  if (kind.service != Service::network) return !kind.changeable;
  return is_true_at(item.body(), "shared") || is_true_at(item.body(), "router:external");
}

bool member_is_among(std::string_view key, const json::Value& member, const Values& values) {
  if (member.is_array()) {
    return std::ranges::any_of(member.get_array(), [&](const json::Value& one) {
      return member_is_among(key, one, values);
    });
  }
  // As in "fixed_ips=ip_address=10.0.0.1".
  if (member.is_object()) {
    return std::ranges::any_of(member.get_object(), [&](const auto& part) {
      return values.contains(
          fmt::format("{}={}", std::string_view(part.key()), text_of(part.value())));
    });
  }
  if (member.is_string() && key != "name" && key != "description") {
    return values.contains(text_of(member));
  }
  // The database ignores letter case.
  const auto text = member.is_string() ? std::string(text_of(member)) : json::write(member);
  return std::ranges::any_of(
      values, [&](const std::string& value) { return text::equal_ignoring_case(value, text); });
}

/// The database ignores letter case.
bool passes_tag_filter(const Item& item, std::string_view name, const Values& tags) {
  const auto has = [&](std::string_view tag) {
    return std::ranges::any_of(array_at(item.body(), "tags"), [&](const json::Value& own) {
      return text::equal_ignoring_case(text_of(own), tag);
    });
  };
  const bool found =
      name.ends_with("-any") ? std::ranges::any_of(tags, has) : std::ranges::all_of(tags, has);
  return found != name.starts_with("not-");
}

std::size_t page_length(const Exchange& exchange, const Kind& kind) {
  const std::size_t asked = std::strtoul(exchange.url.parameter("limit").c_str(), nullptr, 10);
  const bool capped = kind.changeable && kind.service != Service::network;
  const auto most =
      capped ? exchange.store.options.page_size : std::numeric_limits<std::size_t>::max();
  return asked == 0 ? most : std::min(asked, most);
}

/// The member of a list's body that leads to the page after `marker`.
std::string link_to_next(const Exchange& exchange, const Kind& kind, const std::string& marker) {
  auto query = exchange.url.query;
  // Octavia forgets the filters.
  std::erase_if(query, [&](const auto& parameter) {
    return parameter.first == "marker" ||
           (kind.service == Service::load_balancer && parameter.first != "limit");
  });
  query.emplace_back("marker", marker);
  if (kind.service == Service::image) {
    return fmt::format(R"("next":"/v2/images?{}")", http::encode_query(query));
  }
  const auto link =
      fmt::format("{}?{}", http::printable_url(exchange.request.url), http::encode_query(query));
  return fmt::format(R"("{}_links":[{{"rel":"next","href":{}}}])", kind.plural,
                     json::write(json::Value(link)));
}

/// Only the members that the parameter "fields" names, if it is given.
std::string write_fields(const http::Query& query, const Item& item) {
  json::Object chosen;
  for (const auto& [name, field] : query) {
    const auto* member = name == "fields" ? item.body().if_contains(field) : nullptr;
    if (member != nullptr) chosen[field] = *member;
  }
  return json::write(chosen.empty() ? item.body() : chosen);
}

}  // namespace

Response reply_with_text(int status, std::string json_text) {
  Response response{.status = status, .body = std::move(json_text)};
  response.headers.set("Content-Type", "application/json");
  return response;
}

Response reply_with(int status, std::string_view key, json::Value value) {
  json::Object body;
  body[key] = std::move(value);
  return reply_with_text(status, json::write(std::move(body)));
}

Response refuse(int status, std::string_view message) {
  return reply_with(status, fault_name(status),
                    json::Object{{"code", status}, {"message", message}});
}

Response refuse_as_neutron(int status, std::string_view type, std::string_view message) {
  return reply_with(status, "NeutronError",
                    json::Object{{"type", type}, {"message", message}, {"detail", ""}});
}

Response refuse_as_octavia(int status, std::string_view message) {
  return reply_with_text(status,
                         json::write(json::Object{{"faultcode", status < 500 ? "Client" : "Server"},
                                                  {"faultstring", message},
                                                  {"debuginfo", nullptr}}));
}

Response no_such_path() { return plain_not_found("The resource could not be found."); }

Response not_found(const Kind& kind, std::string_view id) {
  if (kind.service == Service::image) {
    return plain_not_found(fmt::format("No image found with ID {}", id));
  }
  if (kind.service == Service::load_balancer) {
    return refuse_as_octavia(404, fmt::format("{} {} not found.", kind.noun, id));
  }
  if (kind.service == Service::key_manager) return no_such_path();
  const auto message = fmt::format("{} {} could not be found.", kind.noun, id);
  if (kind.service != Service::network) return refuse(404, message);
  return refuse_as_neutron(404, fmt::format("{}NotFound", kind.noun), message);
}

bool Exchange::names_collection() const {
  return path.size() == 1 || (path.size() == 2 && path[1] == "detail" && is("GET") &&
                              (service == Service::compute || service == Service::volume));
}

Item* Exchange::usable(std::string_view collection, std::string_view id) const {
  auto* item = store.find(collection, id);
  return item != nullptr && may_see(*this, *kind_named(collection), *item) ? item : nullptr;
}

Item* Exchange::shown(const Kind& kind, std::string_view id) const {
  auto* item = usable(kind.name, id);
  if (item == nullptr || is_denied(store, kind) || store.now() < item->found_from) return nullptr;
  return item;
}

bool Exchange::lists(const Kind& kind, const Item& item) const {
  const bool only_own = kind.service == Service::compute || kind.service == Service::volume;
  if (kind.changeable && only_own && item.project != project) return false;
  return may_see(*this, kind, item) && !is_denied(store, kind) &&
         (item.listed_from == TimePoint::min() || store.now() >= item.listed_from);
}

std::optional<std::size_t> Exchange::exceeded_quota(std::string_view collection,
                                                    std::size_t more) const {
  const auto quota = store.options.quotas.find(collection);
  if (quota == store.options.quotas.end()) return std::nullopt;
  if (store.count(collection, project) + more <= quota->second) return std::nullopt;
  return quota->second;
}

Filter filter_by_members(const http::Query& query) {
  std::map<std::string, Values> wanted;
  for (const auto& [name, value] : query) {
    if (has_word(tag_filters, name)) {
      for (const auto tag : text::split(value, ',')) wanted[name].emplace(tag);
    } else if (!has_word("fields metadata is_public", name)) {
      wanted[name].insert(value);
    }
  }
  return [wanted = std::move(wanted)](const Item& item) {
    return std::ranges::all_of(wanted, [&](const auto& filter) {
      if (filter.first.contains("tags"))
        return passes_tag_filter(item, filter.first, filter.second);
      const auto* member = item.body().if_contains(filter.first);
      return member == nullptr || member_is_among(filter.first, *member, filter.second);
    });
  };
}

Response list_page(const Exchange& exchange, const Kind& kind, const Filter& passes,
                   const Renderer& render, std::size_t* count) {
  auto& items = exchange.store.all(kind.name);
  const auto marker = exchange.url.parameter("marker");
  // Octavia keeps what it has deleted, so any marker may be good.
  if (!marker.empty() && !items.contains(marker) && kind.service != Service::load_balancer) {
    if (kind.service == Service::network) return not_found(kind, marker);
    return refuse(kind.service == Service::volume ? 404 : 400,
                  fmt::format("marker [{}] not found", marker));
  }
  const auto length = page_length(exchange, kind);
  auto body = fmt::format(R"({{"{}":[)", kind.plural);
  std::string link;
  std::size_t listed = 0;
  for (auto at = items.upper_bound(marker); at != items.end() && link.empty(); ++at) {
    if (!exchange.lists(kind, at->second) || !passes(at->second)) continue;
    body.append(listed == 0 ? "" : ",").append(render(at->second));
    // A full page links to the next, even if that is empty.
    if (++listed == length) link = "," + link_to_next(exchange, kind, at->first);
  }
  if (link.empty() && kind.service == Service::load_balancer) {
    link = fmt::format(R"(,"{}_links":[])", kind.plural);
  }
  if (count != nullptr) *count = listed;
  return reply_with_text(200, std::move(body.append("]").append(link).append("}")));
}

Response read_collection(const Exchange& exchange, const Kind& kind, const Filter& passes) {
  if (!exchange.is("GET") || exchange.path.size() > 2) return no_such_path();
  const auto render = [&](const Item& item) { return write_fields(exchange.url.query, item); };
  if (exchange.names_collection()) return list_page(exchange, kind, passes, render);
  const auto* item = exchange.subject(kind);
  if (item == nullptr) return not_found(kind, exchange.path[1]);
  if (kind.singular.empty()) return reply_with_text(200, render(*item));
  return reply_with_text(200, fmt::format(R"({{"{}":{}}})", kind.singular, render(*item)));
}

Response read_collection(const Exchange& exchange, const Kind& kind) {
  return read_collection(exchange, kind, filter_by_members(exchange.url.query));
}

}  // namespace davit::testing::fake_openstack
