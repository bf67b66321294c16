#include "source.hpp"

namespace davit::openstack::balancer {
namespace {

/// An administrator's token shows these too.
bool is_of_another_project(const Client& client, json::View item) {
  const auto project = project_of(item);
  return !project.empty() && project != client.scope().project;
}

}  // namespace

Task<std::vector<Member>> Source::members_of(std::string pool_id) const {
  std::vector<Member> members;
  const ItemVisitor keep = [&](json::View item) { members.push_back(Member::read(item)); };
  DAVIT_CO_CHECK(co_await client_.list(octavia("GET", {"pools", pool_id, "members"}), keep));
  co_return members;
}

Task<void> Source::visit_all(Call call, std::string field, Strings values,
                             ItemVisitor visit) const {
  if (std::ranges::count(call.query, "project_id", &http::Query::value_type::first) > 0) {
    visit = [this, visit](json::View item) {
      if (!is_of_another_project(client_, item)) visit(item);
    };
  }
  if (field.empty()) return client_.list(std::move(call), std::move(visit));
  return list_where(client_, std::move(call), std::move(field), std::move(values),
                    std::move(visit));
}

Task<std::optional<json::Document>> Source::fetch_one(Call call, std::string id,
                                                      bool only_own) const {
  const auto key = call.item_key();
  call.path.push_back(id);
  DAVIT_CO_TRY(auto reply, co_await client_.fetch_if_exists(std::move(call)));
  if (reply && only_own && is_of_another_project(client_, reply->root()[key])) {
    co_return fail(Code::permission_denied, "{} {} is another project's", key, id);
  }
  co_return reply;
}

}  // namespace davit::openstack::balancer
