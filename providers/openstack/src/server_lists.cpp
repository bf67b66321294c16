#include <limits>

#include <davit/core/concurrency.hpp>
#include <davit/core/text.hpp>

#include "servers.hpp"

namespace davit::openstack {
namespace {

constexpr std::size_t every_server = std::numeric_limits<std::size_t>::max();

/// A regular expression for what starts with `name` in any letter case. Nova hands it to Python or
/// to the database, which agree neither on case nor, since Nova escapes it once more for MySQL, on
/// "|".
std::string name_pattern(std::string_view name) {
  std::string pattern = "^";
  for (const char c : text::to_lower(name)) {
    if (text::is_lower(c)) {
      pattern += {'[', c, text::as_upper(c), ']'};
    } else if (c == '|' || static_cast<unsigned char>(c) < ' ') {
      pattern += '.';
    } else {
      if (std::string_view(R"(\^$.*+?()[]{})").contains(c)) pattern += '\\';
      pattern += c;
    }
  }
  return pattern;
}

/// Nova's list leaves out the fault of a server that found no host. Each costs a request, so it is
/// fetched only where someone waits for it: for a marked server, or the one with a given name.
Task<void> fetch_missing_faults(Client client, Servers& servers, bool by_name) {
  for (auto& server : servers) {
    if (server.state() != InstanceState::failed || !server.fault.empty()) continue;
    if (!server.owner && !by_name) continue;
    // The list is whole without it, so a failure here is no error.
    const auto reply = co_await get_server(client, server.id);
    if (const auto shown = reply.value_or(std::nullopt)) server.fault = shown->fault;
  }
  co_return ok();
}

/// The stretch of a list that follows the server `after`.
http::Query stretch(http::Query filter, const std::string& after, std::size_t length) {
  filter.emplace_back("limit", std::to_string(length));
  if (!after.empty()) filter.emplace_back("marker", after);
  return filter;
}

/// As `Client::list_part`. It adds to `servers` those of the project that `keep` accepts.
Task<std::string> read_details(Client client, http::Query query, std::size_t most,
                               const ServerPredicate& keep, Servers& servers) {
  bool malformed = false;
  const ItemVisitor visit = [&](json::View item) {
    auto server = ServerRecord::read(item);
    malformed = malformed || server.id.empty() || server.status.empty();
    if (keep(server) && !of_another_project(client, server)) servers.push_back(std::move(server));
  };
  const Call call{.path = {"servers", "detail"}, .query = std::move(query)};
  DAVIT_CO_TRY(auto next, co_await client.list_part(call, most, visit));
  if (malformed) co_return fail(Code::bad_reply, "Nova listed a server with no id or status");
  co_return next;
}

Task<void> read_brief_list(Client client, http::Query query, std::size_t most, BriefList& list) {
  const ItemVisitor keep = [&](json::View server) {
    list.entries.push_back({.id = server["id"].text(), .name = server["name"].text()});
  };
  const Call call{.path = {"servers"}, .query = std::move(query), .needs_microversion = false};
  DAVIT_CO_TRY(const auto next, co_await client.list_part(call, most, keep));
  if (std::ranges::count(list.entries, "", &BriefList::Entry::id) > 0) {
    co_return fail(Code::bad_reply, "Nova listed a server with no id");
  }
  list.complete = next.empty();
  co_return ok();
}

/// Reads `stretches` until none is left.
Task<void> read_stretches(Client client, std::vector<http::Query>& stretches, std::size_t length,
                          const ServerPredicate& keep, Servers& servers) {
  while (!stretches.empty()) {
    auto query = std::move(stretches.back());
    stretches.pop_back();
    DAVIT_CO_CHECK(co_await read_details(client, std::move(query), length, keep, servers));
  }
  co_return ok();
}

/// All that follow the server `after`. Page by page, 9,000 would take longer than a call may.
Task<void> read_rest_side_by_side(Client client, std::string after, const ServerPredicate& keep,
                                  Servers& servers) {
  constexpr std::size_t length = 500;
  constexpr std::size_t at_once = 8;
  BriefList rest;
  const http::Query from_there{{"marker", after}};
  DAVIT_CO_CHECK(co_await read_brief_list(client, from_there, every_server, rest));
  std::set<std::string> missing;
  std::vector<http::Query> stretches;
  for (std::size_t at = 0; at < rest.entries.size(); ++at) {
    if (at % length == 0) stretches.push_back(stretch({}, after, length));
    after = rest.entries[at].id;
    missing.insert(after);
  }
  const ServerPredicate keep_once = [&](const ServerRecord& server) {
    return missing.erase(server.id) > 0 && keep(server);
  };
  std::vector<Task<void>> readers;
  readers.reserve(at_once);
  while (readers.size() < at_once) {
    readers.push_back(read_stretches(client, stretches, length, keep_once, servers));
  }
  DAVIT_CO_CHECK(co_await run_all(std::move(readers)));
  // Each has been deleted since, or pushed out of its stretch by one that the brief list hid.
  for (const auto& id : missing) {
    DAVIT_CO_TRY(auto server, co_await get_server(client, id));
    if (server && keep(*server) && !of_another_project(client, *server)) {
      servers.push_back(*std::move(server));
    }
  }
  co_return ok();
}

}  // namespace

Task<Servers> list_servers(Client client, ServerFilter filter) {
  const auto& name = filter.name;
  const bool whole = !filter.name_is_prefix;
  Servers servers;
  if (name && !text::is_valid_utf8(*name)) co_return servers;
  http::Query query;
  if (name) query.emplace_back("name", name_pattern(*name) + (whole ? "$" : ""));
  if (!filter.tag.empty()) query.emplace_back("tags", filter.tag);
  const ServerPredicate keep = [&](const ServerRecord& server) {
    if (name && whole && !text::equal_ignoring_case(server.name, *name)) return false;
    return !filter.keep || filter.keep(server);
  };
  const std::size_t most = query.empty() ? 1 : every_server;
  DAVIT_CO_TRY(const auto next, co_await read_details(client, query, most, keep, servers));
  if (!next.empty()) {
    auto rest = co_await read_rest_side_by_side(client, next, keep, servers);
    // A marker has been deleted since. A new listing will do.
    if (!rest && rest.error().code == Code::invalid_argument) rest.error().code = Code::unavailable;
    DAVIT_CO_CHECK(rest);
  }
  DAVIT_CO_CHECK(co_await fetch_missing_faults(client, servers, name.has_value()));
  co_return servers;
}

Task<BriefList> list_servers_briefly(Client client, ListFilter filter, std::size_t limit) {
  BriefList list;
  std::vector<Task<void>> both;
  both.push_back(read_brief_list(client, stretch(std::move(filter), "", limit), limit, list));
  // The pages that follow will need it.
  both.push_back(without_value(client.microversion()));
  DAVIT_CO_CHECK(co_await run_all(std::move(both)));
  co_return list;
}

Task<Servers> list_server_page(Client client, PageRequest page) {
  const std::set<std::string_view> ids(page.ids.begin(), page.ids.end());
  const ServerPredicate keep = [&](const ServerRecord& server) { return ids.contains(server.id); };
  auto query = stretch(std::move(page.filter), page.after, page.length);
  Servers servers;
  DAVIT_CO_CHECK(co_await read_details(client, std::move(query), page.length, keep, servers));
  DAVIT_CO_CHECK(co_await fetch_missing_faults(client, servers, false));
  co_return servers;
}

}  // namespace davit::openstack
