#include "proxy.hpp"

#include <algorithm>

#include <davit/core/concurrency.hpp>
#include <davit/core/text.hpp>

namespace davit::testing {
namespace {

constexpr std::string_view loopback_origin = "http://127.0.0.1:";

}  // namespace

Proxy::Proxy(EventLoop& loop)
    : loop_(&loop),
      transport_(http::make_transport(loop.context(), {}).value()),
      server_(http::Server::listen(loop.context(), {}, [this](http::Request request) {
                return serve(std::move(request));
              }).value()) {
  tasks_.push_back(loop.start(server_->run()));
}

// A service's port becomes the start of the path.
std::string Proxy::redirect(std::string_view text) const {
  return text::replace_all(text, loopback_origin, server_->url() + "/");
}

const Proxy::Fault& Proxy::inject(Fault fault) {
  return *armed_.emplace_back(&faults_.emplace_back(std::move(fault)));
}

std::vector<std::string> Proxy::writes(std::string_view part) const {
  auto some = writes_;
  std::erase_if(some, [&](const std::string& write) { return !write.contains(part); });
  return some;
}

Proxy::Fault* Proxy::take_fault(const http::Request& request) {
  const auto found = std::ranges::find_if(armed_, [&](const Fault* one) {
    return one->method == request.method && request.url.contains(one->path) &&
           request.body.contains(one->body);
  });
  if (found == armed_.end()) return nullptr;
  auto* fault = *found;
  armed_.erase(found);
  return fault;
}

Task<http::Response> Proxy::serve(http::Request request) {
  const auto path = request.url.substr(server_->url().size() + 1);
  if (request.method != "GET" && !path.ends_with("/tokens")) {
    writes_.push_back(fmt::format("{} {} {}", request.method, path, request.body));
  }
  http::Request onward{request.method, std::string(loopback_origin) + path, {}, request.body};
  for (const auto& [name, value] : request.headers.fields()) {
    if (!text::equal_ignoring_case(name, "Host")) onward.headers.add(name, value);
  }
  using enum Fault::Kind;
  auto* fault = take_fault(onward);
  if (fault != nullptr && fault->kind == act_late) {
    held_.emplace_back(fault, std::move(onward));
  } else {
    auto reply = co_await forward(std::move(onward), fault);
    if (request.method == "GET") forward_what_was_missed(request);
    if (fault == nullptr || fault->kind == end_in_error) co_return reply;
  }
  co_return fail(Code::unavailable, "the connection is lost");
}

void Proxy::forward_what_was_missed(const http::Request& search) {
  const auto missed = std::ranges::find_if(held_, [&](const auto& one) {
    return search.url.contains(one.first->path) && search.url.contains(one.first->body);
  });
  if (missed == held_.end()) return;
  tasks_.push_back(loop_->start(without_value(forward(std::move(missed->second), missed->first))));
  held_.erase(missed);
}

Task<http::Response> Proxy::forward(http::Request request, Fault* fault) {
  DAVIT_CO_TRY(auto reply, co_await transport_->send(std::move(request)));
  const auto document = json::Document::parse(reply.body);
  if (fault != nullptr) {
    fault->struck = true;
    fault->then();
  }
  if (!document) co_return reply;
  if (fault != nullptr && fault->kind == Fault::Kind::end_in_error) {
    show_error(document->root()["loadbalancer"]["id"].text());
  }
  auto body = document->root().to_value();
  show_errors_in(body);
  reply.body = redirect(json::write(body));
  co_return reply;
}

void Proxy::show_errors_in(json::Value& value) const {
  if (auto* items = value.if_array()) {
    for (auto& item : *items) show_errors_in(item);
  }
  auto* object = value.if_object();
  if (object == nullptr) return;
  for (auto& member : *object) show_errors_in(member.value());
  auto* status = object->if_contains("provisioning_status");
  if (status != nullptr && *status == "ACTIVE" &&
      broken_.contains(std::string(object->at("id").as_string()))) {
    *status = "ERROR";
  }
}

}  // namespace davit::testing
