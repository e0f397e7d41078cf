#include "sweep/backends/sagemaker/staging.h"

#include <fmt/format.h>

#include <cerrno>
#include <utility>

#include "remote/shell.h"
#include "remote/text.h"
#include "remote/upload/archive.h"
#include "remote/upload/upload.h"
#include "sweep/backends/sagemaker/settings.h"
#include "sweep/backends/shell/code_files.h"
#include "sweep/backends/shell/uploads.h"
#include "sweep/cli/errors.h"

namespace sweep {
namespace {

// job.sh moves upload/ into place, after links.sh has made the links.
remote::Archive archive_for_jobs(const remote::MirrorContent& content) {
  remote::Archive archive;
  std::string links = "mkdir -p upload\n";
  for (const auto& item : content.items) {
    const auto name =
        "upload" + (content.root.empty() ? "/" + item.name : item.name.substr(content.root.size()));
    if (item.kind == remote::MirrorItem::Kind::link) {
      links += remote::quote_all({"ln", "-s", "--", item.target, name}) + "\n";
    } else {
      archive.add_item(name, item);
    }
  }
  archive.add_text("links.sh", links);
  archive.end();
  return archive;
}

}  // namespace

Staging::Staging(const Experiment& experiment, std::string run_id)
    : experiment_(experiment), run_id_(std::move(run_id)) {
  if (experiment.upload.empty()) return;
  try {
    pack_upload();
  } catch (const remote::FileChanged& file) {
    throw UsageError(fmt::format(
        "upload: {} changed while it was read; stop what writes it, or move it out of the upload",
        file.what()));
  } catch (const std::filesystem::filesystem_error& error) {
    throw UsageError(fmt::format("upload: cannot read {} ({}); make it readable, or move it away",
                                 error.path1().string(), error.code().message()));
  }
}

void Staging::pack_upload() {
  const auto tree = upload_tree(experiment_);
  for (const auto& [name, entry] : tree.entries()) {
    if (!entry.is_credentials) continue;
    throw UsageError(fmt::format(
        "upload: {} holds credentials, which all who may read the bucket could read; remove it "
        "from `upload`, and give the job's role the rights",
        name.string()));
  }
  left_out_ = describe_left_out(tree);
  remote::FileMemo memo;
  const remote::Upload upload(tree, memo, {}, {});
  code_ = upload.fingerprint_without(files_beside_the_code(*experiment_.keys, tree, memo));

  auto archive = archive_for_jobs(upload.content());
  std::FILE* file = std::tmpfile();
  if (file != nullptr) archive_.reset(file, [](std::FILE* open) { std::fclose(open); });
  bool is_written = file != nullptr;
  for (auto bytes = archive.read(); is_written && !bytes.empty(); bytes = archive.read())
    is_written = std::fwrite(bytes.data(), 1, bytes.size(), file) == bytes.size();
  if (!is_written || std::fflush(file) != 0) {
    throw UsageError(
        fmt::format("upload: cannot pack it in /tmp ({}); make room there, or use `inputs`",
                    remote::errno_text(errno)));
  }
}

void Staging::put(const std::string& url, int file, const std::stop_token& stop) {
  was_used_ = true;
  sagemaker_aws(experiment_)
      .run({"s3", "cp", "-", url, "--only-show-errors"}, file,
           {.stop = stop, .retry_for = {}, .time_limit = std::chrono::hours(6)});
}

void Staging::provide(const TrainingRequest& request, const std::stop_token& stop) {
  if (!request.script_url.empty())
    put(request.script_url, remote::make_memory_file(request.script.text()).get(), stop);
  const std::lock_guard lock(mutex_);
  if (archive_) put(staged_upload_url(experiment_, run_id_), fileno(archive_.get()), stop);
  archive_.reset();
}

std::vector<std::string> remove_staged_files(const Experiment& experiment,
                                             const std::string& run_id, bool dry_run) {
  std::vector<std::string> command{"s3", "rm", staging_url(experiment, run_id), "--recursive"};
  if (dry_run) command.emplace_back("--dryrun");
  std::vector<std::string> urls;
  for (const auto& line : remote::split(sagemaker_aws(experiment).run(command), "\r\n")) {
    if (const auto at = line.find("s3://"); at != std::string::npos)
      urls.push_back(remote::trimmed(line.substr(at)));
  }
  return urls;
}

}  // namespace sweep
