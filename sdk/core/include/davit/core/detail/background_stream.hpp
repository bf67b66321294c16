#pragma once

#include <memory>
#include <ostream>

namespace davit::detail {

/// A stream to a file descriptor that never holds its writer up, for logs.
///
/// Each flush hands its text to a thread, which writes it, and tries again if that fails. Once
/// 1 MiB is waiting, a flush drops its text and sets `badbit`. The destructor waits a second at
/// most. The descriptor is not closed, and must stay open for the rest of the process.
class BackgroundStream : public std::ostream {
 public:
  explicit BackgroundStream(int descriptor);

 private:
  std::unique_ptr<std::streambuf> buffer_;
};

}  // namespace davit::detail
