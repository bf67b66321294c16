#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include <davit/kit/rest.hpp>

#include "refusal.hpp"
#include "session.hpp"

namespace davit::openstack {

/// A request, relative to a service's endpoint.
struct Call {
  Service service = Service::compute;
  std::string method = "GET";
  std::vector<std::string> path;
  http::Query query;
  json::Object body;
  http::Headers headers;
  /// False for a call of Nova that any version answers, and so need not wait for discovery.
  bool needs_microversion = true;
  /// For a POST that changes nothing.
  bool read_only = false;

  /// The members of a body that hold the collection's items, and one of them: "server_groups" and
  /// "server_group" for "os-server-groups".
  [[nodiscard]] std::string list_key() const;
  [[nodiscard]] std::string item_key() const { return list_key().substr(0, list_key().size() - 1); }
};

inline Call neutron(std::vector<std::string> path, http::Query query = {}) {
  return {.service = Service::network, .path = std::move(path), .query = std::move(query)};
}

inline Call cinder(std::vector<std::string> path, http::Query query = {}) {
  return {.service = Service::volume, .path = std::move(path), .query = std::move(query)};
}

using kit::Reply;
using ItemVisitor = std::function<void(json::View)>;

/// The requests of one operation. All go to the project in which it began: should the credentials
/// lead to another meanwhile, they fail with `Code::not_mine`. Copies share their state.
class Client {
 public:
  static Task<Client> begin(std::shared_ptr<Session> session);

  [[nodiscard]] const Token& token() const { return state_->first_login->token; }
  [[nodiscard]] const Scope& scope() const { return token().scope; }
  [[nodiscard]] const Config& config() const { return state_->first_login->connection->config; }
  [[nodiscard]] ProjectFacts& facts() const { return *state_->first_login->facts; }
  [[nodiscard]] Clock& clock() const { return *state_->session->context().clock; }
  [[nodiscard]] Logger& log() const { return *state_->session->context().log; }
  [[nodiscard]] bool offers(Service service) const { return token().endpoints.contains(service); }
  [[nodiscard]] std::vector<OwnedResource>& unmarked() const { return state_->session->unmarked; }
  [[nodiscard]] KnownServers& known_servers() const { return state_->session->known_servers; }

  /// Keeps `secret` out of this operation's errors.
  void conceal(Secret secret) const { state_->secrets.push_back(std::move(secret)); }
  [[nodiscard]] const std::vector<Secret>& secrets() const { return state_->secrets; }

  /// The N of the compute microversion 2.N in use; zero if Nova offers none.
  [[nodiscard]] Task<int> microversion() const;
  /// The N of the newest version 2.N that the service's root lists.
  [[nodiscard]] Task<int> newest_version(Service service) const;

  /// Any status is a reply. A refused token causes one new login and one replay.
  [[nodiscard]] Task<Reply> send(Call call) const;
  /// The body of a success.
  [[nodiscard]] Task<json::Document> fetch(Call call) const;
  /// Empty if the service itself says that it has nothing under the path's last segment.
  [[nodiscard]] Task<std::optional<json::Document>> fetch_if_exists(Call call) const;
  /// Shows `visit` each item once, through every page.
  [[nodiscard]] Task<void> list(Call call, ItemVisitor visit) const;
  /// `list`, which ends with the page that brings it to `most` items. It gives the marker of the
  /// next page, which is empty at the end of the list.
  [[nodiscard]] Task<std::string> list_part(Call call, std::size_t most, ItemVisitor visit) const;
  /// Makes a resource of `members`, and gives the reply, whose `item_key` has an id.
  [[nodiscard]] Task<json::Document> create(Call call, json::Object members) const;
  /// Sets `members` of it. With Neutron's `revision`, a change since then is `Code::conflict`.
  [[nodiscard]] Task<json::Document> update(Call call, json::Object members,
                                            std::optional<std::int64_t> revision = {}) const;
  /// Deletes it. False where `fetch_if_exists` would be empty.
  [[nodiscard]] Task<bool> remove(Call call) const;

  /// Notes that a change was accepted, but that its reply made no sense.
  void doubt_outcome() const { state_->effects.note_unknown(); }
  /// `error`, with a code that claims an unknown outcome only if a change is really in doubt.
  [[nodiscard]] Error with_true_outcome(Error error) const;
  /// `error`, naming the services that had not answered if it is a cancellation.
  [[nodiscard]] Error with_awaited_services(Error error) const;

 private:
  struct State {
    std::shared_ptr<Session> session;
    std::shared_ptr<const Login> first_login;
    std::vector<Secret> secrets;
    kit::EffectTracker effects;
    /// Those whose request was cancelled.
    std::set<Service> awaited;
  };

  explicit Client(std::shared_ptr<State> state) : state_(std::move(state)) {}

  [[nodiscard]] Result<kit::RestClient> rest_client(Service service) const;
  [[nodiscard]] kit::RestClient rest_client(Service service, std::string url) const;
  [[nodiscard]] Task<kit::Credential> authorize(Service service) const;
  [[nodiscard]] Task<kit::Call> prepare(Call call) const;

  std::shared_ptr<State> state_;
};

}  // namespace davit::openstack
