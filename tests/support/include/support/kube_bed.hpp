#pragma once

#include <cstdio>
#include <filesystem>
#include <memory>
#include <string>
#include <vector>

#include <davit/kube/client.hpp>

#include "support/files.hpp"
#include "support/process.hpp"

namespace davit::testing {

/// A real API server of its own on loopback, from the binaries in `$DAVIT_KUBE_BIN`. It takes
/// seconds to start, so share one between tests. Every call blocks, and throws if it fails.
/// The server is stopped even if the test is killed.
class KubeBed {
 public:
  /// `server_arguments` are more flags for kube-apiserver, without spaces in them.
  explicit KubeBed(const std::vector<std::string>& server_arguments = {});
  KubeBed(const KubeBed&) = delete;
  KubeBed& operator=(const KubeBed&) = delete;
  ~KubeBed();

  void stop();
  /// After `stop`: with the same data, credentials and port.
  void start();
  void restart();
  /// Compacts etcd and restarts, so that resuming from an earlier version gives 410.
  void forget_history();
  /// Saves etcd's data in a file that lasts as long as the bed.
  [[nodiscard]] std::filesystem::path snapshot();
  /// Stops, puts etcd back to the snapshot, and starts. Resource versions go back too.
  void restore(const std::filesystem::path& snapshot);

  [[nodiscard]] std::string server_url() const;
  /// A client certificate with all rights.
  [[nodiscard]] std::filesystem::path admin_kubeconfig() const;
  /// The token of the user "controller", who has no rights until they are granted.
  [[nodiscard]] std::filesystem::path controller_kubeconfig() const;
  /// The directory of ca.crt, admin.crt, admin.key and controller.token.
  [[nodiscard]] std::filesystem::path pki() const;

  /// With all rights.
  [[nodiscard]] kube::Client client(const Context& context, kube::ClientOptions options = {}) const;
  [[nodiscard]] std::shared_ptr<http::Transport> transport(const Context& context) const;

  /// Runs kubectl with all rights, and gives its standard output. `input` is for `-f -`.
  std::string kubectl(const std::vector<std::string>& arguments, const std::string& input = "");
  /// The same, but a failure is a result.
  ProcessResult try_kubectl(const std::vector<std::string>& arguments,
                            const std::string& input = "");
  /// Waits until every CRD is established.
  void await_crds();

 private:
  [[nodiscard]] std::filesystem::path state() const { return directory_.path() / "state"; }
  void run_script(const std::string& action, const std::filesystem::path& file = {});

  void post_guard();

  TempDir directory_;
  /// Locked for as long as this object and its process live.
  std::unique_ptr<std::FILE, int (*)(std::FILE*)> life_sign_{nullptr, std::fclose};
  Environment environment_;
  int snapshots_ = 0;
};

}  // namespace davit::testing
