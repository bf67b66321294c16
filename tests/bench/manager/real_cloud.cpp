#include <fstream>

#include "bed/openstack.hpp"
#include "clouds.hpp"
#include "kubelet.hpp"

namespace davit::bench {
namespace {

/// Counts from Nova's log alone: Neutron's does not tell a manager's requests from Nova's own.
class RealCloud final : public TrialCloud {
 public:
  RealCloud(testing::EventLoop& loop, std::size_t servers)
      : bed_(loop), log_(bed_.clouds_yaml().parent_path() / "log/nova-api.log") {
    for (std::size_t at = 0; at < servers; ++at) bed_.boot(node_name(at)).value();
  }

  [[nodiscard]] std::string cloud_conf() const override {
    return fmt::format("[Global]\nuse-clouds=true\nclouds-file={}\ncloud=demo\n",
                       bed_.clouds_yaml().string());
  }

  [[nodiscard]] RequestCounts requests() const override {
    RequestCounts counts;
    std::ifstream log(log_);
    log.seekg(counted_from_);
    for (std::string line; std::getline(log, line);) {
      if (!line.contains("\"GET /")) continue;
      ++counts.all;
      if (line.contains("/v2.1 HTTP") || line.contains("/ HTTP")) ++counts.set_up;
    }
    return counts;
  }

  void reset_counts() override {
    counted_from_ = static_cast<std::streamoff>(std::filesystem::file_size(log_));
  }

 private:
  testing::OpenStackBed bed_;
  std::filesystem::path log_;
  std::streamoff counted_from_ = 0;
};

}  // namespace

std::unique_ptr<TrialCloud> make_real_cloud(testing::EventLoop& loop, std::size_t servers) {
  return std::make_unique<RealCloud>(loop, servers);
}

}  // namespace davit::bench
