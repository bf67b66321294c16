#include <utility>

#include <davit/http/transport.hpp>

namespace davit::http {
namespace {

class WholeBody final : public BodyStream {
 public:
  explicit WholeBody(std::string body) : body_(std::move(body)) {}

  Task<std::string> read(Duration /*silence*/) override { co_return std::exchange(body_, ""); }

 private:
  std::string body_;
};

Task<StreamedResponse> in_one_piece(Task<Response> exchange) {
  DAVIT_CO_TRY(auto reply, co_await std::move(exchange));
  co_return StreamedResponse{reply.status, reply.headers, BodyStream::of(std::move(reply.body))};
}

}  // namespace

std::unique_ptr<BodyStream> BodyStream::of(std::string body) {
  return std::make_unique<WholeBody>(std::move(body));
}

Task<StreamedResponse> Transport::open(Request request) {
  return in_one_piece(send(std::move(request)));
}

}  // namespace davit::http
