#include <string>

#include "tests/e2e/cluster/on_cluster.h"

namespace {

class SlowUpload : public OnCluster {
 protected:
  void SetUp() override {
    OnCluster::SetUp();
    if (IsSkipped() || HasFatalFailure()) return;
    on("h1", "rm -rf ~/.cache/sweep");
  }

  static long mirrored_kilobytes() {
    return std::stol("0" + on("h1", "du -sk ~/.cache/sweep/uploads").out);
  }
  static bool has_more_than(long kilobytes) {
    return support::eventually([&] { return mirrored_kilobytes() > kilobytes; });
  }
  static bool falls_idle() {
    return support::eventually(
        [] { return on("h1", "pgrep -u $USER 'docker|tar|head'").out.empty(); });
  }
};

TEST_F(SlowUpload, GoesOnAfterACutAndAfterCtrlC) {
  resize_file(folder().write("code/data", "start"), 20'000'000);
  const auto arguments = experiment(R"(
servers: [h1]
cpu: true
upload: code
command: "head -c 5 data; wc -c <data; echo total images/sec: 1 >&2")");
  cluster({"limit", "h1", "4mbit"});
  auto driver = start_sweep(arguments);
  ASSERT_TRUE(has_more_than(200));
  const std::string identify = "stat -c '%i %w' ~/.cache/sweep/uploads/*/files/code/data";
  const auto first_part = on("h1", identify).out;
  cluster({"restart-sshd", "h1"});
  ASSERT_TRUE(has_more_than(mirrored_kilobytes() + 400));
  driver.signal(SIGINT);
  const auto interrupted = driver.wait();
  EXPECT_EQ(interrupted.status, 128 + SIGINT);
  EXPECT_THAT(interrupted.err, HasSubstr("connecting again"));
  cluster({"limit", "h1", "0"});
  EXPECT_TRUE(falls_idle());

  const auto outcome = sweep(arguments);
  EXPECT_THAT(logs("worker-0.stdout"), ElementsAre("start20000000\n")) << outcome;
  EXPECT_EQ(on("h1", identify).out, first_part);
}

TEST_F(SlowUpload, AnImageArrivesAlthoughItsCopyIsCutBothWays) {
  // Larger than all buffers on the way, so that its sender is still at work when it is cut.
  const auto built = on("h2", R"(
      id=$(docker create sweep-test dd if=/dev/zero of=/pad bs=1M count=24) &&
      docker start -a $id && docker export $id | docker import - local/cut && docker rm $id)");
  ASSERT_EQ(built.status, 0) << built;
  for (const auto* host : {"h1", "h2"}) cluster({"limit", host, "2mbit"});
  auto driver = start_sweep(experiment(
      "servers: h[1-2]\ncpu: true\nimage: local/cut\ncommand: 'echo total images/sec: 1'"));
  EXPECT_TRUE(support::eventually([] {
    return on("h2", "[ $(sed -n 's/^wchar: //p' /proc/$(pgrep -x tail)/io) -gt 100000 ]").status ==
           0;
  }));
  cluster({"restart-sshd", "h2"});
  cluster({"limit", "h2", "0"});
  EXPECT_TRUE(has_more_than(200));
  cluster({"restart-sshd", "h1"});
  cluster({"limit", "h1", "0"});
  const auto outcome = driver.wait();
  EXPECT_EQ(outcome.status, 0) << outcome;
  EXPECT_THAT(outcome.err, AllOf(HasSubstr("h1: the "), HasSubstr("connecting again")));
  EXPECT_EQ(on("h1", "ls ~/.cache/sweep/uploads").out, "");
  for (const auto* host : {"h1", "h2"}) on(host, "docker rmi local/cut");
}

TEST_F(SlowUpload, CtrlCEndsAPullThatHangs) {
  as_root("h1",
          R"(printf '%s\n' '#!/bin/sh' '[ "$1" != pull ] || exec flock /mnt/t/pull sleep 600' \
      'PATH=${PATH#*:} exec docker "$@"' >/mnt/t/docker; chmod +x /mnt/t/docker)");
  set_login_script("h1", "PATH=/mnt/t:$PATH");
  auto driver = start_sweep(experiment("servers: [h1]\ncpu: true\nimage: absent\ncommand: 'true'"));
  EXPECT_TRUE(support::eventually([] { return on("h1", "test -e /mnt/t/pull").status == 0; }));
  driver.signal(SIGINT);
  EXPECT_EQ(driver.wait().status, 128 + SIGINT);
  EXPECT_TRUE(
      support::eventually([] { return on("h1", "flock -n /mnt/t/pull true").status == 0; }));
}

}  // namespace
