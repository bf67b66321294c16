#pragma once

#include <memory>
#include <optional>
#include <vector>

#include <davit/ec2/provider.hpp>

#include "query.hpp"
#include "refusal.hpp"

namespace davit::ec2 {

enum class Service { ec2, sts };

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
class QueryClient {
 public:
  /// `endpoint` must be complete.
  QueryClient(std::shared_ptr<Clock> clock, std::shared_ptr<http::Transport> transport,
              Service service, Endpoint endpoint);

  /// Unsigned if there are no `credentials`. An error means that no reply was understood. No
  /// message shows the credentials, or any of `secrets`.
  [[nodiscard]] Task<Reply> send(Call call, std::optional<Credentials> credentials,
                                 std::vector<Secret> secrets = {}) const;

 private:
  [[nodiscard]] Result<http::Request> request_for(
      const Call& call, const std::optional<Credentials>& credentials) const;

  std::shared_ptr<Clock> clock_;
  std::shared_ptr<http::Transport> transport_;
  Service service_;
  Endpoint endpoint_;
};

}  // namespace davit::ec2
