#include "support/davit_program.hpp"

#include <stdexcept>

#include <davit/core/text.hpp>

namespace davit::testing {

ProcessOptions davit_command(const std::vector<std::string>& arguments, Environment environment) {
  const auto directory = std::filesystem::read_symlink("/proc/self/exe").parent_path();
  ProcessOptions options{.command = {directory / "davit"}, .environment = std::move(environment)};
  options.command.insert(options.command.end(), arguments.begin(), arguments.end());
  return options;
}

void apply_manifests(KubeBed& bed, const std::vector<std::string>& parts) {
  auto arguments = parts;
  arguments.insert(arguments.begin(), "manifests");
  const auto printed = run_to_end(davit_command(arguments));
  if (printed.exit_code != 0) throw std::runtime_error(printed.output);
  const auto applied = bed.kubectl({"apply", "-f", "-"}, printed.output);
  if (applied.contains("customresourcedefinition")) bed.await_crds();
}

std::filesystem::path account_kubeconfig(KubeBed& bed, TempDir& files, const std::string& account,
                                         const std::string& ns) {
  const auto token = bed.kubectl({"create", "token", account, "--namespace=" + ns});
  return files.write(
      account + ".kubeconfig",
      fmt::format(
          "current-context: bed\n"
          "contexts: [{{name: bed, context: {{cluster: bed, user: account}}}}]\n"
          "clusters: [{{name: bed, cluster: {{server: '{}', certificate-authority: '{}'}}}}]\n"
          "users: [{{name: account, user: {{token: '{}'}}}}]\n",
          bed.server_url(), (bed.pki() / "ca.crt").string(), text::trim(token)));
}

}  // namespace davit::testing
