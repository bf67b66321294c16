#include <csignal>

#include <boost/asio/ip/tcp.hpp>
#include <fcntl.h>
#include <sys/stat.h>

#include <davit/core/file.hpp>
#include <davit/core/text.hpp>
#include <davit/http/server.hpp>
#include <davit/http/url.hpp>

#include "fixture.hpp"

namespace davit::testing {
namespace {

class ManagerEndpoints : public OnRealKubernetes {
 protected:
  ProcessOptions manager_with(Words flags) {
    flags.insert(flags.end(), {"--cloud-provider=fake", "--bind-address=127.0.0.1",
                               fmt::format("--secure-port={}", port)});
    return command("manager", flags);
  }

  /// The status, or 0 if there is no answer.
  int get_as(std::string_view path, const std::string& token = "", http::TlsOptions tls = {}) {
    tls.skip_verification = tls.ca_bundle.empty();
    http::Request request{.url = fmt::format("https://127.0.0.1:{}{}", port, path)};
    if (!token.empty()) request.headers.set("Authorization", "Bearer " + token);
    const auto https = http::make_transport(loop.context(), {.tls = std::move(tls)}).value();
    const auto reply = loop.run(https->send(request));
    if (reply && path == "/metrics") {
      EXPECT_EQ(reply->body.contains("davit_build_info"), reply->status == 200);
    }
    return reply ? reply->status : 0;
  }

  bool becomes_ready() {
    return eventually([&] { return get_as("/readyz") == 200; });
  }

  static std::string token_of(const std::string& account) {
    bed().try_kubectl({"create", "serviceaccount", account});
    return std::string(text::trim(bed().kubectl({"create", "token", account})));
  }

  static http::TlsOptions showing(std::string certificate, Secret key) {
    http::TlsOptions tls;
    tls.client_certificate = std::move(certificate);
    tls.client_key = std::move(key);
    return tls;
  }

  int port =
      http::Url::parse(http::Server::listen(loop.context(), {}, nullptr).value()->url())->port;
};

TEST_F(ManagerEndpoints, OnlyThoseWhomTheApiServerAllowsReadTheMetrics) {
  const auto reader = token_of("reader");
  bed().kubectl({"create", "clusterrolebinding", "reader", "--clusterrole=system:monitoring",
                 "--serviceaccount=default:reader"});
  const auto admin = showing(read_file(bed().pki() / "admin.crt").value(),
                             Secret(read_file(bed().pki() / "admin.key").value()));
  const auto stranger = http::ServerIdentity::self_signed().value();
  {
    const Process manager(manager_with({"--v=10"}));
    ASSERT_TRUE(becomes_ready()) << manager.output();
    EXPECT_EQ(get_as("/metrics"), 403);
    EXPECT_EQ(get_as("/metrics", "wrong"), 401);
    EXPECT_EQ(get_as("/metrics", token_of("nobody")), 403);
    EXPECT_EQ(get_as("/metrics", reader), 200) << manager.output();
    EXPECT_EQ(get_as("/metrics", "", admin), 200) << manager.output();
    EXPECT_EQ(get_as("/metrics", "", showing(stranger.certificate, stranger.key)), 401);
    EXPECT_EQ(get_as("/metrics", reader, showing(stranger.certificate, stranger.key)), 200);
    for (const auto* probe : {"/livez", "/healthz"}) EXPECT_EQ(get_as(probe, "wrong"), 200);
    EXPECT_FALSE(manager.output().contains(reader));
  }
  {
    const Process manager(
        manager_with({"--dry-run", "--client-ca-file", files.write("ca.crt", stranger.certificate),
                      "--authentication-kubeconfig", bed().controller_kubeconfig()}));
    ASSERT_TRUE(becomes_ready()) << manager.output();
    EXPECT_EQ(get_as("/metrics", "", admin), 401);
    EXPECT_EQ(get_as("/metrics", "", showing(stranger.certificate, stranger.key)), 403);
    EXPECT_EQ(get_as("/metrics", reader), 503);
    EXPECT_TRUE(prints(manager, "cannot create resource \\\"tokenreviews")) << manager.output();
  }
  const Process manager(manager_with({"--authorization-always-allow-paths=/metrics"}));
  ASSERT_TRUE(becomes_ready()) << manager.output();
  EXPECT_EQ(get_as("/metrics"), 200);
}

TEST_F(ManagerEndpoints, TheCertificateComesFromCertDir) {
  const auto own = http::ServerIdentity::self_signed().value();
  const auto options = manager_with({"--cert-dir", files.path()});
  const http::TlsOptions trusting_it{.ca_bundle = own.certificate};
  {
    const Process manager(options);
    ASSERT_TRUE(becomes_ready()) << manager.output();
    EXPECT_EQ(get_as("/livez", "", trusting_it), 0);
    EXPECT_TRUE(prints(manager, "--cert-dir holds no certificate"));
  }
  files.write("cloud-controller-manager.crt", own.certificate);
  EXPECT_THAT(run_to_end(options).output, HasSubstr("cloud-controller-manager.key"));

  files.write("cloud-controller-manager.key", own.key.reveal());
  const Process manager(options);
  ASSERT_TRUE(becomes_ready()) << manager.output();
  EXPECT_EQ(get_as("/livez", "", trusting_it), 200);
}

TEST_F(ManagerEndpoints, ProbesAreServedAmidIdleSocketsAndNoBodyIsTaken) {
  const Process manager(manager_with({}));
  ASSERT_TRUE(becomes_ready()) << manager.output();
  using Tcp = boost::asio::ip::tcp;
  const Tcp::endpoint address(boost::asio::ip::address_v4::loopback(),
                              static_cast<std::uint16_t>(port));
  std::vector<Tcp::socket> idle;
  idle.reserve(600);
  for (int count = 0; count < 600; ++count) {
    idle.emplace_back(loop.context().executor).connect(address);
  }
  EXPECT_EQ(get_as("/livez"), 200);
  const std::filesystem::directory_iterator open_files(fmt::format("/proc/{}/fd", manager.id()));
  EXPECT_LT(std::distance(begin(open_files), end(open_files)), 300);

  const auto https =
      http::make_transport(loop.context(), {.tls = {.skip_verification = true}}).value();
  const auto reply =
      loop.run(https->send({.url = fmt::format("https://127.0.0.1:{}/livez", port), .body = "x"}));
  EXPECT_EQ(reply.value().status, 413);
}

TEST_F(ManagerEndpoints, AFullPipeOnTheStandardErrorHoldsNothingUp) {
  const auto pipe = files.path() / "log";
  ASSERT_EQ(::mkfifo(pipe.c_str(), 0600), 0);
  const int end = ::open(pipe.c_str(), O_RDWR | O_NONBLOCK | O_CLOEXEC);
  std::string bytes(4096, '.');
  while (::write(end, bytes.data(), bytes.size()) > 0) {
  }
  cloud_config = files.write("names", "web\n");
  auto options = manager_with({});
  options.command.insert(options.command.begin(), {"/bin/sh", "-c", R"(exec "$@" 2>"$0")", pipe});
  Process manager(options);
  add(NodeBuilder("web").uninitialized());
  EXPECT_TRUE(becomes_initialized("web"));

  std::string log;
  EXPECT_TRUE(eventually([&] {
    for (ssize_t size = 0; (size = ::read(end, bytes.data(), bytes.size())) > 0;) {
      log.append(bytes, 0, static_cast<std::size_t>(size));
    }
    return log.contains("Synced");
  }));
  while (::write(end, bytes.data(), 1) > 0) {
  }
  manager.signal(SIGTERM);
  EXPECT_EQ(status_of(manager), 0);
  ::close(end);
}

}  // namespace
}  // namespace davit::testing
