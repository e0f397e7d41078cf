#include "tests/e2e/cluster/on_cluster.h"

namespace {

using ClusterFiles = OnCluster;

TEST_F(ClusterFiles, WhatIsMountedInTheUploadIsLeftAlone) {
  folder().write("code/data/hidden", "");
  on("h1", "mkdir /mnt/t/store /mnt/t/volume; echo set >/mnt/t/store/set");
  auto driver = start_sweep(experiment(R"(
servers: [h1]
cpu: true
image: sweep-test
reuse: true
repeats: 2
upload: code
mounts: [/mnt/t/volume:/sweep/work/new/volume]
setup: mkdir 'made here'; pwd >/mnt/t/work; echo waiting; until [ -e /mnt/t/go ]; do sleep 0.1; done
after_trial: echo >>data/log; echo >>'made here/log2'
command: "echo >>new/volume/log; echo total images/sec: 1")"));
  ASSERT_TRUE(support::eventually_logs(out(), "setup-0.stdout", "waiting")) << driver.err();
  as_root(
      "h1",
      "cd $(cat /mnt/t/work) && for at in data made*; do mount --bind /mnt/t/store \"$at\"; done");
  open_gate();
  const auto outcome = driver.wait();
  as_root("h1", "cd $(cat /mnt/t/work) && umount data made*");
  EXPECT_THAT(fields("status"), ElementsAre("ok", "ok")) << outcome;
  EXPECT_EQ(on("h1", "cd /mnt/t; cat store/set store/log store/log2 volume/log").out,
            "set\n\n\n\n\n\n\n");
  EXPECT_EQ(sweep({"clean", "out"}).status, 0);
}

TEST_F(ClusterFiles, WhatTheSetupBuiltInAContainerIsPutBackWithoutAnotherSetup) {
  folder().write("code/empty", "");
  const auto outcome = sweep(experiment(R"(
servers: [h1]
cpu: true
image: sweep-test
repeats: 2
upload: code
setup: docker run --rm --network=none -v $PWD:/w sweep-test sh -c 'mkdir /w/build; echo built >/w/build/a'
command: "cat build/*; echo more | tee -a build/a >build/b; echo total images/sec: 1 >&2")"));
  EXPECT_THAT(logs("worker-0.stdout"), ElementsAre("built\n", "built\n")) << outcome;
  EXPECT_THAT(logs("setup-0.stdout"), ElementsAre(""));
}

TEST_F(ClusterFiles, MetricsAreReadFromAContainersOwnFolders) {
  const auto outcome = sweep(experiment(R"(
servers: [h1]
cpu: true
image: sweep-test
launcher: each
metrics:
  - {name: here, file: r.json, json: a}
  - {name: there, file: /tmp/r.json, json: a}
  - {name: huge, file: huge.json, json: a}
command: |
  echo '{"a": 1}' >r.json; echo '{"a": 2}' >/tmp/r.json; truncate -s 5G huge.json)"));
  EXPECT_THAT(fields("metrics"), ElementsAre(R"({"here":1.0,"there":2.0})")) << outcome;
  EXPECT_THAT(fields("warnings"), ElementsAre(HasSubstr("huge.json is larger")));
  EXPECT_THAT(logs("huge.json"), testing::IsEmpty());
}

TEST_F(ClusterFiles, AMountedFileGivesNoEarlierTrialsValues) {
  on("h1", "mkdir -m 777 /mnt/t/lasting");
  const auto run = [&](const std::string& where) {
    const auto outcome = sweep(experiment(where + R"(
servers: [h1]
cpu: true
launcher: each
workdir: /mnt/t/lasting
parameters: {x: [9, 4]}
metrics:
  - {name: appended, file: all.log, regex: '(\d+)', over_time: max}
  - {name: listed, file: list.json, json: '*', over_time: max}
command: echo {{x}} >>all.log; echo "[$(paste -sd, all.log)]" >list.json)"));
    EXPECT_THAT(fields("metrics"),
                ElementsAre(R"({"appended":9.0,"listed":9.0})", R"({"appended":4.0})"))
        << outcome;
    EXPECT_THAT(fields("warnings"), ElementsAre("[]", HasSubstr("list.json still has")));
  };
  run("image: sweep-test\nmounts: [/mnt/t/lasting]");
  std::filesystem::remove_all(out());
  on("h1", "rm /mnt/t/lasting/*");
  leave_only_busybox("h1");
  run("");
}

TEST_F(ClusterFiles, AContainerOfAnotherUserCanReadPrivateCredentials) {
  permissions(folder().write("code/.env", "word\n"), std::filesystem::perms::owner_read);
  const auto outcome = sweep(experiment(R"(
servers: [h1]
cpu: true
image: sweep-test
container_options: [--user=4321]
upload: [code, code/.env]
command: "cat .env; echo total images/sec: 1 >&2")"));
  EXPECT_THAT(logs("worker-0.stdout"), ElementsAre("word\n")) << outcome;
}

TEST_F(ClusterFiles, BusyBoxAlonePutsTheUploadBack) {
  leave_only_busybox("h1");
  folder().write("code/sub/sent", "sent\n");
  const auto outcome = sweep(experiment(R"(
servers: [h1]
cpu: true
repeats: 2
upload: code
before_trial: 'true'
collect: ['**/ckpt']
command: "cat sub/*; ls; echo more >>sub/sent; echo w >ckpt; echo total images/sec: 1 >&2")"));
  EXPECT_THAT(logs("worker-0.stdout"), ElementsAre("sent\nsub\n", "sent\nsub\n")) << outcome;
  EXPECT_THAT(logs("ckpt"), ElementsAre("w\n", "w\n"));
  EXPECT_THAT(outcome.err, AllOf(HasSubstr("sent: sub/sent;"), Not(HasSubstr("done again"))));
}

TEST_F(ClusterFiles, AContainerThatIsKilledStillYieldsWhatTheHostCanSee) {
  folder().write("code/old", "");
  const auto outcome = sweep(experiment(R"(
servers: [h1]
cpu: true
image: sweep-test
upload: code
collect: ['*', /tmp/inside]
command: echo 1 >here; echo 2 >{{trial_dir}}/there; echo 3 >/tmp/inside; kill -KILL $PPID; sleep 99)"));
  EXPECT_THAT(logs("here"), ElementsAre("1\n")) << outcome;
  EXPECT_THAT(logs("there"), ElementsAre("2\n"));
  EXPECT_THAT(logs("old"), ElementsAre());
  EXPECT_THAT(outcome.err, HasSubstr("gone before /tmp/inside could be taken"));
}

}  // namespace
