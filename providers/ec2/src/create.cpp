#include <algorithm>

#include <davit/core/text.hpp>

#include "launch.hpp"

namespace davit::ec2 {
namespace {

using TokenUse = TokenHistory::Use;

/// The token was used with other parameters, such as an image name's previous AMI. Its instance
/// may have ended long ago, be too new to show, or never have been made. Empty if there is none.
Task<std::optional<Creation>> earlier_launch(Client client, std::string token, TokenUse use,
                                             OwnerMark owner) {
  if (use == TokenUse::refused) co_return std::nullopt;
  RecordsById records;
  DAVIT_CO_CHECK(co_await describe_where(client, "client-token", std::set{token}, records));
  for (const auto& [id, record] : records) {
    if (!record.status) continue;
    client.memory().launches.add(id, *record.status);
    co_return Creation(*record.status);
  }
  // One wait outlasts all the requests that earlier processes made for this mark.
  const auto awaited = use == TokenUse::unknown ? owner.cluster + "/" + owner.owner : token;
  if (records.empty() && client.session().tokens.time_waited(awaited) < longest_lag) {
    co_return Creation(Pending{"EC2 does not show what an earlier, different request made"});
  }
  co_return std::nullopt;
}

/// What is known of a token once a request with it has failed with `error`.
TokenUse use_after_failure(TokenUse before, const Error& error, bool is_mismatch) {
  if (may_have_taken_effect(error.code)) return TokenUse::may_have_launched;
  // The others may come before EC2 looks at the token, and so say nothing of an earlier launch.
  const bool refuses_the_spec =
      error.code == Code::quota_exceeded || error.code == Code::invalid_argument ||
      error.code == Code::not_found || error.code == Code::failed_precondition;
  return before == TokenUse::unknown && refuses_the_spec && !is_mismatch ? TokenUse::refused
                                                                         : before;
}

Result<InstanceRecord> read_launched(const Client& client, const Reply& reply) {
  const auto items = reply.document.root()["instancesSet"].items();
  if (items.size() == 1) return InstanceRecord::read(client, items[0]);
  return fail(Code::bad_reply, "RunInstances: the reply shows {} instances", items.size());
}

/// A repeated token gives its old instance back, which someone may have taken over by now. A
/// stopped one that starts again is pending too, but was first launched long ago.
bool is_just_launched(const Client& client, const InstanceStatus& instance) {
  const auto now = client.session().context().clock->wall_now();
  return now - instance.fields().created.value_or(now) < longest_lag;
}

/// Always fails, and says what became of the instance. It stays in `Memory::unmarked` until EC2
/// accepts the termination.
Task<void> terminate_unmarked(Client client, OwnedResource instance) {
  const auto ended = co_await remove_owned_resource(client, instance);
  co_return fail(Code::failed_precondition, "{}: instance {} {}", tags_were_dropped, instance.id,
                 ended ? "was terminated" : "is not terminated: " + ended.error().message);
}

/// No later search would find an instance whose tags were dropped, so it is terminated at once.
Task<InstanceStatus> require_marked(Client client, InstanceStatus launched, std::string name,
                                    OwnerMark owner) {
  auto& launches = client.memory().launches;
  const auto& id = launched.identifier();
  auto fields = launched.fields();
  fields.name = std::move(name);
  fields.owner = owner;
  fields.may_be_copy = false;  // Our request made it, whatever token it shows.
  DAVIT_CO_TRY(const auto as_requested, InstanceStatus::make(std::move(fields)));
  const bool is_marked = launched.fields().owner == owner;
  const bool is_new = launched.state() == InstanceState::pending && !launched.fields().owner &&
                      is_just_launched(client, launched);
  if (is_marked || is_new) launches.add(id.id, as_requested);
  if (is_marked) co_return as_requested;

  // A reply may leave out tags that the instance has.
  const auto record = co_await describe_instance(client, id.id);
  const auto shown = record && *record ? (*record)->status : std::nullopt;
  if (shown ? shown->fields().owner == owner : is_new) co_return as_requested;
  if (!record) co_return fail(record.error());
  if (!is_new || shown->fields().owner || !is_just_launched(client, *shown)) {
    launches.all().erase(id.id);
    co_return fail(Code::failed_precondition,
                   "an earlier request made instance {}, which lacks the owner mark; restore its "
                   "tags, or terminate it",
                   id.id);
  }
  client.memory().unmarked.push_back(
      {.kind = ResourceKind::instance, .id = id.id, .owner = owner, .scope = client.scope()});
  const auto ended = co_await terminate_unmarked(client, client.memory().unmarked.back());
  co_return fail(ended.error());
}

/// Empty if the token is spent.
Task<std::optional<Creation>> launch_once(Client client, Call call, std::string token,
                                          std::string name, OwnerMark owner) {
  // The history must not take our own refusal to send for one of EC2's.
  DAVIT_CO_CHECK(client.session().context().check_may_change());
  auto& history = client.session().tokens;
  const auto before = history.get(token);
  history.set(token, TokenUse::may_have_launched);
  const auto reply = co_await client.send(call.set("ClientToken", token));
  if (reply && reply->refused_with("IdempotentInstanceTerminated")) co_return std::nullopt;
  if (!reply || reply->refusal) {
    auto error = reply ? reply->refusal->error : reply.error();
    const bool is_mismatch = reply && reply->refused_with("IdempotentParameterMismatch");
    history.set(token, use_after_failure(before, error, is_mismatch));
    if (is_mismatch) co_return co_await earlier_launch(client, token, before, owner);
    if (error.code == Code::not_found) error.code = Code::invalid_argument;
    co_return fail(std::move(error));
  }
  const auto record = read_launched(client, *reply);
  if (!record) {
    client.effects().note_unknown();
    co_return fail(record.error());
  }
  if (!record->status ||
      (record->status->state() == InstanceState::deleting && !record->status->fields().owner)) {
    co_return std::nullopt;
  }
  DAVIT_CO_TRY(const auto status, co_await require_marked(client, *record->status, name, owner));
  co_return Creation(status);
}

}  // namespace

Task<Creation> create_instance(Client client, InstanceSpec spec, OwnerMark owner) {
  DAVIT_CO_CHECK(owner.validate());
  DAVIT_CO_TRY(const auto options, check_launchable(spec));
  const auto& unmarked = client.memory().unmarked;
  const auto earlier = std::ranges::find(unmarked, owner, &OwnedResource::owner);
  if (earlier != unmarked.end()) DAVIT_CO_CHECK(co_await terminate_unmarked(client, *earlier));
  DAVIT_CO_TRY(const auto marked, co_await list_instances(client, {.owner = owner}));
  if (marked.size() == 1) co_return marked.front();
  // The engine chooses among them.
  if (!marked.empty()) co_return Pending{"several instances bear the owner mark"};

  DAVIT_CO_TRY(const auto request, co_await launch_request(client, spec, owner, options));
  client.conceal(Secret(text::base64_encode(spec.user_data.reveal())));
  client.conceal(spec.user_data);
  for (int number = 0; number < tokens_per_mark; ++number) {
    DAVIT_CO_TRY(const auto token, client_token(owner, number));
    DAVIT_CO_TRY(const auto launched,
                 co_await launch_once(client, request, token, spec.name, owner));
    if (launched) co_return *launched;
  }
  co_return fail(Code::failed_precondition,
                 "owner {} has had {} instances, whose client tokens EC2 still remembers",
                 owner.owner, tokens_per_mark);
}

Task<void> check_instance(Client client, InstanceSpec spec,
                          std::optional<FloatingIpSpec> floating_ip) {
  DAVIT_CO_TRY(const auto options, check_launchable(spec));
  DAVIT_CO_CHECK(co_await launch_request(client, spec, OwnerMark(), options));
  const auto address = floating_ip.value_or(FloatingIpSpec());
  DAVIT_CO_CHECK(co_await check_passed_on(client, std::move(spec), address.pool));
  if (!address.network.empty()) DAVIT_CO_CHECK(co_await require_network(client, address.network));
  if (!address.address.empty())
    DAVIT_CO_CHECK(co_await find_users_address(client, address.address));
  co_return ok();
}

}  // namespace davit::ec2
