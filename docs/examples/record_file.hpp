#pragma once

#include <cerrno>
#include <cstring>
#include <filesystem>
#include <fstream>

#include <fcntl.h>
#include <unistd.h>

#include <davit/cloud/owned/record.hpp>
#include <davit/core/file.hpp>
#include <davit/core/random.hpp>

namespace example {

/// For one process at a time.
struct RecordFile {
  std::filesystem::path path;

  /// If there is no file, a record with a mark that nothing has borne.
  [[nodiscard]] davit::Result<davit::owned::Record> load() const {
    const auto text = davit::read_file(path);
    if (!text && text.error().code == davit::Code::not_found) {
      return davit::owned::Record{.mark = {"my-program", davit::make_system_random()->uuid()}};
    }
    DAVIT_CHECK(text);
    DAVIT_TRY(const auto document, davit::json::Document::parse(*text));
    return davit::owned::Record::from_json(document.root());
  }

  /// A crash or a power cut leaves the old record or the new one, never a piece of either.
  [[nodiscard]] davit::Result<void> save(const davit::owned::Record& record) const {
    const auto draft = path.string() + ".new";
    std::ofstream out(draft);
    out << davit::json::write(record.to_json()) << std::flush;
    if (out && sync(draft) && std::rename(draft.c_str(), path.c_str()) == 0 &&
        sync(std::filesystem::absolute(path).parent_path())) {
      return davit::ok();
    }
    return davit::fail(davit::Code::internal, "save {}: {}", path.string(), std::strerror(errno));
  }

  static bool sync(const std::filesystem::path& file) {
    const int descriptor = ::open(file.c_str(), O_RDONLY | O_CLOEXEC);
    const bool synced = descriptor >= 0 && ::fsync(descriptor) == 0;
    return ::close(descriptor) == 0 && synced;
  }
};

}  // namespace example
