#include <fstream>
#include <thread>

#include <sys/stat.h>

#include <davit/core/file.hpp>
#include <davit/testing/matchers.hpp>

#include "support/files.hpp"

namespace davit::testing {
namespace {

using namespace std::string_view_literals;

TEST(Files, TextIsTheSameHoweverItWasSaved) {
  TempDir files;
  for (const auto bytes :
       {"\u00E9\n\nz"sv, "\u00E9\r\n\r\nz"sv, "\u00E9\r\rz"sv, "\uFEFF\u00E9\r\n\nz"sv}) {
    EXPECT_THAT(read_text_file(files.write("f", bytes)), IsOkAnd("\u00E9\n\nz"));
    EXPECT_THAT(read_file(files.path() / "f"), IsOkAnd(bytes));
  }
}

TEST(Files, ErrorsNameThePathAndTheCause) {
  TempDir files;
  EXPECT_THAT(read_file(files.path() / "gone"), FailsWith(Code::not_found, "/gone: No such file"));
  EXPECT_THAT(read_file(files.path()), FailsWith(Code::invalid_argument, "Is a directory"));
  for (const auto bytes : {"\xFF\xFEz\0"sv, "\xFE\xFF\0z"sv}) {
    EXPECT_THAT(read_text_file(files.write("f", bytes)),
                FailsWith(Code::invalid_argument, "/f: it is UTF-16; save it as UTF-8"));
  }
}

TEST(Files, ANulDoesNotCutAPathShort) {
  TempDir files;
  const auto path = files.write("f", "1").string().append("\0.pem"sv);
  EXPECT_THAT(read_file(path), FailsWith(Code::invalid_argument, "/f: the path goes on after"));
}

TEST(Files, TheLimitIsExact) {
  TempDir files;
  const auto file = files.write("f", "12345");
  EXPECT_THAT(read_file(file, 5), IsOk());
  EXPECT_THAT(read_file(file, 4), FailsWith(Code::invalid_argument, "limit of 4 bytes"));
}

TEST(FileReader, ReadsARegularFileAgainAndNeverWaitsForAPipeInItsPlace) {
  TempDir files;
  FileReader reader;
  EXPECT_THAT(reader.read_text(files.write("f", "1")), IsOkAnd("1"));
  const auto file = files.write("f", "2");
  EXPECT_THAT(reader.read_text(file), IsOkAnd("2"));
  std::filesystem::remove(file);
  EXPECT_THAT(reader.read_text(file), FailsWith(Code::not_found, "/f"));
  ASSERT_EQ(::mkfifo(file.c_str(), 0600), 0);
  EXPECT_THAT(reader.read_text(file), FailsWith(Code::failed_precondition, "/f: it has become"));
}

TEST(FileReader, ReadsAPipeOnce) {
  TempDir files;
  const auto pipe = files.path() / "pipe";
  ASSERT_EQ(::mkfifo(pipe.c_str(), 0600), 0);
  const std::jthread writer([&] { std::ofstream(pipe) << "once"; });
  FileReader reader;
  EXPECT_THAT(reader.read_text(pipe), IsOkAnd("once"));
  EXPECT_THAT(reader.read_text(pipe), IsOkAnd("once"));
  std::filesystem::remove(pipe);
  EXPECT_THAT(reader.read_text(pipe), IsOkAnd("once"));
}

}  // namespace
}  // namespace davit::testing
