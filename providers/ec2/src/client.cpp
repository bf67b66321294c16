#include "client.hpp"

#include <davit/kit/list_limit.hpp>

namespace davit::ec2 {

Task<Client> Client::begin(std::shared_ptr<Session> session, kit::EffectTracker& effects) {
  DAVIT_CO_TRY(auto identity, co_await session->identity());
  co_return Client(std::move(session), std::move(identity), effects);
}

Task<Reply> Client::send(Call call) const {
  const bool changes = call.changes_something();
  if (changes) DAVIT_CO_CHECK(session_->context().check_may_write());
  auto reply = co_await session_->ec2.send(std::move(call), identity_->credentials, secrets_);
  // The code decides, not the status: a lack of capacity comes with a 500, and makes nothing.
  if (changes && (!reply || reply->refusal) &&
      may_have_taken_effect((reply ? reply->refusal->error : reply.error()).code)) {
    effects_->note_unknown();
  }
  co_return reply;
}

Task<xml::Document> Client::fetch(Call call) const {
  DAVIT_CO_TRY(auto reply, co_await send(std::move(call)));
  if (reply.refusal) co_return fail(reply.refusal->error);
  co_return std::move(reply.document);
}

Task<void> Client::list(Call call, const char* set, ItemVisitor visit) const {
  // The one listing that has no pages.
  if (call.action() != "DescribeAddresses") call.set("MaxResults", "500");
  kit::ListLimit limit;
  for (std::string token;;) {
    auto page_call = call;
    page_call.set("NextToken", token);
    DAVIT_CO_TRY(const auto page, co_await send(std::move(page_call)));
    if (page.refusal) co_return fail(page.refusal->error);
    const auto root = page.document.root();
    if (!root[set].exists()) {
      co_return fail(Code::bad_reply, "{}: the reply has no {}", call.action(), set);
    }
    token = root["nextToken"].text();
    if (const auto counted = limit.add_page(page.bytes, token); !counted) {
      co_return fail(counted.error().within(call.action()));
    }
    for (const auto item : root[set].items()) DAVIT_CO_CHECK(visit(item));
    if (token.empty()) co_return ok();
  }
}

}  // namespace davit::ec2
