#pragma once

#include <davit/cloud/owned/driver.hpp>
#include <davit/cloud/provider_caller.hpp>

namespace example {

using namespace davit;

/// A capability: a provider that has buckets derives from it.
class Buckets {
 public:
  virtual ~Buckets() = default;

  /// Those with the mark, each of the kind "bucket".
  virtual Task<std::vector<owned::Part>> list_buckets(OwnerMark mark) = 0;
  virtual Task<owned::Part> create_bucket(std::string name, OwnerMark mark) = 0;
  /// False if the cloud answers not-found.
  virtual Task<bool> delete_bucket(std::string id) = 0;
};

class BucketDriver final : public owned::Driver {
 public:
  BucketDriver(const Cloud& cloud, std::string name)
      : caller_(cloud.caller()), name_(std::move(name)) {}

  [[nodiscard]] std::vector<owned::Kind> kinds() const override { return {{.name = "bucket"}}; }
  [[nodiscard]] std::vector<owned::Slot> expected() const override { return {{"bucket", name_}}; }

  Task<owned::Observation> observe(owned::Record record, owned::Depth /*depth*/) override {
    DAVIT_CO_TRY(auto parts, co_await caller_->call("list_buckets", CallKind::reading,
                                                    &Buckets::list_buckets, record.mark));
    co_return owned::Observation{.parts = std::move(parts)};
  }

  Result<std::variant<owned::Progress, owned::Step>> next(const owned::Record& record) override {
    if (record.find("bucket") != nullptr) return owned::Progress{owned::Progress::State::done};
    return owned::Step{.operation = "create_bucket",
                       .description = "create bucket " + name_,
                       .makes = expected(),
                       .send = [this, mark = record.mark] { return create(mark); }};
  }

  Task<owned::Step::Reply> create(OwnerMark mark) {
    co_return co_await caller_->capability<Buckets>()->create_bucket(name_, mark);
  }

  Task<bool> remove(owned::Part part, OwnerMark /*mark*/, Scope /*scope*/) override {
    return caller_->call("delete_bucket", CallKind::changing, &Buckets::delete_bucket, part.id);
  }

 private:
  std::shared_ptr<ProviderCaller> caller_;
  std::string name_;
};

}  // namespace example
