#pragma once

#include <davit/ec2/provider.hpp>

#include "query.hpp"

namespace davit::ec2 {

enum class Service { ec2, sts, elb };

/// A reply that is no success.
struct Refusal {
  /// The service's own, such as "InvalidInstanceID.NotFound". Empty if something else answered,
  /// or if the service itself failed.
  std::string aws_code;
  Error error;
};

/// The error shows none of `secrets`.
Refusal read_refusal(const http::Response& response, WallTime now, std::span<const Secret> secrets);

struct Reply {
  xml::Document document;
  std::optional<Refusal> refusal;
  /// Of the body.
  std::size_t bytes = 0;

  [[nodiscard]] bool refused_with(std::string_view aws_code) const {
    return refusal && refusal->aws_code == aws_code;
  }
};

/// Signs calls and sends them to one service.
struct QueryClient {
  std::shared_ptr<Clock> clock;
  std::shared_ptr<http::Transport> transport;
  Service service;
  /// It must be complete.
  Endpoint endpoint;

  /// Unsigned if there are no `credentials`. An error means that no reply was understood. No
  /// message shows the credentials, or any of `secrets`.
  [[nodiscard]] Task<Reply> send(Call call, std::optional<Credentials> credentials,
                                 std::vector<Secret> secrets = {}) const;
};

}  // namespace davit::ec2
