#pragma once

#include <string>
#include <utility>

#include <davit/http/transport.hpp>

namespace davit::http::detail {

/// A body that has arrived already, as a stream. Not part of the stable API.
class WholeBody final : public BodyStream {
 public:
  explicit WholeBody(std::string body) : body_(std::move(body)) {}

  Task<std::string> read(Duration /*silence*/) override { co_return std::exchange(body_, ""); }

 private:
  std::string body_;
};

}  // namespace davit::http::detail
