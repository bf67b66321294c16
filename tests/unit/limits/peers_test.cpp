// Real sockets and programs that never stop sending.
#include <array>
#include <thread>

#include <netinet/in.h>
#include <sys/socket.h>
#include <unistd.h>

#include <davit/http/server.hpp>
#include <davit/http/transport.hpp>
#include <davit/http/url.hpp>
#include <davit/kit/process.hpp>
#include <davit/testing/event_loop.hpp>
#include <davit/testing/matchers.hpp>
#include <davit/update/updater.hpp>

#include "providers/ec2/src/credentials/local_sources.hpp"
#include "support/repeated.hpp"

namespace davit::testing {
namespace {

/// A TCP socket on loopback.
class Socket {
 public:
  explicit Socket(int descriptor = socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0))
      : descriptor_(descriptor) {}
  Socket(const Socket&) = delete;
  Socket& operator=(const Socket&) = delete;
  ~Socket() { close(descriptor_); }

  /// Gives the URL.
  std::string listen() {
    socklen_t size = sizeof address_;
    EXPECT_TRUE(bind(descriptor_, address(), size) == 0 && ::listen(descriptor_, 1) == 0 &&
                getsockname(descriptor_, address(), &size) == 0);
    return fmt::format("http://127.0.0.1:{}", ntohs(address_.sin_port));
  }
  [[nodiscard]] Socket accept() const { return Socket(::accept(descriptor_, nullptr, nullptr)); }
  /// Wakes `accept`.
  void shut_down() const { shutdown(descriptor_, SHUT_RDWR); }

  bool connect(int port) {
    address_.sin_port = htons(static_cast<std::uint16_t>(port));
    return ::connect(descriptor_, address(), sizeof address_) == 0;
  }
  [[nodiscard]] bool send(std::string_view bytes) const {
    return ::send(descriptor_, bytes.data(), bytes.size(), MSG_NOSIGNAL) == std::ssize(bytes);
  }
  [[nodiscard]] std::string received_so_far() const {
    std::array<char, 64> bytes{};
    recv(descriptor_, bytes.data(), bytes.size() - 1, MSG_PEEK | MSG_DONTWAIT);
    return bytes.data();
  }

 private:
  sockaddr* address() { return reinterpret_cast<sockaddr*>(&address_); }

  int descriptor_;
  sockaddr_in address_{.sin_family = AF_INET, .sin_addr = {htonl(INADDR_LOOPBACK)}};
};

/// Sends its first client `start`, and then `again` until that client leaves.
class Flood {
 public:
  Flood(std::string start, std::string again)
      : url_(listener_.listen()), sender_([this, start, again] {
          const auto client = listener_.accept();
          for (bool open = client.send(start); open;) open = client.send(again);
        }) {}
  ~Flood() { listener_.shut_down(); }

  [[nodiscard]] const std::string& url() const { return url_; }

 private:
  Socket listener_;
  std::string url_;
  std::jthread sender_;
};

class PeerLimits : public ::testing::Test {
 protected:
  static auto RefusedFor(std::string cause) { return FailsWith(Code::bad_reply, cause); }

  Result<http::Response> get_flood(std::string start, std::string_view again) {
    const Flood flood("HTTP/1.1 " + std::move(start), repeated(again, 1000));
    DAVIT_TRY(const auto transport, http::make_transport(loop.context(), {}));
    return loop.run(transport->send({.url = flood.url()}));
  }

  RealTimeLoop loop;
};

TEST_F(PeerLimits, HttpHeaders) {
  const auto refused = RefusedFor("header is larger than the limit of 262144 bytes");
  EXPECT_THAT(get_flood("200 OK\r\nA: ", "b"), refused);
  EXPECT_THAT(get_flood("200 OK\r\n", "A: b\r\n"), refused);
  EXPECT_THAT(get_flood("102 Busy\r\n\r\n", "HTTP/1.1 102 Busy\r\n\r\n"), refused);
  EXPECT_THAT(get_flood("200 OK\r\nTransfer-Encoding: chunked\r\n\r\n0\r\n", "A: b\r\n"), refused);
}

TEST_F(PeerLimits, HttpBodies) {
  const auto refused = RefusedFor("body is larger than the limit of 67108864 bytes");
  const auto block = repeated("x", 0x1000);
  EXPECT_THAT(get_flood("200 OK\r\nContent-Length: 99999999999\r\n\r\n", block), refused);
  EXPECT_THAT(get_flood("200 OK\r\n\r\n", block), refused);
  EXPECT_THAT(
      get_flood("200 OK\r\nTransfer-Encoding: chunked\r\n\r\n", "1000\r\n" + block + "\r\n"),
      refused);
}

TEST_F(PeerLimits, InstanceMetadata) {
  const Flood flood("HTTP/1.1 200 OK\r\n\r\n", repeated("x", 1000));
  const auto transport = http::make_transport(loop.context(), {}).value();
  EXPECT_THAT(loop.run(ec2::fetch_instance_role(*transport, {.url = flood.url()})),
              RefusedFor("limit of 65536 bytes"));
}

TEST_F(PeerLimits, ARequestToOurServer) {
  const auto server = http::Server::listen(loop.context(), {}, nullptr).value();
  const auto serving = loop.start(server->run());
  Socket client;
  ASSERT_TRUE(client.connect(http::Url::parse(server->url()).value().port));
  ASSERT_TRUE(client.send("PUT / HTTP/1.1\r\nContent-Length: 4194305\r\n\r\n"));
  EXPECT_TRUE(loop.run_until([&] { return client.received_so_far().starts_with("HTTP/1.1 413"); },
                             std::chrono::minutes(2)));
}

TEST_F(PeerLimits, AProgramsOutput) {
  const Environment path{{{"PATH", "/usr/bin:/bin"}}};
  const auto outcome =
      loop.run(kit::run_command(loop.context(), {.program = "yes", .environment = path}));
  EXPECT_THAT(outcome, RefusedFor("limit of 1048576 bytes"));
  const auto updater =
      update::make_program_updater(loop.context(), {.path = "yes", .environment = path});
  EXPECT_THAT(loop.run(updater->health()), RefusedFor("limit of 16777216 bytes"));
}

}  // namespace
}  // namespace davit::testing
