#pragma once

#include <atomic>
#include <cstdio>
#include <memory>
#include <mutex>
#include <stop_token>
#include <string>
#include <vector>

#include "sweep/backends/sagemaker/request.h"

namespace sweep {

// What a run keeps in S3 for its jobs: its upload, and scripts that fit into no request.
class Staging {
 public:
  // Packs the upload, so that all jobs get the same files, and sends nothing yet. Throws
  // UsageError.
  Staging(const Experiment& experiment, std::string run_id);

  // Puts there what this job reads. Threads may call it at once. Throws AwsError.
  void provide(const TrainingRequest& request, const std::stop_token& stop);
  bool was_used() const { return was_used_; }
  // These two are empty without an upload.
  const std::string& code_fingerprint() const { return code_; }
  const std::string& note_on_left_out() const { return left_out_; }

 private:
  void pack_upload();
  void put(const std::string& url, int file, const std::stop_token& stop);

  const Experiment& experiment_;
  std::string run_id_;
  std::string code_;
  std::string left_out_;
  std::mutex mutex_;
  std::shared_ptr<std::FILE> archive_;  // until it has been sent
  std::atomic<bool> was_used_ = false;
};

// Returns the URLs that were there. Throws AwsError.
std::vector<std::string> remove_staged_files(const Experiment& experiment,
                                             const std::string& run_id, bool dry_run);

}  // namespace sweep
