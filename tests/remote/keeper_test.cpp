#include <gmock/gmock.h>

#include "remote/keeper/shell_keeper.h"
#include "remote/local/local_connection.h"
#include "tests/support/files.h"
#include "tests/support/program.h"

namespace remote {
namespace {

using ::testing::ElementsAre;

TEST(Ports, AreReadFromSsAndFromProcAlike) {
  for (const auto* text : {"LISTEN    0      128          0.0.0.0:22        0.0.0.0:*\n"
                           "TIME-WAIT 0      0      [::ffff:10.0.0.1]:50000 [::ffff:10.0.0.2]:7\n"
                           "LISTEN    0      1      [fe80::1]%eth0:50001          [::]:*\n",
                           "  sl  local_address rem_address   st tx_queue rx_queue\n"
                           "   0: 00000000:0016 00000000:0000 0A 00000000:00000000\n"
                           "   1: 0100000A:C350 0200000A:0007 06 00000000:00000000\n"
                           "   0: 000080FE000000000000000001000000:C351 "
                           "00000000000000000000000000000000:0000 0A 0\n"}) {
    const auto ports = parse_ports(text);
    EXPECT_THAT(ports.in_use, ElementsAre(22, 50000, 50001));
    EXPECT_THAT(ports.listening, ElementsAre(22, 50001));
  }
}

class OpenSpool : public ::testing::Test {
 protected:
  void TearDown() override { EXPECT_TRUE(keeper_.close(false)); }

  support::Outcome in_spool(const std::string& text) const {
    return support::run({"sh", "-c", "cd \"$0\" && " + text, spool_});
  }

  support::TempFolder temp_;
  std::string spool_ = temp_ / "tmp/sweep-0123abcd-here";
  std::filesystem::path unrelated_ = temp_.write("tmp/unrelated", "");
  std::unique_ptr<Connection> connection_ = connect_locally();
  ShellKeeper keeper_{*connection_, {.spool = {"0123abcd", "me@here", spool_}, .driver = "1-1"}};
};

TEST_F(OpenSpool, IsSparedBySystemdsCleaningOfTmp) {
  if (in_spool("command -v systemd-tmpfiles").status != 0) GTEST_SKIP() << "there is no systemd";
  ASSERT_TRUE(support::eventually([&] { return in_spool("! flock -n . true").status == 0; }));
  const auto rule = temp_.write("rule.conf", "e " + (temp_ / "tmp").string() + " - - - 0\n");
  const auto cleaned = support::run({"systemd-tmpfiles", "--clean", rule});
  EXPECT_FALSE(exists(unrelated_)) << cleaned;
  EXPECT_EQ(in_spool("test -s keeper.sh && test -d jobs").status, 0);
}

TEST_F(OpenSpool, LooksUsedToOtherCleanersButItsUploadLooksUnchanged) {
  const auto changed = in_spool(
      "mkdir work && echo >work/a && touch -d 2020-01-01 owner work/a && stat -c %z work/a");
  ASSERT_EQ(changed.status, 0) << changed;
  in_spool(keeper_command(spool_, "refresh_times"));
  EXPECT_EQ(in_spool("find owner -atime -1 -mtime +1").out, "owner\n");
  EXPECT_EQ(in_spool("stat -c %z work/a").out, changed.out);
  // Where reading sets no time at all, as under `noatime`, there is nothing to compare.
  const auto used = in_spool("find work/a -atime -1").out;
  EXPECT_EQ(used, in_spool("cat work/a >/dev/null; find work/a -atime -1").out);
}

TEST_F(OpenSpool, AStopperThatComesLateSparesTheNextContainerInItsFolder) {
  in_spool(R"(mkdir -p kept/w && echo 'touch kept/w/ended+exited+143+0' >kept/w/terminate)");
  const auto stop = keeper_command(spool_, "remember kept/w/supervisor $$") + " && " +
                    keeper_command(spool_, "stop_process kept/w") + " && ls kept/w/ended+*";
  EXPECT_EQ(in_spool(stop).out, "");
  EXPECT_EQ(in_spool("touch kept/w/stop+stopped+99999999999999 && " + stop).out,
            "kept/w/ended+exited+143+0\n");
  in_spool("rm -r kept");
}

TEST_F(OpenSpool, ClosingEndsAStopperThatIsStillAsleep) {
  in_spool(keeper_command(spool_, R"(detach "$PWD/jobs/released/stopper" sleep 600)"));
  const auto has_stopper = [&] {
    const auto label = "SWEEP_KEEPER=" + spool_ + "/jobs/released/stopper/";
    return !support::run({"sh", "-c", R"(grep -lasF "$0" /proc/[0-9]*/environ)", label})
                .out.empty();
  };
  ASSERT_TRUE(support::eventually(has_stopper));
  EXPECT_TRUE(keeper_.close(false));
  EXPECT_FALSE(has_stopper());
}

class KeptShape : public ::testing::Test {
 protected:
  static std::string shape_of(const ProcessSpec& process, Engine engine = Engine::docker) {
    const auto kept = kept_scripts({.engine = engine, .gpu_access = GpuAccess::gpus_flag},
                                   {"run", "me@here", "/tmp/sweep-run-h1"}, process);
    return kept ? kept->shape : "fresh";
  }

  static ProcessSpec worker() {
    return {.group = "a-1", .name = "worker-0", .image = "image", .slot = "worker-0"};
  }
};

TEST_F(KeptShape, IsTheSameForAnotherTrialsCommandAndVariables) {
  auto other = worker();
  other.group = "b-2";
  other.name = "worker-3";
  other.command = "train";
  other.env["RANK"] = "3";
  other.workdir = "/code";
  other.collect = {"profile"};
  EXPECT_EQ(shape_of(other), shape_of(worker()));
}

TEST_F(KeptShape, DiffersWithAllThatOnlyTheEngineCanSet) {
  std::vector<ProcessSpec> processes(9, worker());
  processes[1].image = "other";
  processes[2].mounts = {"/a:/a"};
  processes[3].container_options = {"--pids-limit=9"};
  processes[4].gpus = {1};
  processes[5].secrets["TOKEN"] = "TOKEN";
  processes[6].sees_upload = true;
  processes[7].env["UID"] = "7";
  processes[8].env["NVIDIA_DRIVER_CAPABILITIES"] = "all";
  std::set<std::string> shapes{"fresh"};
  for (const auto& process : processes) shapes.insert(shape_of(process));
  EXPECT_EQ(shapes.size(), processes.size() + 1);
}

TEST_F(KeptShape, IsNoneWhereATrialsProcessesCouldNotBeToldFromOthers) {
  for (const auto engine : {Engine::none, Engine::apptainer, Engine::pyxis}) {
    EXPECT_EQ(shape_of(worker(), engine), "fresh");
  }
  auto process = worker();
  for (const auto& options : std::vector<std::vector<std::string>>{
           {"--pid=host"}, {"--pid", "container:x"}, {"-itd"}, {"--restart=always"}}) {
    process.container_options = options;
    EXPECT_EQ(shape_of(process), "fresh") << options.front();
  }
}

}  // namespace
}  // namespace remote
