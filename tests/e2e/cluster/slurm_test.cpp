#include <nlohmann/json.hpp>

#include "tests/e2e/cluster/on_cluster.h"

namespace {

using support::eventually;

class OnSlurm : public OnCluster {
 protected:
  void SetUp() override {
    OnCluster::SetUp();
    if (IsSkipped() || HasFatalFailure()) return;
    cluster({"load", "slurm"});
  }

  // What shell text prints on the login node, without the last line break.
  std::string shell(const std::string& text) const {
    auto outcome = start_on_driver({"sh", "-c", text}).wait();
    EXPECT_EQ(outcome.status, 0) << text << outcome;
    if (outcome.out.ends_with('\n')) outcome.out.pop_back();
    return outcome.out;
  }

  // Someone else's work, though of the same user.
  std::string submit_other(const std::string& options) const {
    return shell("sbatch --parsable -J other -D / -o /dev/null --wrap 'sleep 999' " + options);
  }
  std::string state_of(const std::string& job) const {
    return shell("squeue -h -t all -o %T -j " + job);
  }
  bool becomes(const std::string& job, const std::string& state) const {
    return eventually([&] { return state_of(job) == state; });
  }
  // The states of the run's jobs, sorted.
  std::string our_states() const {
    return shell("squeue -h -o '%j %T' | sed -n 's/^sweep-[^ ]* //p' | sort | xargs");
  }
  std::string our_running_job() const {
    return shell("squeue -h -t R -o '%j %i' | sed -n 's/^sweep-[^ ]* //p'");
  }

  // Each trial's processes ignore TERM and wait for the gate.
  support::Background start_waiting(const std::string& settings, support::Options options = {}) {
    auto driver = start_sweep(experiment(settings + R"(
cpu: true
mounts: [/mnt:/mnt]
command: |
  trap '' TERM; echo started >>/mnt/t/starts; echo up
  until [ -e /mnt/t/go ]; do sleep 0.1; done; echo total images/sec: 1)"),
                              std::move(options));
    EXPECT_TRUE(support::eventually_logs(out(), "worker-0.stdout", "up")) << driver.err();
    return driver;
  }

  static bool says(support::Background& driver, const std::string& text) {
    return eventually([&] { return driver.err().find(text) != std::string::npos; });
  }

  static bool nothing_runs() { return std::ranges::all_of(all_hosts, runs_nothing_of_ours); }

  static constexpr const char* two_nodes = "slurm: true\nparameters: {num_nodes: 2}\n";
};

TEST_F(OnSlurm, OneFileGivesTheSameTableOverSshFromALoginNodeAndInsideSalloc) {
  folder().write("code/train", R"sh(case "$*" in *job_name=ps*) exec sleep 1000;; esac
gpus=${3#*=} batch=${4#*=}
echo "total images/sec: $((gpus * batch * $(echo $1 | tr , ' ' | wc -w))).$(cat made)")sh");
  experiment(R"(
servers: [h3, h4]
image: sweep-test
launcher: tf-ps
upload: code
setup: echo 5 >made
teardown: echo x >>/mnt/t/teardowns
command: sh train
parameters: {batch_size: 32, num_nodes: [1, 2]})");
  const std::string table = "\t# GPUs = 4\t# GPUs = 8\nBatch size = 32\t128.5\t256.5\n";
  EXPECT_EQ(sweep({"experiment.yaml", "-o", "ssh"}).out, table);

  const auto queued = sweep({"experiment.yaml", "--slurm", "-o", "out"});
  EXPECT_EQ(queued.status, 0) << queued;
  EXPECT_EQ(queued.out, table);
  EXPECT_THAT(queued.err, Not(HasSubstr("warning")));
  const auto jobs = fields("slurm_job");
  ASSERT_EQ(jobs.size(), 2);
  EXPECT_NE(jobs[0], jobs[1]);
  for (const auto& job : jobs) EXPECT_TRUE(becomes(job, "COMPLETED"));
  EXPECT_EQ(on("h1", "cat /mnt/t/teardowns").out, "x\nx\n");
  EXPECT_THAT(support::read_file(out() / "host-facts.json"), HasSubstr("Tesla V100"));

  copy(support::sweep_program(), folder() / "sweep");
  shell("chmod -R a+rwX .");
  const auto inside = start_on_driver({"salloc", "-N2", "--gpus-per-node=4", "./sweep",
                                       "experiment.yaml", "--slurm", "-o", "inside"})
                          .wait();
  EXPECT_EQ(inside.status, 0) << inside;
  EXPECT_EQ(inside.out, table);
  const auto job = support::trial_fields(folder() / "inside", "slurm_job");
  EXPECT_THAT(job, Each(AllOf(job.at(0), Not("null"))));
}

TEST_F(OnSlurm, InsideSbatchItUsesTheJobsNodesAndGpus) {
  // Until it ends, the first of h1's GPUs are not the job's.
  const auto other = submit_other("-w h1 --gpus=2");
  ASSERT_TRUE(becomes(other, "RUNNING"));
  support::run({"sh", "-c",
                R"("$0" login h1 sh -c 'cat >/mnt/t/sweep; chmod +x /mnt/t/sweep' <"$1")",
                support::source_folder() / "tests/cluster/cluster", support::sweep_program()});
  folder().write("job", R"(#!/bin/sh
./sweep --slurm --launcher each --verbose \
  -c 'echo "$(hostname) $CUDA_VISIBLE_DEVICES ${SLURM_NTASKS-none} total images/sec: 1"'
echo "status $?"
./sweep --slurm -n 3 -c true
./sweep check --slurm
)");
  const auto job = shell(
      "sbatch --parsable -w h[1-2] --ntasks-per-node=2 --gpus-per-task=1 -D /mnt/t -o log <job");
  EXPECT_TRUE(becomes(job, "COMPLETED"));
  shell("scancel " + other);
  EXPECT_THAT(on("h1", "cat /mnt/t/log").out,
              AllOf(HasSubstr("h1 2,3 none"), HasSubstr("h2 0,1 none"), HasSubstr("status 0"),
                    HasSubstr("3 nodes are asked for, but Slurm job " + job + " has 2"),
                    HasSubstr("ready")));
}

TEST_F(OnSlurm, DockerIsHandedTheJobsGpusByUuid) {
  const auto other = submit_other("-w h3 --gpus=3");
  ASSERT_TRUE(becomes(other, "RUNNING"));
  auto arguments = experiment(R"(
slurm: {options: [--nodelist=h3]}
image: sweep-test
gpus_per_node: 1
command: echo $NVIDIA_VISIBLE_DEVICES)");
  arguments.emplace_back("--share");
  const auto outcome = sweep(arguments);
  shell("scancel " + other);
  EXPECT_THAT(logs("worker-0.stdout"),
              ElementsAre(on("h3", "nvidia-smi -i 3 --query-gpu=uuid --format=csv,noheader").out))
      << outcome;
}

TEST_F(OnSlurm, ARejectedRequestIsAClearError) {
  const std::vector<std::pair<std::string, std::string>> cases{
      {"slurm: {partition: nowhere}", "Invalid partition name"},
      {"slurm: {options: [--colour=red]}", "unrecognized option '--colour=red'"},
      {"slurm: true\nparameters: {num_nodes: [1, 5]}",
       "--nodes=5` (allocation failure: Requested node"},
      {"slurm: true\ngpus_per_node: 5", "`sbatch --gpus-per-node=5 "}};
  for (const auto& [settings, cause] : cases) {
    const auto outcome = sweep(experiment(settings + "\ncommand: 'true'"));
    EXPECT_EQ(outcome.status, 2) << outcome;
    EXPECT_THAT(outcome.err, AllOf(HasSubstr("error: Slurm rejects"), HasSubstr(cause)));
    EXPECT_FALSE(exists(out()));
    EXPECT_EQ(sweep({"check", "experiment.yaml"}).status, 2);
  }

  // Slurm takes this one, and would let it wait for ever.
  const auto outcome = sweep(experiment("slurm: {partition: short}\ntimeout: 6m\ncommand: 'true'"));
  EXPECT_EQ(outcome.status, 2) << outcome;
  EXPECT_THAT(outcome.err, AllOf(HasSubstr("--time=16"), HasSubstr("(Partition")));
  EXPECT_THAT(
      sweep({"check", "experiment.yaml", "--timeout", "5m"}).out,
      AllOf(HasSubstr("--partition=short --gpus-per-node=4 --time=15"), HasSubstr("ready")));
  EXPECT_THAT(sweep({"qualify", "--slurm", "-n", "2"}).err, HasSubstr("salloc"));
}

TEST_F(OnSlurm, NodesThatFailThePreflightEndANewRunAndAreAvoidedLater) {
  const auto missing = sweep(experiment("slurm: true\nruntime: pyxis\nimage: x\ncommand: 'true'"));
  EXPECT_EQ(missing.status, 2) << missing;
  EXPECT_THAT(missing.err, HasSubstr("h1: its srun has no --container-image"));

  const auto outcome = sweep(experiment(R"(
slurm: true
repeats: 3
command: 'echo total images/sec: 1'
after_trial: '[ {{host}} != h1 ] || echo 0 >/run/fake-gpus/count')"));
  EXPECT_EQ(outcome.status, 0) << outcome;
  EXPECT_THAT(fields("hosts"), ElementsAre(R"(["h1"])", R"(["h2"])", R"(["h2"])"));
}

TEST_F(OnSlurm, NodesThatAreLostBeforeTheTrialBeginsUseUpItsRetries) {
  // The pre-flight needs no mkdir, but the keeper does.
  as_root("h1", R"(printf '#!/bin/sh\ncase "$*" in *.door) exec /bin/mkdir "$@";; esac; exit 1\n' \
>/usr/local/bin/mkdir; chmod 755 /usr/local/bin/mkdir)");
  auto driver =
      start_sweep(experiment("slurm: {options: [--nodelist=h1]}\nretries: 0\ncommand: 'true'"));
  EXPECT_TRUE(says(driver, "connection lost")) << driver.err();
  shell("scancel " + our_running_job());
  const auto outcome = driver.wait();
  as_root("h1", "rm /usr/local/bin/mkdir");
  EXPECT_EQ(outcome.status, 1) << outcome;
  EXPECT_THAT(fields("cause"), ElementsAre("allocation_ended"));
}

TEST_F(OnSlurm, CtrlCCancelsThisRunsJobsAndNoOthers) {
  const auto running = submit_other("-w h[3-4] --exclusive");
  const auto waiting = submit_other("--begin=now+1hour");
  ASSERT_TRUE(becomes(running, "RUNNING"));
  auto driver = start_waiting(std::string(two_nodes) + "image: sweep-test\npack: true\nrepeats: 2");
  ASSERT_TRUE(says(driver, "queued  num_nodes=2: job ")) << driver.err();
  EXPECT_EQ(our_states(), "PENDING RUNNING");
  driver.signal(SIGINT);
  EXPECT_EQ(driver.wait().status, 130);
  EXPECT_THAT(our_states(), AllOf(Not(HasSubstr("PENDING")), Not(HasSubstr("RUNNING"))));
  EXPECT_TRUE(nothing_runs());
  EXPECT_EQ(state_of(running), "RUNNING");
  EXPECT_EQ(state_of(waiting), "PENDING");
  shell("scancel " + running + " " + waiting);
}

TEST_F(OnSlurm, APreemptedTrialIsTriedAgain) {
  auto driver = start_waiting(std::string(two_nodes) + "image: sweep-test");
  const auto job = our_running_job();
  const auto urgent = submit_other("-p urgent -w h1 --exclusive");
  EXPECT_TRUE(says(driver, "Slurm job " + job + " was pre-empted")) << driver.err();
  open_gate();
  const auto outcome = driver.wait();
  shell("scancel " + urgent);
  EXPECT_EQ(outcome.status, 0) << outcome;
  EXPECT_THAT(fields("attempts"), ElementsAre("2"));
  EXPECT_THAT(fields("hosts"), ElementsAre(Not(HasSubstr("h1"))));
}

TEST_F(OnSlurm, ATrialWhoseNodeFailsIsTriedAgainElsewhere) {
  auto driver = start_waiting(two_nodes);
  const auto job = our_running_job();
  cluster({"kill", "h2"});
  // As the controller would after its SlurmdTimeout.
  cluster({"slurm", "scontrol", "update", "NodeName=h2", "State=DOWN", "Reason=test"});
  EXPECT_TRUE(says(driver, "a node of Slurm job " + job + " failed")) << driver.err();
  for (const auto* host : {"h1", "h3", "h4"}) on(host, "touch /mnt/t/go");
  const auto outcome = driver.wait();
  EXPECT_EQ(outcome.status, 0) << outcome;
  EXPECT_THAT(fields("attempts"), ElementsAre("2"));
}

TEST_F(OnSlurm, ContainersAreGoneBeforeACancelledJobIs) {
  // With the driver dead, only the nodes can do it, and Slurm kills them after KillWait.
  start_waiting("slurm: true\nimage: sweep-test").signal(SIGKILL);
  const auto job = our_running_job();
  ASSERT_FALSE(runs_nothing_of_ours("h1"));
  shell("scancel " + job);
  EXPECT_TRUE(becomes(job, "CANCELLED"));
  EXPECT_TRUE(nothing_runs());
}

TEST_F(OnSlurm, ADeadDriversJobsEndWithTheLeaseAndResumeRunsTheirTrialsAgain) {
  auto driver = start_waiting(
      "slurm: {options: [--nodelist=h1]}\nimage: sweep-test\nlease: 5s\nretries: 0\npack: true\n"
      "repeats: 2");
  ASSERT_TRUE(says(driver, "queued ")) << driver.err();
  const auto job = our_running_job();
  const auto waiting = shell("squeue -h -t PD -o %i");
  driver.signal(SIGKILL);
  EXPECT_TRUE(becomes(waiting, "CANCELLED"));
  EXPECT_TRUE(becomes(job, "COMPLETED"));
  EXPECT_TRUE(nothing_runs());
  open_gate();
  const auto outcome = sweep({"resume", "out"});
  EXPECT_EQ(outcome.status, 0) << outcome;
  EXPECT_THAT(fields("attempts"), ::testing::UnorderedElementsAre("2", "1"));
}

TEST_F(OnSlurm, ResumeReattachesToTheJobOfAKilledDriver) {
  start_waiting(std::string(two_nodes) + "image: sweep-test").signal(SIGKILL);
  const auto job = our_running_job();
  EXPECT_THAT(sweep({"clean", "out", "--dry-run"}).out, HasSubstr("would cancel Slurm job " + job));
  auto driver = start_sweep({"resume", "out"});
  EXPECT_TRUE(says(driver, "re-attaching")) << driver.err();
  open_gate();
  const auto outcome = driver.wait();
  EXPECT_EQ(outcome.status, 0) << outcome;
  EXPECT_THAT(fields("slurm_job"), ElementsAre(job));
  EXPECT_EQ(on("h2", "cat /mnt/t/starts").out, "started\n");
  EXPECT_THAT(logs("worker-1.stdout"), ElementsAre("up\ntotal images/sec: 1\n"));
}

TEST_F(OnSlurm, InsideAnAllocationResumeReattachesAndTheAllocationIsLeftAlone) {
  const auto job = submit_other("-N2 --exclusive");
  ASSERT_TRUE(becomes(job, "RUNNING"));
  const support::Options inside{{{"SLURM_JOB_ID", job}}};
  start_waiting(two_nodes, inside).signal(SIGKILL);
  auto driver = start_sweep({"resume", "out"}, inside);
  EXPECT_TRUE(says(driver, "re-attaching")) << driver.err();
  open_gate();
  const auto outcome = driver.wait();
  EXPECT_EQ(outcome.status, 0) << outcome;
  EXPECT_EQ(on("h1", "cat /mnt/t/starts").out, "started\n");
  EXPECT_TRUE(eventually(nothing_runs));
  EXPECT_EQ(state_of(job), "RUNNING");
  shell("scancel " + job);
}

TEST_F(OnSlurm, CleanCancelsTheJobsOfADeadRun) {
  start_waiting("slurm: true").signal(SIGKILL);
  const auto job = our_running_job();
  EXPECT_EQ(sweep({"clean", "out"}).out, "cancelled Slurm job " + job + "\n");
  EXPECT_TRUE(becomes(job, "CANCELLED"));
}

TEST_F(OnSlurm, TimeInTheQueueIsShownAndIsNotTheTrials) {
  const auto other = submit_other("-N4 --exclusive");
  ASSERT_TRUE(becomes(other, "RUNNING"));
  auto driver = start_sweep(experiment("slurm: true\ncommand: 'echo total images/sec: 1'"));
  ASSERT_TRUE(says(driver, "waits (")) << driver.err();
  const auto now = [] {
    return std::chrono::duration<double>(std::chrono::system_clock::now().time_since_epoch())
        .count();
  };
  const double seen_waiting = now();
  EXPECT_THAT(sweep({"status", "out"}).out, HasSubstr("num_nodes=1: job "));
  const double freed = now();
  shell("scancel " + other);
  const auto outcome = driver.wait();
  EXPECT_THAT(outcome.err, HasSubstr(" in the queue")) << outcome;
  const auto trial = support::report_of(out()).at("trials").at(0);
  EXPECT_GT(trial.at("queued_seconds"), freed - seen_waiting);
  EXPECT_GT(trial.at("started"), freed);
  EXPECT_LT(trial.at("seconds"), now() - freed);
}

TEST_F(OnSlurm, PackKeepsSeveralJobsGoingUpToItsLimit) {
  auto driver = start_waiting("slurm: {max_jobs: 3}\npack: true\nrepeats: 4\nsetup: 'true'");
  EXPECT_TRUE(eventually([&] {
    return logs("worker-0.stdout") == std::vector<std::string>(3, "up\n");
  })) << driver.err();
  EXPECT_EQ(our_states(), "RUNNING RUNNING RUNNING");
  open_gate();
  const auto outcome = driver.wait();
  EXPECT_EQ(outcome.status, 0) << outcome;
  EXPECT_THAT(fields("status"), ElementsAre("ok", "ok", "ok", "ok"));
}

// The stand-in for Pyxis notes srun's container options, and runs the real step without them.
TEST_F(OnSlurm, APyxisContainerIsAStepOfTheJob) {
  as_root("h1", R"(cd /usr/local/bin; printf '#!/bin/sh\necho 3.5.0\n' >enroot; cat >srun <<'END'
#!/bin/sh
[ "$1" != --help ] || exec echo '--container-image=[USER@][REGISTRY#]IMAGE[:TAG]|PATH'
for word; do
  shift
  case $word in
    --container-* | --no-container-*) echo "$word" >>/mnt/t/options ;;
    *) set -- "$@" "$word" ;;
  esac
done
exec /usr/bin/srun "$@"
END
chmod 755 srun enroot)");
  const auto outcome = sweep(experiment(R"(
slurm: {options: [--nodelist=h1]}
runtime: pyxis
image: nvcr.io/nvidia/pytorch:24.01-py3
gpus_per_node: 2
command: 'echo "$SLURM_STEP_NUM_TASKS ${SLURM_NTASKS-none} $CUDA_VISIBLE_DEVICES total images/sec: 1"')"));
  as_root("h1", "rm /usr/local/bin/srun /usr/local/bin/enroot");
  EXPECT_EQ(outcome.status, 0) << outcome;
  EXPECT_THAT(logs("worker-0.stdout"), ElementsAre("1 none 0,1 total images/sec: 1\n"));
  EXPECT_THAT(on("h1", "cat /mnt/t/options").out,
              AllOf(HasSubstr("--container-image=nvcr.io#nvidia/pytorch:24.01-py3\n"),
                    HasSubstr(":/sweep/files\n")));
}

}  // namespace
