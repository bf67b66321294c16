#include "fake_api.hpp"

#include <algorithm>
#include <functional>
#include <map>

#include <davit/core/json.hpp>
#include <davit/http/url.hpp>

namespace {

using namespace davit;

http::Response reply(int status, const json::Object& body) {
  return {.status = status, .body = json::write(body)};
}

http::Response refuse(int status, std::string_view code, std::string_view message) {
  return reply(status, {{"error", {{"code", code}, {"message", message}}}});
}

class FakeCloud {
 public:
  explicit FakeCloud(std::shared_ptr<Clock> clock) : clock_(std::move(clock)) {}

  http::Response serve(const http::Request& request, const http::Url& url) {
    if (request.headers.get("Authorization") != "Bearer fake-token") {
      return refuse(401, "unauthorized", "the token is not valid");
    }
    const auto& path = url.segments;
    const auto route = request.method + ' ' + path[1] + (path.size() > 2 ? "/ID" : "");
    if (route == "GET account") return reply(200, {{"region", "north"}, {"project", "p-1"}});
    if (route == "GET servers") return list(url.parameter("label"), url.parameter("cursor"));
    if (route == "POST servers") return create(request.body);
    if (route != "GET servers/ID" && route != "DELETE servers/ID") {
      return refuse(404, "no_such_path", "no such path");
    }
    const auto server = servers_.find(path[2]);
    if (server == servers_.end()) return refuse(404, "server_not_found", "no such server");
    if (request.method == "GET") return reply(200, server->second);
    servers_.erase(server);
    return {.status = 204};
  }

 private:
  [[nodiscard]] http::Response list(const std::string& label, const std::string& cursor) const {
    const auto has_label = [&](const json::Object& server) {
      return std::ranges::any_of(server.at("labels").as_object(), [&](const auto& one) {
        return label == std::string(one.key()) + '=' + one.value().as_string().c_str();
      });
    };
    json::Array page;
    for (auto at = servers_.lower_bound(cursor); at != servers_.end(); ++at) {
      if (!label.empty() && !has_label(at->second)) continue;
      if (page.size() == fake_page_size) {
        return reply(200, {{"servers", page}, {"next_cursor", at->first}});
      }
      page.emplace_back(at->second);
    }
    return reply(200, {{"servers", page}, {"next_cursor", nullptr}});
  }

  http::Response create(const std::string& body) {
    const auto document = json::Document::parse(body).value_or(json::Document());
    const auto asked = document.root();
    if (!asked["labels"].is_object()) return refuse(400, "invalid_input", "labels are required");
    // As some clouds do, it echoes the request.
    if (asked["image"].text() != "linux") return refuse(404, "image_not_found", body);
    const auto number = ++made_;
    const auto id = fmt::format("srv-{}", number);
    auto& server = servers_[id] = {{"id", id},
                                   {"name", asked["name"].text()},
                                   {"type", asked["type"].text()},
                                   {"labels", asked["labels"].to_value()},
                                   {"created", format_timestamp(clock_->wall_now())},
                                   {"status", "new"}};
    auto accepted = reply(201, server);
    server["status"] = "on";
    server["ips"].emplace_array().emplace_back(
        fmt::format("10.0.{}.{}", number / 256, number % 256));
    return accepted;
  }

  std::shared_ptr<Clock> clock_;
  std::map<std::string, json::Object> servers_;
  int made_ = 0;
};

/// The network before the cloud. An error closes the connection.
Task<http::Response> carry(std::shared_ptr<FakeCloud> cloud, http::Request request) {
  DAVIT_CO_TRY(const auto url, http::Url::parse(request.url));
  if (url.segments.size() < 2) co_return refuse(404, "no_such_path", "no such path");
  const auto& route = url.segments[0];
  if (route == "down") co_return fail(Code::unavailable, "down");
  if (url.segments[1] != "account") {
    if (route == "flaky-gateway") co_return reply(404, {{"message", "no route matched"}});
    if (route == "flaky-route") co_return refuse(404, "no_such_path", "no such path");
  }
  auto response = cloud->serve(request, url);
  if (route == "lossy" && request.method == "POST") co_return fail(Code::unavailable, "lost");
  co_return response;
}

}  // namespace

Result<std::unique_ptr<http::Server>> listen_as_fake_api(Context context) {
  const auto cloud = std::make_shared<FakeCloud>(context.clock);
  return http::Server::listen(std::move(context), {}, std::bind_front(carry, cloud));
}
