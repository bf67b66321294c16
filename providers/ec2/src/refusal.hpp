#pragma once

#include <span>
#include <string>

#include <davit/core/result.hpp>
#include <davit/core/secret.hpp>
#include <davit/http/message.hpp>

namespace davit::ec2 {

/// A reply that is no success.
struct Refusal {
  /// The service's own, such as "InvalidInstanceID.NotFound". Empty if something else answered,
  /// or if the service itself failed.
  std::string aws_code;
  Error error;
};

/// The error shows none of `secrets`.
Refusal read_refusal(const http::Response& response, WallTime now, std::span<const Secret> secrets);

}  // namespace davit::ec2
