#pragma once

#include <utility>

#include <gmock/gmock.h>

#include <davit/http/transport.hpp>
#include <davit/http/url.hpp>
#include <davit/testing/actions.hpp>

namespace davit::testing {

/// Unless told otherwise, `send` fails with `Code::unsupported` and `open` calls `send`.
class MockTransport : public http::Transport {
 public:
  MockTransport() {
    ON_CALL(*this, send).WillByDefault([](const http::Request& request) {
      return detail::ready<Result<http::Response>>(
          fail(Code::unsupported, "MockTransport has no action for {} {}", request.method,
               http::printable_url(request.url)));
    });
    ON_CALL(*this, open).WillByDefault([this](http::Request request) {
      return Transport::open(std::move(request));
    });
  }

  MOCK_METHOD(Task<http::Response>, send, (http::Request request), (override));
  MOCK_METHOD(Task<http::StreamedResponse>, open, (http::Request request), (override));
};

}  // namespace davit::testing
