#include <gmock/gmock.h>

#include "results/metrics/lines/pattern.h"
#include "tests/support/files.h"
#include "tests/sweep/preset_logs.h"

namespace sweep {
namespace {

const std::string a_traceback =
    "Traceback (most recent call last):\n  File \"train.py\", line 4, in <module>\n    main()\n";

std::string with_prefix(const std::string& prefix, const std::string& log) {
  std::string prefixed = prefix;
  for (const char c : log) prefixed += c == '\n' ? "\n" + prefix : std::string(1, c);
  return prefixed;
}

void expect_causes_with_any_prefix(const std::vector<std::pair<std::string, std::string>>& cases) {
  for (const auto& [cause, log] : cases)
    for (const char* prefix :
         {"", "[rank3]: ", "node01: ", "[1,0]<stderr>:", "12: ", "2026-09-01T09:00:00Z "})
      EXPECT_EQ(cause_name(scanned_with("tf_cnn_benchmarks", with_prefix(prefix, log))), cause)
          << prefix << log;
}

TEST(Causes, KnowTodaysSpellings) {
  expect_causes_with_any_prefix(
      {{"gpu_oom", a_traceback + "RuntimeError: Triton Error [CUDA]: out of memory"},
       {"gpu_oom", a_traceback + "RuntimeError: CUDA driver error: out of memory"},
       {"gpu_oom",
        a_traceback + "RuntimeError: common.cu:90 in function f: CUDA Error: out of memory"},
       {"gpu_oom", "XlaRuntimeError: RESOURCE_EXHAUSTED: Failed to allocate request for 2.99GiB"},
       {"gpu_oom", "MemoryError: std::bad_alloc: out_of_memory: CUDA error at: rmm/mr"},
       {"gpu_oom", a_traceback + "ValueError: No available memory for the cache blocks. Try"},
       {"host_oom", a_traceback + "MemoryError"},
       {"kernel_too_large", "triton.runtime.errors.OutOfResources: out of resource: shared memory"},
       {"illegal_memory_access",
        "NCCL WARN Cuda failure 700 'an illegal memory access was "
        "encountered'\nncclUnhandledCudaError: Call"},
       {"gpu_busy", "RuntimeError: CUDA error: CUDA-capable device(s) is/are busy or unavailable"},
       {"gpu_missing", a_traceback + "RuntimeError: No CUDA GPUs are available"},
       {"gpu_missing", "RuntimeError: CUDA error: invalid device ordinal"},
       {"nvlink_error",
        "CUDA error: Invalid access of peer GPU memory over nvlink or a hardware error"},
       {"fabric_not_ready",
        "UserWarning: Error 802: system not yet initialized\n" + a_traceback +
            "ValueError: ProcessGroupNCCL is only supported with GPUs, no GPUs found!"},
       {"too_many_open_files", a_traceback + "OSError: [Errno 24] Too many open files"},
       {"docker_no_gpu_runtime",
        "docker: failed to discover GPU vendor from CDI: no known GPU vendor"},
       {"duplicate_gpu", "ncclInvalidUsage: x\nDuplicate GPU detected : rank 0 and rank 4 both on"},
       {"duplicate_gpu",
        "NCCL WARN Multiple Ranks are using the same GPU/Partition. Set "
        "NCCL_MULTI_RANK_GPU_ENABLE=1 to"},
       {"killed", "api.py:869] failed (exitcode: -9) local_rank: 3 (pid: 104) of binary: python"},
       {"killed",
        "prterun noticed that process rank 0 with PID 4 on node n exited on\nsignal 9 (Killed)."},
       {"segfault", "Fatal Python error: Segmentation fault"},
       {"rendezvous_timeout", a_traceback + "torch.distributed.DistStoreError: Timed out after 901 "
                                            "seconds waiting for clients. 1/2 clients joined."},
       {"wrong_interface",
        "RuntimeError: Gloo connectFullMesh failed with SO_ERROR: Connection refused, "
        "remote=[127.0.1.1]:14000"},
       {"nan_loss",
        "RuntimeError: Unexpected result nan (message='found NaN in local grad norm for bucket "
        "#0')"},
       {"nan_loss",
        a_traceback +
            "Exception: Current loss scale already at minimum - cannot decrease scale anymore."}});
}

TEST(Causes, AreNeverAHarmlessLine) {
  const std::string mistake =
      a_traceback + "ValueError: hidden size 1000 is not divisible by 16 heads";
  const std::string missing =
      a_traceback + "FileNotFoundError: [Errno 2] No such file or directory: 'a'";
  expect_causes_with_any_prefix(
      {{"none", "df: /home/user/.triton/autotune: No such file or directory"},
       {"none", "cat: /etc/motd: No such file or directory\n" + mistake},
       {"none", "Exception ignored in atexit callback: <function f>\n" + missing},
       {"none",
        "[W729 10:15:17.5 TCPStore.cpp:125] [c10d] recvValue failed: Connection reset by peer"},
       {"none", "E0517 No valid triton configs. OutOfMemoryError: out of resource: triton_mm"},
       {"none", "Compile with `TORCH_USE_CUDA_DSA` to enable device-side assertions."},
       {"none", "CUDA out of memory.\ntotal images/sec: 5\n" + a_traceback + "RuntimeError: other"},
       {"file_not_found", "CUDA out of memory. Trying the slow kernel\n" + missing},
       {"gpu_oom", a_traceback +
                       "torch.OutOfMemoryError: CUDA out of memory.\nDuring handling of the above "
                       "exception, another exception occurred:\n" +
                       mistake}});
}

TEST(Causes, AreToldApartByTheLinesOfTheirPrograms) {
  const std::vector<std::pair<std::string, std::string>> cases = {
      {"gpu_oom", "CUBLAS_STATUS_ALLOC_FAILED\nRuntimeError: CUDA out of memory. Tried to"},
      {"gpu_oom", "NCCL WARN Cuda failure 2 'out of memory'\nncclUnhandledCudaError: Call"},
      {"gpu_oom", "ResourceExhaustedError: Out of memory error on GPU 0. Cannot allocate"},
      {"gpu_oom", "MemoryError: \nOut of memory error on GPU 0. Cannot allocate 1GB"},
      {"host_oom", "slurmstepd: error: Detected 1 oom_kill event in StepId=1.0"},
      {"host_oom",
       "ResourceExhaustedError: x\nOOM when allocating tensor with shape[9] and type "
       "float on /job:localhost/device:CPU:0 by allocator cpu"},
      {"host_oom", "numpy.core._exceptions._ArrayMemoryError: Unable to allocate 9 GiB"},
      {"host_oom", "MemoryError"},
      {"nccl_error", "Test NCCL failure common.cu:958 'internal error'"},
      {"nccl_timeout", "Watchdog caught collective operation timeout\nNCCL error: remote"},
      {"address_in_use", "OSError: [Errno 98] Address already in use"},
      {"shm_too_small", "unable to write to file </torch_1_2>: No space left on device (28)"},
      {"disk_full", "OSError: [Errno 28] No space left on device"},
      {"nan_loss", "10  images/sec: 9.0 +/- 0.1 (jitter = 0.2)      nan"},
      {"nan_loss", "{'loss': nan, 'epoch': 0.1}"},
      {"nan_loss", "step: 3  loss:     nan  memory: 1GiB"},
      {"nan_loss", "Connection reset by peer\nNanLossDuringTrainingError: NaN loss"},
      {"gpu_hardware", "NVRM: Xid (PCI:0000:3b:00): 79, GPU has fallen off the bus."},
      {"driver_mismatch", "Failed to initialize NVML: Driver/library version mismatch"},
      {"docker_no_gpu_runtime", "daemon: unknown or invalid runtime name: nvidia."},
      {"missing_library", "ModuleNotFoundError: No module named 'torch'"},
      {"cuda_library_error", "Could not create cudnn handle: CUDNN_STATUS_INTERNAL_ERROR"},
      {"file_not_found", "python: can't open file 'a.py': [Errno 2] No such file or directory"},
      {"file_not_found", "sh: 1: python: not found"},
      {"time_limit", "Connection reset by peer\n*** JOB 1 CANCELLED AT 9 DUE TO TIME LIMIT ***"},
      {"peer_lost", "loss: nan\n[gloo/transport/tcp/pair.cc:534] Connection closed by peer"},
      {"none", "failed to allocate 2.88G from device: CUDA_ERROR_OUT_OF_MEMORY: out of memory"},
      {"none",
       "NCCL INFO NET/Plugin: libnccl-net.so: cannot open shared object file: No such file "
       "or directory"},
      {"none", "NCCL WARN Failed to open libibverbs.so[.1]"},
      {"none", "accuracy=nan | number of nan iterations:   0 | val.loss : nan"}};
  for (const auto& [cause, log] : cases)
    EXPECT_EQ(cause_name(scanned_with("tf_cnn_benchmarks", log)), cause) << log;
}

TEST(Causes, EachHaveALiteralLongEnoughToSkimLogsBy) {
  for (const results::Cause& cause : builtin_causes())
    for (const std::string& pattern : cause.patterns)
      EXPECT_THAT(results::Pattern(pattern).literals(7), testing::Not(testing::IsEmpty()))
          << pattern;
}

TEST(Causes, EachHaveTheirPlaceInTheTroubleshootingPage) {
  const std::string page = support::read_file(support::source_folder() / "docs/troubleshooting.md");
  for (const results::Cause& cause : builtin_causes())
    EXPECT_NE(page.find("`" + cause.name + "`"), std::string::npos) << cause.name;
}

}  // namespace
}  // namespace sweep
