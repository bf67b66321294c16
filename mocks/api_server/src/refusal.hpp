#pragma once

#include <expected>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include <davit/http/message.hpp>
#include <davit/kube/object.hpp>

namespace davit::testing::api {

/// A failure as the server states it: a Status.
struct Refusal {
  struct Cause {
    std::string reason;
    std::string message;
    std::string field;
  };

  int status = 500;
  std::string reason;
  std::string message;
  /// Of the object concerned.
  std::string name;
  std::vector<Cause> causes;
  std::optional<Duration> retry_after;

  [[nodiscard]] json::Object to_json() const;
  [[nodiscard]] http::Response to_response() const;
};

template <class T>
using Outcome = std::expected<T, Refusal>;
using Refused = std::unexpected<Refusal>;

/// With the usual reason for that status.
Refused refuse(int status, std::string message);
Refused no_such_path();
Refused not_found(const kube::Resource& resource, const std::string& name);
Refused already_exists(const kube::Resource& resource, const std::string& name);
Refused conflict(const kube::Resource& resource, const std::string& name, std::string_view why);
Refused invalid(const kube::Resource& resource, const std::string& name, std::string field,
                std::string why);

http::Response json_response(int status, std::string body);

}  // namespace davit::testing::api
