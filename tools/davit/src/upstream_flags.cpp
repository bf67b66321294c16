#include "upstream_flags.hpp"

#include <array>
#include <string_view>

#include <davit/core/text.hpp>

namespace davit::command {
namespace {

struct IgnoredFlags {
  /// Names with spaces between. An option takes a value, and a switch does not.
  std::string_view switches;
  std::string_view options;
  /// What holds instead, wherever a user may rely on the flag.
  std::string_view consequence;
};

constexpr auto ignored_upstream_flags = std::to_array<IgnoredFlags>({
    {.switches = "use-service-account-credentials",
     .consequence = "all controllers act as the manager's own account"},
    {.switches = "enable-leader-migration",
     .options = "leader-migration-config",
     .consequence = "no migration lease is taken, so first turn the cloud controllers of "
                    "kube-controller-manager off"},
    {.switches = "authentication-tolerate-lookup-failure",
     .consequence = "a client whose certificate cannot be checked is refused"},
    {.options = "requestheader-allowed-names requestheader-client-ca-file "
                "requestheader-extra-headers-prefix requestheader-group-headers "
                "requestheader-uid-headers requestheader-username-headers",
     .consequence = "a front proxy's headers are never believed"},
    {.switches = "webhook-disable-http2-serving",
     .options = "webhooks webhook-bind-address webhook-cert-dir webhook-secure-port "
                "webhook-tls-cert-file webhook-tls-cipher-suites webhook-tls-curve-preferences "
                "webhook-tls-min-version webhook-tls-private-key-file webhook-tls-sni-cert-key",
     .consequence = "no webhook is served"},
    {.switches = "disable-http2-serving",
     .options = "http2-max-streams-per-connection",
     .consequence = "HTTP/2 is never served"},
    {.options = "address port", .consequence = "plain HTTP is never served"},
    {.switches = "contention-profiling profiling", .consequence = "no profile is served"},
    {.switches = "permit-address-sharing permit-port-sharing",
     .consequence = "the port is never shared"},
    {.options = "allow-metric-labels allow-metric-labels-manifest disabled-metrics "
                "show-hidden-metrics-for-version",
     .consequence = "all metrics are served"},
    {.switches = "add-dir-header alsologtostderr legacy-stderr-threshold-behavior "
                 "log-json-split-stream log-text-split-stream logtostderr one-output "
                 "skip-headers skip-log-headers",
     .options = "alsologtostderrthreshold log-backtrace-at log-dir log-file log-file-max-size "
                "log-flush-frequency log-json-info-buffer-size log-text-info-buffer-size "
                "stderrthreshold vmodule",
     .consequence = "every log line goes to the standard error"},
    {.switches = "tagging-controller-enable-batching",
     .options = "resources tagging-controller-burst-limit tagging-controller-concurrent-node-syncs "
                "tagging-controller-rate-limit tags",
     .consequence = "davit has no tagging controller"},
    {.switches = "allocate-node-cidrs",
     .options = "cidr-allocator-type",
     .consequence = "it is kube-controller-manager that gives Nodes their pod CIDRs"},
    {.switches = "allow-untagged-cloud",
     .options = "cloud-provider-gce-l7lb-src-cidrs cloud-provider-gce-lb-src-cidrs "
                "concurrent-node-status-updates controller-start-interval "
                "emulated-version external-cloud-volume-plugin feature-gates kube-api-content-type "
                "min-compatibility-version min-resync-period node-sync-period user-agent"},
});

}  // namespace

void declare_ignored_upstream_flags(const Flags& flags) {
  for (const auto& [switches, options, consequence] : ignored_upstream_flags) {
    for (const auto name : text::split(switches, ' ')) {
      flags.ignored(fmt::format("--{}", name), true, consequence);
    }
    for (const auto name : text::split(options, ' ')) {
      flags.ignored(fmt::format("--{}", name), false, consequence);
    }
  }
}

}  // namespace davit::command
