#include "client.hpp"

#include <set>

namespace davit::ec2 {

Task<Client> Client::begin(std::shared_ptr<Session> session) {
  DAVIT_CO_TRY(auto identity, co_await session->identity());
  co_return Client(std::move(session), std::move(identity));
}

Task<Reply> Client::send(Call call) const {
  return session_->send(Service::ec2, identity_->credentials, std::move(call), secrets_);
}

Task<xml::Document> Client::fetch(Call call) const {
  DAVIT_CO_TRY(auto reply, co_await send(std::move(call)));
  if (reply.refusal) co_return fail(reply.refusal->error);
  co_return std::move(reply.document);
}

Task<void> Client::list(Call call, const char* set, ItemVisitor visit) const {
  constexpr std::size_t most_pages = 10'000;
  // The one listing that has no pages.
  if (call.action() != "DescribeAddresses") call.set("MaxResults", "500");
  std::set<std::string> tokens;
  for (std::string token;;) {
    auto page_call = call;
    page_call.set("NextToken", token);
    DAVIT_CO_TRY(const auto page, co_await fetch(std::move(page_call)));
    if (!page.root()[set].exists()) {
      co_return fail(Code::bad_reply, "{}: the reply has no {}", call.action(), set);
    }
    for (const auto item : page.root()[set].items()) DAVIT_CO_CHECK(visit(item));
    token = page.root()["nextToken"].text();
    if (token.empty()) co_return ok();
    if (!tokens.insert(token).second || tokens.size() >= most_pages) {
      co_return fail(Code::bad_reply, "{}: the pages never end", call.action());
    }
  }
}

}  // namespace davit::ec2
