#include "sweep/session/skip_request.h"

#include <fcntl.h>

#include "results/store/disk.h"

namespace sweep {
namespace {

std::filesystem::path skip_request_file(const results::RunFolder& folder,
                                        const results::AttemptStart& attempt) {
  return folder.attempt_folder(attempt.trial_id, attempt.number) / "skip-requested";
}

}  // namespace

void request_skip(const results::RunFolder& folder, const results::AttemptStart& attempt) {
  results::OpenFile(skip_request_file(folder, attempt), O_WRONLY | O_CREAT).sync();
}

bool has_skip_request(const results::RunFolder& folder, const results::AttemptStart& attempt) {
  std::error_code ignored;
  return exists(skip_request_file(folder, attempt), ignored);
}

}  // namespace sweep
