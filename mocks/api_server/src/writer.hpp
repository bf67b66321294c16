#pragma once

#include <cstdint>
#include <string>

#include <davit/kube/client.hpp>

#include "refusal.hpp"
#include "storage.hpp"

namespace davit::testing::api {

/// What a write may change. `everything` is for a test's own hand.
enum class Reach : std::uint8_t { main, status, everything };

/// The server's rules for writing to one table. Each write gives the object that results, as JSON.
class Writer {
 public:
  Writer(Storage& storage, Table& table, bool dry_run = false)
      : storage_(&storage), table_(&table), dry_run_(dry_run) {}

  Outcome<std::string> create(const std::string& ns, json::Object body, Reach reach);
  Outcome<std::string> replace(const kube::ObjectKey& key, json::Object object, Reach reach);
  Outcome<std::string> patch(const kube::ObjectKey& key, const json::Object& patch, Reach reach);
  Outcome<std::string> remove(const kube::ObjectKey& key, const kube::DeleteOptions& options);

  [[nodiscard]] Outcome<json::Object> read(const kube::ObjectKey& key) const;

 private:
  Outcome<std::string> update(const kube::ObjectKey& key, const json::Object& before,
                              json::Object after, Reach reach);
  void name_new_object(json::Object& metadata) const;
  std::string store(json::Object object);
  std::string erase(const kube::ObjectKey& key, const json::Object& last_state);

  Storage* storage_;
  Table* table_;
  bool dry_run_;
};

kube::DeleteOptions delete_options_from(const json::Object& body);

}  // namespace davit::testing::api
