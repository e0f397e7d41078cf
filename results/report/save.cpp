#include "results/report/save.h"

#include <fcntl.h>
#include <fmt/format.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <fstream>
#include <sstream>
#include <stdexcept>

#include "results/formats/tensorboard.h"
#include "results/report/own_reports.h"
#include "results/store/disk.h"
#include "results/store/old_layout.h"

namespace results {
namespace {

bool lies_within(const std::filesystem::path& path, const std::filesystem::path& folder) {
  const std::filesystem::path relative = path.lexically_relative(folder);
  return !relative.empty() && *relative.begin() != "..";
}

bool is_part_of_run(const RunFolder& folder, const std::filesystem::path& file) {
  std::vector parts{folder.journal_file(), folder.experiment_file(), folder.host_facts_file(),
                    folder.lock_file()};
  if (std::ranges::count(parts, file) > 0) return true;
  return exists(file) && (lies_within(file, folder.trials_folder()) ||
                          std::ranges::count(find_old_files(folder.root()), file, &OldFile::path));
}

// The shell has opened it already, and has emptied it if that was wanted.
bool names_open_stream(const std::filesystem::path& path) {
  const std::filesystem::path name = absolute(path).lexically_normal();
  return name == "/dev/stdout" || name == "/dev/stderr" || name.parent_path() == "/dev/fd" ||
         name.parent_path() == "/proc/self/fd";
}

// Throws unless a report may be written there. Returns the resolved path if it is within the run.
std::optional<std::filesystem::path> checked_report_path(const RunFolder& folder,
                                                         const std::filesystem::path& path) {
  std::error_code unresolved;
  const std::filesystem::path file = weakly_canonical(absolute(path), unresolved);
  if (!unresolved && is_directory(file)) throw_disk_error("write", path, EISDIR);
  const bool is_within_run = !unresolved && lies_within(file, folder.root());
  if (is_within_run && is_part_of_run(folder, file)) {
    throw std::runtime_error(
        fmt::format("{} is part of the run itself; write the report elsewhere", path.string()));
  }
  if (!unresolved && is_regular_file(file) && !holds_report_or_nothing(file)) {
    throw std::runtime_error(fmt::format(
        "{} exists and is not a report of sweep, so it stays as it is; name another file, or "
        "remove it first",
        path.string()));
  }
  return is_within_run ? std::optional(file) : std::nullopt;
}

void save_report_file(const RunFolder& folder, const std::filesystem::path& path,
                      const std::string& bytes) {
  if (names_open_stream(path)) return OpenFile(path, O_WRONLY | O_APPEND).write(bytes);
  if (const auto file = checked_report_path(folder, path))
    return store_file(folder.root(), *file, {bytes});
  if (path.has_parent_path()) create_folders(path.parent_path());
  OpenFile(path, O_WRONLY | O_CREAT | O_TRUNC).write(bytes);
}

void stream_into(const std::filesystem::path& path, std::ios::openmode mode,
                 const std::function<void(std::ostream&)>& write) {
  if (path.has_parent_path()) create_folders(path.parent_path());
  std::ofstream out(path, mode | std::ios::binary);
  if (!out) throw_disk_error("open", path, errno);
  out.exceptions(std::ios::badbit | std::ios::failbit);
  try {
    write(out);
    out.close();
  } catch (const std::ios::failure&) {
    if (errno != EPIPE) throw_disk_error("write", path, errno);
  }
}

}  // namespace

void save_large_report(const std::function<void(std::ostream&)>& write, const RunFolder& folder,
                       const std::filesystem::path& path) {
  if (names_open_stream(path)) return stream_into(path, std::ios::app, write);
  const RunFolder resolved(canonical(folder.root()));
  const auto file = checked_report_path(resolved, path);
  if (!file) return stream_into(path, std::ios::trunc, write);
  const auto draft = file->parent_path() / fmt::format(".sweep-stream-{}", ::getpid());
  try {
    stream_into(draft, std::ios::trunc, write);
    store_file(resolved.root(), *file, {draft});
  } catch (...) {
    ::unlink(draft.c_str());
    throw;
  }
  ::unlink(draft.c_str());
}

void save_report(const ReportFormat& format, const Summary& summary, const RunFolder& folder,
                 const std::filesystem::path& path) {
  const RunFolder resolved(canonical(folder.root()));
  if (format.write == nullptr) {
    create_folders(path);
    for (const auto& [name, bytes] : tensorboard_files(summary)) {
      save_report_file(resolved, path / name, bytes);
    }
    return;
  }
  std::ostringstream text;
  format.write(summary, text);
  save_report_file(resolved, path, text.str());
}

void save_page(const std::string& html, const std::filesystem::path& path) {
  save_report_file(RunFolder(""), path, html);
}

}  // namespace results
