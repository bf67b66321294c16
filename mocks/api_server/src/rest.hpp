#pragma once

#include <memory>
#include <optional>
#include <string>

#include <davit/http/transport.hpp>
#include <davit/http/url.hpp>

#include "storage.hpp"

namespace davit::testing::api {

/// An HTTP request, taken apart.
struct Request {
  /// As in `ApiCall`.
  std::string verb;
  http::Url url;
  /// Empty if the path is not the API's.
  std::string version;
  std::string group;
  /// Empty for discovery.
  std::string plural;
  std::string subresource;
  /// A create takes the name from its body.
  kube::ObjectKey key;
  std::string content_type;
  /// Empty if it is no JSON object.
  std::optional<json::Object> body;

  static Result<Request> parse(const http::Request& request);
};

/// A response whose body, for a watch, is in `stream`.
struct Reply {
  http::Response response;
  std::unique_ptr<http::BodyStream> stream;
};

Reply serve(const std::shared_ptr<Storage>& storage, const Request& request);

}  // namespace davit::testing::api
