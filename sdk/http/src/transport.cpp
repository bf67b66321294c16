#include <utility>

#include <davit/http/detail/whole_body.hpp>
#include <davit/http/transport.hpp>

namespace davit::http {
namespace {

Task<StreamedResponse> in_one_piece(Task<Response> exchange) {
  DAVIT_CO_TRY(auto response, co_await std::move(exchange));
  co_return StreamedResponse{.status = response.status,
                             .headers = std::move(response.headers),
                             .body = std::make_unique<detail::WholeBody>(std::move(response.body))};
}

}  // namespace

Task<StreamedResponse> Transport::open(Request request) {
  return in_one_piece(send(std::move(request)));
}

}  // namespace davit::http
