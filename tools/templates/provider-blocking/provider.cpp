#include "provider.hpp"

#include <davit/cloud/blocking_provider.hpp>

namespace {

using namespace davit;

/// Gives each of the SDK's errors a code that says whether the request may have taken effect.
template <class Request>
auto call_sdk(Request request) -> Result<decltype(request())> {
  try {
    if constexpr (std::is_void_v<decltype(request())>) {
      request();
      return ok();
    } else {
      return request();
    }
  } catch (const vendor::Error& error) {
    auto code = Code::unavailable;
    if (error.kind == vendor::Error::cannot_connect) code = Code::unreachable;
    if (error.kind == vendor::Error::no_such_server) code = Code::not_found;
    return fail(code, "{}", error.what());
  }
}

/// Its methods run on several threads at once.
class SdkProvider final : public BlockingProvider {
 public:
  explicit SdkProvider(std::shared_ptr<vendor::Client> client)
      : client_(std::move(client)), scope_{.project = client_->account()} {}

  [[nodiscard]] std::string name() const override { return "acme"; }
  Result<Scope> scope() override { return scope_; }

  Result<Lookup> find(const InstanceIdentifier& id) override {
    if (!id.location.empty()) return NotMine{"this cloud has no regions"};
    const auto server = call_sdk([&] { return client_->get_server(id.id); });
    if (server) return status_of(*server);
    if (server.error().code == Code::not_found) return Absent{scope_};
    return fail(server.error());
  }

  Result<std::vector<InstanceStatus>> list(const InstanceFilter& filter) override {
    std::vector<InstanceStatus> instances;
    vendor::Page page;
    do {
      DAVIT_TRY(page, call_sdk([&] { return client_->list_servers(page.next); }));
      for (const auto& server : page.servers) {
        DAVIT_TRY(const auto status, status_of(server));
        if (filter.passes(status)) instances.push_back(status);
      }
    } while (!page.next.empty());
    return instances;
  }

  Result<Creation> create(const InstanceSpec& spec, const OwnerMark& owner,
                          const MayChange& may_change) override {
    DAVIT_TRY(const auto existing, list({.owner = owner}));
    if (!existing.empty()) return existing.front();
    // The search may have outlasted the call's deadline.
    DAVIT_CHECK(may_change());
    const vendor::Server wanted{
        .name = spec.name,
        .type = spec.machine_type,
        .tags = {{"davit-cluster", owner.cluster}, {"davit-owner", owner.owner}}};
    DAVIT_TRY(const auto server, call_sdk([&] { return client_->create_server(wanted); }));
    return status_of(server);
  }

  Result<void> destroy(const InstanceIdentifier& id, const MayChange& /*may_change*/) override {
    if (!id.location.empty()) return fail(Code::not_mine, "this cloud has no regions");
    const auto deleted = call_sdk([&] { client_->delete_server(id.id); });
    return deleted || deleted.error().code == Code::not_found ? ok() : deleted;
  }

 private:
  [[nodiscard]] Result<InstanceStatus> status_of(vendor::Server server) const {
    const OwnerMark mark{server.tags["davit-cluster"], server.tags["davit-owner"]};
    return InstanceStatus::make(
        {.identifier = {.provider = name(), .id = server.id, .scope = scope_},
         .name = server.name,
         .state = server.on ? InstanceState::running : InstanceState::stopped,
         .machine_type = server.type,
         .addresses = {{.address = server.ip}},
         .owner = mark.validate() ? std::optional(mark) : std::nullopt});
  }

  const std::shared_ptr<vendor::Client> client_;
  const Scope scope_;
};

/// Optional capabilities go here. With none, give `SdkProvider` to the entry's `make_blocking`.
class WithCapabilities final : public ThreadedProvider, public PowerControl {
 public:
  WithCapabilities(Context context, const std::shared_ptr<vendor::Client>& client)
      : ThreadedProvider(std::move(context), std::make_shared<SdkProvider>(client)),
        client_(client) {}

  Task<void> start(InstanceIdentifier id) override { return set_power(id, true); }
  Task<void> stop(InstanceIdentifier id) override { return set_power(id, false); }

 private:
  Task<void> set_power(const InstanceIdentifier& id, bool on) {
    return change([client = client_, id, on](const MayChange& /*may_change*/) {
      return call_sdk([&] { client->set_power(id.id, on); });
    });
  }

  std::shared_ptr<vendor::Client> client_;
};

}  // namespace

std::shared_ptr<Provider> make_provider(Context context, std::shared_ptr<vendor::Client> client) {
  return std::make_shared<WithCapabilities>(std::move(context), client);
}

ProviderEntry provider_entry() {
  const auto make = [](const ProviderSettings& settings) {
    const auto directory = settings.config_file.empty() ? "acme-servers" : settings.config_file;
    return make_provider(settings.context, std::make_shared<vendor::Client>(directory));
  };
  return {.name = "acme",
          .description = "A blocking SDK",
          .capabilities = capabilities_of<WithCapabilities>(),
          .make = make};
}
