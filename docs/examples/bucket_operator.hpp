#pragma once

#include <davit/runtime/object_reconciler.hpp>
#include <davit/runtime/owner_id.hpp>

namespace example {

using namespace davit;
using runtime::StatusUpdate;

/// A custom resource of your own.
struct Bucket {
  static constexpr kube::Resource resource{"example.test", "v1", "buckets", "Bucket", true};

  struct Status {
    std::string id;
    runtime::Conditions conditions;
    friend bool operator==(const Status&, const Status&) = default;
  };

  kube::ObjectMeta metadata;
  Status status;

  static Result<Bucket> from_json(json::View view) {
    const auto status = view["status"];
    return Bucket{.metadata = kube::ObjectMeta::from_json(view["metadata"]),
                  .status = {.id = status["id"].text(),
                             .conditions = runtime::Conditions::from_json(status["conditions"])}};
  }

  [[nodiscard]] json::Object to_json() const {
    json::Object object{{"metadata", metadata.to_json()}};
    if (status == Status()) return object;
    auto& members = object["status"].emplace_object();
    members["conditions"] = status.conditions.to_json();
    if (!status.id.empty()) members["id"] = status.id;
    return object;
  }
};

/// The service that holds the buckets. Both calls are safe to repeat.
class BucketService {
 public:
  virtual ~BucketService() = default;
  virtual Task<void> create(std::string id) = 0;
  virtual Task<void> remove(std::string id) = 0;
};

class BucketReconciler final : public runtime::ObjectReconciler<Bucket> {
 public:
  BucketReconciler(runtime::Manager& manager, std::shared_ptr<BucketService> service)
      : ObjectReconciler(manager, "bucket", "example.test/bucket"), service_(std::move(service)) {}

 private:
  Task<StatusUpdate> apply(Writer& writer) override {
    auto& status = writer.status();
    if (!status.conditions.is_true("Ready")) {
      if (status.id.empty()) status.id = new_id(writer);
      DAVIT_CO_CHECK(co_await writer.commit_before_call());
      DAVIT_CO_CHECK(co_await service_->create(status.id));
    }
    co_return StatusUpdate{.status = true, .reason = "Created", .message = "The bucket exists"};
  }

  Task<std::optional<StatusUpdate>> clean_up(Writer& writer) override {
    const auto id = writer.status().id.empty() ? new_id(writer) : writer.status().id;
    DAVIT_CO_CHECK(co_await writer.commit_before_call());
    DAVIT_CO_CHECK(co_await service_->remove(id));
    co_return std::nullopt;
  }

  static std::string new_id(const Writer& writer) {
    return runtime::derive_owner_id(Bucket::resource, writer.metadata());
  }

  std::shared_ptr<BucketService> service_;
};

inline void add_bucket_controller(runtime::Manager& manager,
                                  std::shared_ptr<BucketService> service) {
  runtime::add_controller(manager, std::make_shared<BucketReconciler>(manager, std::move(service)));
}

}  // namespace example
