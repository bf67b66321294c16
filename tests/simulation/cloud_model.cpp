#include "cloud_model.hpp"

#include <algorithm>

namespace davit::simulation {

OwnerMark mark_in(const std::map<std::string, std::string>& labels) {
  if (!labels.contains("davit-owner")) return {};
  return {.cluster = labels.at("davit-cluster"), .owner = labels.at("davit-owner")};
}

const std::vector<Asset>& CloudModel::assets() {
  const auto now = clock_->now();
  if (!stale_ && valid_only_at_.value_or(now) == now) return assets_;
  assets_ = read_assets();
  stale_ = false;
  const bool changing = std::ranges::any_of(assets_, [](const Asset& one) {
    return one.state == InstanceState::pending || one.state == InstanceState::deleting;
  });
  valid_only_at_ = changing ? std::optional(now) : std::nullopt;
  return assets_;
}

}  // namespace davit::simulation
