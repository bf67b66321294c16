#include "provider.hpp"

#include <fstream>

#include <davit/core/file.hpp>
#include <davit/core/json.hpp>

namespace {

using namespace davit;
namespace fs = std::filesystem;

/// Its cloud is a directory with a file for each instance. An exception counts as "cannot tell".
class DirectoryProvider final : public Provider {
 public:
  explicit DirectoryProvider(const ProviderSettings& settings)
      : random_(settings.context.random),
        directory_(settings.config_file.empty() ? "acme-instances" : settings.config_file) {
    fs::create_directories(directory_);
    scope_.project = fs::canonical(directory_).string();
  }

  [[nodiscard]] std::string name() const override { return "acme"; }
  Task<Scope> scope() override { co_return scope_; }

  Task<Lookup> find(InstanceIdentifier id) override {
    if (!is_mine(id)) co_return NotMine{"it is in another place"};
    const auto status = read(id.id);
    if (status) co_return *status;
    // Absent only when the cloud itself says so.
    if (status.error().code == Code::not_found && fs::exists(directory_)) co_return Absent{scope_};
    co_return fail(status.error());
  }

  Task<std::vector<InstanceStatus>> list(InstanceFilter filter) override {
    std::vector<InstanceStatus> instances;
    for (const auto& file : fs::directory_iterator(directory_)) {
      DAVIT_CO_TRY(const auto status, read(file.path().filename()));
      if (filter.passes(status)) instances.push_back(status);
    }
    co_return instances;
  }

  Task<Creation> create(InstanceSpec spec, OwnerMark owner) override {
    const InstanceFilter marked{.owner = owner};
    DAVIT_CO_TRY(const auto existing, co_await list(marked));
    if (!existing.empty()) co_return existing.front();
    const auto id = random_->uuid();
    const auto byte = [this] { return (random_->next() % 254) + 1; };
    std::ofstream(directory_ / id)
        << json::write({{"name", spec.name},
                        {"type", spec.machine_type},
                        {"cluster", owner.cluster},
                        {"owner", owner.owner},
                        {"ip", fmt::format("10.{}.{}.{}", byte(), byte(), byte())}});
    co_return read(id);
  }

  Task<void> destroy(InstanceIdentifier id) override {
    if (!is_mine(id)) co_return fail(Code::not_mine, "it is in another place");
    if (fs::remove(directory_ / id.id) || fs::exists(directory_)) co_return ok();
    co_return fail(Code::unreachable, "{} is missing", directory_.string());
  }

 private:
  [[nodiscard]] bool is_mine(const InstanceIdentifier& id) const {
    return id.location.empty() && !id.id.contains('/') && id.scope.value_or(scope_) == scope_;
  }

  [[nodiscard]] Result<InstanceStatus> read(const std::string& id) const {
    DAVIT_TRY(const auto text, read_file(directory_ / id));
    DAVIT_TRY(const auto document, json::Document::parse(text));
    const auto file = document.root();
    const OwnerMark mark{.cluster = file["cluster"].text(), .owner = file["owner"].text()};
    return InstanceStatus::make({.identifier = {.provider = name(), .id = id, .scope = scope_},
                                 .name = file["name"].text(),
                                 .state = InstanceState::running,
                                 .machine_type = file["type"].text(),
                                 .addresses = {{.address = file["ip"].text()}},
                                 .owner = mark.validate() ? std::optional(mark) : std::nullopt});
  }

  std::shared_ptr<Random> random_;
  fs::path directory_;
  Scope scope_;
};

}  // namespace

ProviderEntry provider_entry() {
  return {
      .name = "acme",
      .description = "Instances as files in a directory",
      .make = [](const auto& settings) { return std::make_shared<DirectoryProvider>(settings); }};
}
