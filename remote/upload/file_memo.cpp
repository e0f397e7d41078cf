#include "remote/upload/file_memo.h"

#include <fmt/format.h>
#include <sys/vfs.h>

#include <fstream>
#include <set>
#include <string_view>
#include <utility>

#include "remote/text.h"

namespace remote {
namespace {

// The file has a checksum, and then for each answer its key, a byte with its length, and its text.
constexpr std::size_t memo_key_size = 1 + sizeof(std::size_t) + sizeof(FileStamp);

template <typename Value>
std::string_view bytes_of(const Value& value) {
  return {reinterpret_cast<const char*>(&value), sizeof value};
}

std::string short_hash(std::string_view text) {
  const auto hash = std::hash<std::string_view>()(text);
  return std::string(bytes_of(hash));
}

// Others may make up the time of a change, as FAT and sshfs do, or tell of it late, as NFS does.
bool keeps_stamps(const std::filesystem::path& path) {
  // ext4, XFS, Btrfs, ZFS, F2FS, tmpfs and overlayfs
  static const std::set<std::uint32_t> kinds{0xEF53,     0x58465342, 0x9123683E, 0x2FC12FC1,
                                             0xF2F52010, 0x01021994, 0x794C7630};
  struct statfs status {};
  return statfs(path.c_str(), &status) == 0 &&
         kinds.contains(static_cast<std::uint32_t>(status.f_type));
}

void remove_unused_memos(const std::filesystem::path& folder) {
  const auto limit = std::filesystem::file_time_type::clock::now() - std::chrono::days(30);
  std::error_code ignored;
  for (const auto& file : std::filesystem::directory_iterator(folder, ignored)) {
    if (file.last_write_time(ignored) < limit) remove(file.path(), ignored);
  }
}

}  // namespace

FileStamp FileStamp::of(const struct stat& status) {
  const auto nanoseconds = [](const timespec& time) {
    return static_cast<std::int64_t>(time.tv_sec * 1'000'000'000ULL + time.tv_nsec);
  };
  return {status.st_dev, status.st_ino, static_cast<std::uint64_t>(status.st_size),
          nanoseconds(status.st_mtim), nanoseconds(status.st_ctim)};
}

FileMemo::FileMemo(std::filesystem::path file) : file_(std::move(file)) {
  const auto text = file_text(file_).value_or("");
  if (text.size() < sizeof(std::size_t)) return;
  auto rest = std::string_view(text).substr(sizeof(std::size_t));
  if (!text.starts_with(short_hash(rest))) return;
  answers_.reserve(rest.size() / memo_key_size);
  while (rest.size() > memo_key_size) {
    const auto answer = rest.substr(memo_key_size + 1, rest[memo_key_size]);
    answers_.emplace(rest.substr(0, memo_key_size), Answer{std::string(answer)});
    rest.remove_prefix(memo_key_size + 1 + answer.size());
  }
}

bool FileMemo::can_rely_on(const std::filesystem::path& path, const FileStamp& stamp) {
  const auto [device, is_new] = keeps_stamps_.try_emplace(stamp.device);
  if (is_new) device->second = keeps_stamps(path);
  return device->second &&
         std::chrono::nanoseconds(stamp.changed) < (began_ - settling_time).time_since_epoch();
}

std::string FileMemo::answer(Question question, const std::filesystem::path& path,
                             const FileStamp& stamp, const std::function<std::string()>& find_out) {
  if (file_.empty() || !can_rely_on(path, stamp)) return find_out();
  auto key = static_cast<char>(question) + short_hash(path.native());
  key += bytes_of(stamp);
  auto known = answers_.find(key);
  if (known == answers_.end()) {
    known = answers_.emplace(std::move(key), Answer{find_out()}).first;
    has_news_ = true;
  }
  known->second.was_asked = true;
  return known->second.text;
}

bool FileMemo::is_true(Question question, const std::filesystem::path& path, const FileStamp& stamp,
                       const std::function<bool()>& find_out) {
  return !answer(question, path, stamp, [&] { return find_out() ? "y" : ""; }).empty();
}

void FileMemo::save() const {
  std::error_code ignored;
  if (!has_news_) {
    last_write_time(file_, std::filesystem::file_time_type::clock::now(), ignored);
    return;
  }
  std::string text;
  for (const auto& [key, known] : answers_) {
    if (!known.was_asked) continue;
    text.append(key).append(1, static_cast<char>(known.text.size())).append(known.text);
  }
  const auto draft = fmt::format("{}.{}", file_.string(), random_hex(8));
  std::ofstream(draft, std::ios::binary) << short_hash(text) << text;
  std::filesystem::rename(draft, file_, ignored);
  remove_unused_memos(file_.parent_path());
}

std::filesystem::path driver_cache_folder(const std::string& kind) {
  std::filesystem::path cache = environment_value("XDG_CACHE_HOME");
  if (!cache.is_absolute())
    cache = std::filesystem::path("/") / environment_value("HOME") / ".cache";
  auto folder = cache / "sweep" / kind;
  std::error_code ignored;
  create_directories(folder.parent_path(), ignored);
  mkdir(folder.c_str(), 0700);
  return folder;
}

}  // namespace remote
