#include "create.hpp"

#include <algorithm>

#include <davit/core/detail/text.hpp>

#include "instances.hpp"
#include "launch_request.hpp"
#include "marks.hpp"

namespace davit::ec2 {
namespace {

/// A client token stays spent for a day or more after its instance has ended, so a mark has a
/// series of them. Every process walks that series in the same order.
constexpr int tokens_per_mark = 32;

Task<Call> prepare_launch(Client client, InstanceSpec spec, OwnerMark owner,
                          LaunchOptions options) {
  ImageRecord image{.id = spec.image};
  if (!is_id(spec.image, "ami") || spec.boot_volume || !spec.extra_volumes.empty()) {
    DAVIT_CO_TRY(image, co_await resolve_image(client, spec.image, options.image_owners));
  }
  DAVIT_CO_TRY(const auto interfaces, co_await place_interfaces(client, spec));
  co_return launch_request(client.config(), spec, owner, options, image, interfaces);
}

/// The token has made an instance from other parameters, such as an image name's previous AMI.
/// That instance may have ended long ago, or be too new to show. Empty if it has ended.
Task<std::optional<Creation>> earlier_launch(Client client, std::string token) {
  DAVIT_CO_TRY(const auto records, co_await harmless(describe_launched_with(client, token)));
  for (const auto& record : records) {
    if (!record.status) continue;
    client.session().launches.add(client.scope(), record.id, *record.status);
    co_return Creation(*record.status);
  }
  if (records.empty() &&
      client.session().time_unexplained(token) < Recent<InstanceStatus>::window) {
    co_return Creation(Pending{"EC2 does not show what an earlier, different request made"});
  }
  co_return std::nullopt;
}

/// Empty if the token is spent.
Task<std::optional<Creation>> launch_once(Client client, Call call, std::string token,
                                          InstanceSpec spec, OwnerMark owner) {
  call.set("ClientToken", token);
  DAVIT_CO_TRY(auto reply, co_await client.send(std::move(call)));
  if (reply.refused_with("IdempotentInstanceTerminated")) co_return std::nullopt;
  if (reply.refused_with("IdempotentParameterMismatch")) {
    co_return co_await earlier_launch(client, token);
  }
  if (reply.refusal) {
    auto& error = reply.refusal->error;
    if (error.code == Code::not_found) error.code = Code::invalid_argument;
    co_return fail(std::move(error));
  }
  const auto items = reply.document.root()["instancesSet"].items();
  if (items.size() != 1) {
    co_return fail(Code::bad_reply, "RunInstances: the reply shows {} instances", items.size());
  }
  DAVIT_CO_TRY(const auto record, InstanceRecord::read(items[0], client.config(), client.scope()));
  if (!record.status) co_return std::nullopt;
  // The request tagged it, whether or not the reply shows that.
  auto fields = record.status->fields();
  fields.name = std::move(spec.name);
  fields.owner = std::move(owner);
  DAVIT_CO_TRY(const auto status, InstanceStatus::make(std::move(fields)));
  client.session().launches.add(client.scope(), record.id, status);
  co_return Creation(status);
}

}  // namespace

Task<Creation> create_instance(Client client, InstanceSpec spec, OwnerMark owner) {
  DAVIT_CO_CHECK(owner.validate());
  DAVIT_CO_TRY(const auto options, check_launchable(spec));
  const InstanceFilter filter{.owner = owner};
  DAVIT_CO_TRY(const auto marked, co_await harmless(list_instances(client, filter)));
  if (!marked.empty()) {
    co_return *std::ranges::min_element(marked, {}, [](const InstanceStatus& one) {
      return std::tie(one.fields().created, one.identifier().id);
    });
  }

  DAVIT_CO_TRY(const auto request, co_await harmless(prepare_launch(client, spec, owner, options)));
  client.conceal(Secret(detail::base64_encode(spec.user_data.reveal())));
  client.conceal(spec.user_data);
  for (int number = 0; number < tokens_per_mark; ++number) {
    DAVIT_CO_TRY(const auto token, client_token(owner, number));
    DAVIT_CO_TRY(const auto launched, co_await launch_once(client, request, token, spec, owner));
    if (launched) co_return *launched;
  }
  co_return fail(Code::failed_precondition,
                 "owner {} has had {} instances, whose client tokens EC2 still remembers",
                 owner.owner, tokens_per_mark);
}

}  // namespace davit::ec2
