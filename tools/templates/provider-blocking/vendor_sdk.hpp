#pragma once

#include <filesystem>
#include <fstream>
#include <iomanip>
#include <map>
#include <mutex>
#include <random>
#include <set>
#include <stdexcept>
#include <string>
#include <vector>

/// Stands in for a vendor's SDK: its calls block, and throw. Its cloud is a directory of files.
namespace vendor {

struct Error : std::runtime_error {
  enum Kind { no_such_server, cannot_connect, timed_out };

  Error(Kind why, const std::string& message) : runtime_error(message), kind(why) {}

  Kind kind;
};

struct Server {
  std::string id;
  std::string name;
  std::string type;
  std::string ip;
  bool on = true;
  std::map<std::string, std::string> tags;
};

struct Page {
  std::vector<Server> servers;
  /// Empty on the last page.
  std::string next;
};

/// Threads may share it. Tests override its methods.
class Client {
 public:
  explicit Client(const std::filesystem::path& directory) {
    std::filesystem::create_directories(directory);
    directory_ = std::filesystem::canonical(directory);
  }
  virtual ~Client() = default;

  [[nodiscard]] std::string account() const { return directory_; }

  Server get_server(const std::string& id) {
    const auto lock = connect();
    return load(id);
  }

  Page list_servers(const std::string& after) {
    constexpr std::size_t page_size = 25;
    const auto lock = connect();
    std::set<std::string> ids;
    for (const auto& file : std::filesystem::directory_iterator(directory_)) {
      ids.insert(file.path().filename());
    }
    Page page;
    for (auto id = ids.upper_bound(after); id != ids.end() && page.next.empty(); ++id) {
      page.servers.push_back(load(*id));
      if (page.servers.size() == page_size) page.next = *id;
    }
    return page;
  }

  virtual Server create_server(Server server) {
    const auto lock = connect();
    std::random_device random;
    server.id = "s" + std::to_string(random()) + std::to_string(random());
    server.ip = "10";
    for (int byte = 0; byte < 3; ++byte) server.ip += '.' + std::to_string((random() % 254) + 1);
    save(server);
    return server;
  }

  void set_power(const std::string& id, bool on) {
    const auto lock = connect();
    auto server = load(id);
    server.on = on;
    save(server);
  }

  void delete_server(const std::string& id) {
    const auto lock = connect();
    std::filesystem::remove(directory_ / load(id).id);
  }

 protected:
  virtual std::unique_lock<std::mutex> connect() {
    if (std::filesystem::exists(directory_)) return std::unique_lock(mutex_);
    throw Error(Error::cannot_connect, account() + " is missing");
  }

 private:
  [[nodiscard]] Server load(const std::string& id) const {
    if (id.contains('/') || !std::filesystem::is_regular_file(directory_ / id)) {
      throw Error(Error::no_such_server, "there is no server " + id);
    }
    std::ifstream in(directory_ / id);
    Server server{.id = id};
    in >> std::quoted(server.name) >> std::quoted(server.type) >> server.ip >> server.on;
    if (!in) throw std::runtime_error("server " + id + " cannot be read");
    for (std::string key; in >> std::quoted(key);) in >> std::quoted(server.tags[key]);
    return server;
  }

  void save(const Server& server) const {
    std::ofstream out;
    out.exceptions(std::ios::failbit | std::ios::badbit);
    out.open(directory_ / server.id);
    out << std::quoted(server.name) << std::quoted(server.type) << server.ip << ' ' << server.on;
    for (const auto& [key, value] : server.tags) out << std::quoted(key) << std::quoted(value);
    out.close();
  }

  std::filesystem::path directory_;
  std::mutex mutex_;
};

}  // namespace vendor
