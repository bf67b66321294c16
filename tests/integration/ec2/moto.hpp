#pragma once

#include <memory>
#include <string>
#include <vector>

#include <davit/http/transport.hpp>
#include <davit/http/url.hpp>
#include <davit/testing/event_loop.hpp>

#include "support/process.hpp"
#include "xml.hpp"

namespace davit::testing {

/// A moto server of its own on loopback, from `$DAVIT_MOTO_BIN`. It verifies signatures, and
/// allows its user and its role, both "davit", no more of EC2 than the policy in docs/ec2.md. Every
/// call throws if it fails.
///
/// It has the image "linux", and the VPC "main" with the subnets "front" and "back" and the
/// security group "web".
class Moto {
 public:
  /// It takes seconds to start, so all tests share one.
  static Moto& shared();

  /// That user's keys, the region and the endpoints.
  [[nodiscard]] const Environment& environment() const { return environment_; }
  [[nodiscard]] const std::string& url() const { return url_; }

  /// Such as SIGSTOP and SIGCONT, for an outage.
  void signal(int number) { server_.signal(number); }

  /// With all rights.
  ec2::xml::Document call(const std::string& action, http::Query parameters = {},
                          const std::string& service = "ec2");
  /// Takes so many requests, or "inf", without a look at their signature.
  void skip_checks(std::string count);
  /// The ids of all instances, elastic IPs, security groups, volumes, load balancers and target
  /// groups.
  std::vector<std::string> inventory();

  std::string image_id;

 private:
  Moto();
  void seed();
  std::string post(const std::string& path, std::string body, const std::string& service);

  RealTimeLoop loop_;
  std::shared_ptr<http::Transport> transport_;
  Process server_;
  std::string url_;
  Environment environment_;
};

}  // namespace davit::testing
