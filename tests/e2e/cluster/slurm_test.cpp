#include "tests/e2e/cluster/on_slurm.h"

namespace {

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
  // Two over SSH, and one on each node of each job, wherever Slurm has put it.
  std::string teardowns;
  for (const auto* host : {"h1", "h2", "h3", "h4"})
    teardowns += on(host, "cat /mnt/t/teardowns").out;
  EXPECT_EQ(teardowns, "x\nx\nx\nx\nx\n");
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

}  // namespace
