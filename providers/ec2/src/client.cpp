#include "client.hpp"

#include <algorithm>
#include <set>

#include <davit/kit/paging.hpp>

namespace davit::ec2 {
namespace {

Task<kit::Page> list_page(const Client& client, Call call, const char* set,
                          const PageVisitor& visit) {
  DAVIT_CO_TRY(const auto page, co_await client.send(call));
  if (page.refusal) co_return fail(page.refusal->error);
  const auto root = call.result_in(page.document);
  if (!root[set].exists()) {
    co_return fail(Code::bad_reply, "{}: the reply has no {}", call.action(), set);
  }
  DAVIT_CO_CHECK(visit(page.document));
  co_return kit::Page{.bytes = page.bytes,
                      .next = root[call.is_for_elb() ? "NextMarker" : "nextToken"].text()};
}

}  // namespace

Task<Client> Client::begin(std::shared_ptr<Session> session, kit::EffectTracker& effects) {
  DAVIT_CO_TRY(auto identity, co_await session->identity());
  co_return Client(std::move(session), std::move(identity), effects);
}

Memory& Client::memory() const {
  return session_->memories.try_emplace(scope(), *session_->context().clock).first->second;
}

Task<Reply> Client::send(Call call) const {
  const bool changes = call.changes_something();
  if (changes) DAVIT_CO_CHECK(session_->context().check_may_change());
  const auto& service = call.is_for_elb() ? session_->elb : session_->ec2;
  auto reply = co_await service.send(std::move(call), identity_->credentials, secrets_);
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

Task<bool> Client::send_unless(std::string_view aws_code, Call call) const {
  DAVIT_CO_TRY(const auto reply, co_await send(std::move(call)));
  if (!reply.refusal || reply.refused_with(aws_code)) co_return !reply.refusal;
  co_return fail(reply.refusal->error);
}

Task<Items> Client::list(Call call, const char* set) const {
  Items items;
  const PageVisitor keep = [&](const xml::Document& page) {
    std::ranges::copy(call.result_in(page)[set].items(), std::back_inserter(items));
    items.pages.push_back(page);
    return ok();
  };
  DAVIT_CO_CHECK(co_await list_pages(call, set, keep));
  co_return items;
}

Task<void> Client::list_pages(Call call, const char* set, PageVisitor visit) const {
  // The other listings refuse a page size, or one this large.
  static const std::set<std::string> with_large_pages{"DescribeImages",
                                                      "DescribeInstances",
                                                      "DescribeNetworkInterfaces",
                                                      "DescribeSecurityGroups",
                                                      "DescribeSubnets",
                                                      "DescribeVolumes",
                                                      "DescribeVpcs"};
  if (with_large_pages.contains(call.action())) call.set("MaxResults", "500");
  const auto read_page = [&](std::string token) {
    return list_page(*this,
                     Call(call).set(call.is_for_elb() ? "Marker" : "NextToken", std::move(token)),
                     set, visit);
  };
  co_return co_await kit::for_each_page(call.action(), read_page);
}

}  // namespace davit::ec2
