#include "results/store/disk.h"

#include <fcntl.h>
#include <fmt/chrono.h>
#include <fmt/format.h>
#include <sys/stat.h>
#include <unistd.h>

#include <boost/crc.hpp>
#include <cerrno>
#include <fstream>
#include <functional>
#include <stdexcept>

namespace results {
namespace {

bool is_on_disk(const std::filesystem::path& path) {
  std::error_code ignored;
  return exists(symlink_status(path, ignored));
}

void move_on_disk(const std::filesystem::path& from, const std::filesystem::path& to) {
  if (::rename(from.c_str(), to.c_str()) != 0) throw_disk_error("move", from, errno);
}

std::filesystem::path new_previous_folder(const std::filesystem::path& root) {
  create_folders(root / "previous");
  const std::string stamp = fmt::format("{:%Y%m%d-%H%M%S}", fmt::gmtime(std::time(nullptr)));
  for (int count = 1;; ++count) {
    auto folder = root / "previous" / (count == 1 ? stamp : fmt::format("{}-{}", stamp, count));
    if (::mkdir(folder.c_str(), 0777) == 0) return folder;
    if (errno != EEXIST) throw_disk_error("create", folder, errno);
  }
}

void for_each_block(const std::vector<FilePart>& parts,
                    const std::function<void(std::string_view)>& use) {
  std::string block(std::size_t{1} << 16U, '\0');
  for (const FilePart& part : parts) {
    if (const auto* text = std::get_if<std::string>(&part)) {
      use(*text);
      continue;
    }
    const auto& file = std::get<std::filesystem::path>(part);
    std::ifstream in(file, std::ios::binary);
    if (!in) throw_disk_error("read", file, errno);
    char last = '\n';
    while (in.read(block.data(), std::ssize(block)) || in.gcount() > 0) {
      const std::string_view bytes(block.data(), in.gcount());
      use(bytes);
      last = bytes.back();
    }
    if (in.bad()) throw_disk_error("read", file, errno);
    if (last != '\n') use("\n");
  }
}

bool file_holds(const std::filesystem::path& file, const std::vector<FilePart>& parts) {
  std::ifstream in(file, std::ios::binary);
  if (!in) return false;
  bool same = true;
  std::string found;
  for_each_block(parts, [&](std::string_view wanted) {
    found.resize(wanted.size());
    same = same && in.read(found.data(), std::ssize(found)) && found == wanted;
  });
  return same && in.peek() == std::ifstream::traits_type::eof();
}

}  // namespace

void throw_disk_error(std::string_view action, const std::filesystem::path& file,
                      int error_number) {
  std::string_view remedy = "check the path and its disk, or choose another folder";
  if (error_number == ENOSPC || error_number == EDQUOT || error_number == EFBIG) {
    remedy = "free some space there, or move the folder to a larger disk";
  } else if (error_number == EACCES || error_number == EPERM || error_number == EROFS) {
    remedy = "check its permissions, or choose another folder";
  }
  throw std::runtime_error(fmt::format("cannot {} {}: {}; {}", action, file.string(),
                                       std::generic_category().message(error_number), remedy));
}

OpenFile::OpenFile(std::filesystem::path file, int flags)
    : file_(std::move(file)), descriptor_(::open(file_.c_str(), flags | O_CLOEXEC, 0666)) {
  if (descriptor_ < 0) throw_disk_error("open", file_, errno);
}

OpenFile::~OpenFile() { ::close(descriptor_); }

void OpenFile::write(std::string_view bytes) const {
  while (!bytes.empty()) {
    const ssize_t written = ::write(descriptor_, bytes.data(), bytes.size());
    if (written < 0 && errno == EPIPE) return;  // a pipe's reader has all that it wants
    if (written < 0 && errno != EINTR) throw_disk_error("write", file_, errno);
    if (written > 0) bytes.remove_prefix(written);
  }
}

void OpenFile::sync() const {
  // EINVAL: a file system, or a kind of file, that has nothing to sync.
  if (::fsync(descriptor_) != 0 && errno != EINVAL) throw_disk_error("write", file_, errno);
}

bool OpenFile::ends_mid_line() const {
  const off_t size = ::lseek(descriptor_, 0, SEEK_END);
  char last = '\n';
  if (size > 0 && ::pread(descriptor_, &last, 1, size - 1) < 0) {
    throw_disk_error("read", file_, errno);
  }
  return last != '\n';
}

void create_folders(const std::filesystem::path& folder) {
  std::error_code error;
  create_directories(folder, error);
  if (error) throw_disk_error("create", folder, error.value());
}

void sync_folder(const std::filesystem::path& folder) {
  OpenFile(folder, O_RDONLY | O_DIRECTORY).sync();
}

std::string safe_file_name(std::string_view text) {
  std::string name;
  for (const char c : text) {
    const bool plain = (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z') || (c >= '0' && c <= '9') ||
                       c == '_' || (!name.empty() && (c == '-' || c == '.'));
    name += plain ? std::string(1, c) : fmt::format("%{:02X}", static_cast<unsigned char>(c));
  }
  constexpr std::size_t longest = 160;
  if (name.empty() || name.size() > longest) {
    boost::crc_32_type checksum;
    checksum.process_bytes(name.data(), name.size());
    return fmt::format("{}+{:08x}", name.substr(0, longest), checksum.checksum());
  }
  return name;
}

void set_aside(const std::filesystem::path& root, const std::vector<std::filesystem::path>& paths) {
  std::filesystem::path previous;
  for (const std::filesystem::path& path : paths) {
    if (!is_on_disk(path)) continue;
    if (previous.empty()) previous = new_previous_folder(root);
    const std::filesystem::path target = previous / path.lexically_relative(root);
    create_folders(target.parent_path());
    move_on_disk(path, target);
  }
  if (!previous.empty()) sync_folder(previous);
}

std::filesystem::path copy_aside(const std::filesystem::path& root,
                                 const std::vector<std::filesystem::path>& files) {
  std::filesystem::path previous = new_previous_folder(root);
  for (const std::filesystem::path& file : files)
    store_file(root, previous / file.filename(), {file});
  return previous;
}

void store_file(const std::filesystem::path& root, const std::filesystem::path& file,
                const std::vector<FilePart>& parts) {
  if (file_holds(file, parts)) return;
  create_folders(file.parent_path());
  const auto draft = file.parent_path() / fmt::format(".sweep-draft-{}", ::getpid());
  try {
    const OpenFile out(draft, O_WRONLY | O_CREAT | O_TRUNC | O_NOFOLLOW);
    for_each_block(parts, [&](std::string_view bytes) { out.write(bytes); });
    out.sync();
    set_aside(root, {file});
    move_on_disk(draft, file);
  } catch (const std::runtime_error& error) {
    ::unlink(draft.c_str());
    throw std::runtime_error(fmt::format("while storing {}: {}", file.string(), error.what()));
  }
  sync_folder(file.parent_path());
}

}  // namespace results
