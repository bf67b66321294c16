#include "web_server.hpp"

#include <sstream>

#include <davit/fake/provider.hpp>
#include <davit/testing/matchers.hpp>
#include <davit/testing/simulation.hpp>

#include "record_file.hpp"

namespace example {
namespace {

using namespace davit;
using namespace std::chrono_literals;
using davit::testing::IsOk;
using davit::testing::Simulation;

TEST(WebServer, IsMadeOnceThroughALostReplyAndRemovedByAnotherProcess) {
  const RecordFile file{::testing::TempDir() + make_system_random()->uuid()};
  std::ostringstream log;
  Simulation sim;
  const auto provider = std::make_shared<fake::FakeProvider>(sim.context());
  const auto new_process = [&] { return BlockingCloud::on(sim, Cloud(sim.context(), provider)); };
  provider->behaviour().lag = 90s;
  provider->inject(
      {.operation = fake::Operation::create, .kind = fake::Fault::Kind::fail_after_effect});

  EXPECT_THAT(create_web(new_process(), file, log), IsOk());
  EXPECT_EQ(provider->instances().size(), 1U);

  EXPECT_THAT(remove_web(new_process(), file), IsOk());
  EXPECT_TRUE(provider->instances().empty() && provider->resources().empty());
  std::filesystem::remove(file.path);
}

}  // namespace
}  // namespace example
