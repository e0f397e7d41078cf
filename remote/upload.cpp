#include "remote/upload.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "remote/local/local_connection.h"
#include "remote/script.h"
#include "remote/shell.h"
#include "remote/spool.h"
#include "remote/text.h"

namespace remote {
namespace {

constexpr char entry_end = '\0';

// Hosts may share a home folder, so each has its own.
std::string cache_folder(const std::filesystem::path& source, const std::string& node) {
  return R"("${XDG_CACHE_HOME:-$HOME/.cache}"/sweep/uploads/)" +
         digest(fmt::format("{} {} {}", this_owner(), node, source.string()));
}

std::string entry_name(const std::string& entry) { return entry.substr(entry.find(' ') + 1); }

std::string upload_step(Connection& connection, Script script) {
  script.silence_limit = std::chrono::minutes(10);
  auto result = run_script(connection, std::move(script));
  if (result.status != 0) {
    const auto lines = split(result.err, '\n');
    throw std::runtime_error("the upload failed: " +
                             (lines.empty() ? "no reason given" : lines[0]));
  }
  return std::move(result.out);
}

}  // namespace

Upload::Upload(std::filesystem::path source, const Filter& leave_out) : source_(std::move(source)) {
  add(source_.filename(), leave_out);
}

void Upload::add(const std::filesystem::path& name, const Filter& leave_out) {
  namespace fs = std::filesystem;
  const auto path = source_.parent_path() / name;
  const auto status = fs::status(path);
  if (fs::is_regular_file(status)) {
    entries_.insert(fmt::format("{}.{}.{:o} {}", fs::file_size(path),
                                fs::last_write_time(path).time_since_epoch().count(),
                                static_cast<unsigned>(status.permissions()), name.string()));
  } else if (fs::is_directory(status) && (path == source_ || !leave_out(path))) {
    entries_.insert("folder " + name.string());
    for (const auto& child : fs::directory_iterator(path)) {
      add(name / child.path().filename(), leave_out);
    }
  }
}

std::string Upload::fingerprint() const {
  return digest(fmt::to_string(fmt::join(entries_, "\n")));
}

std::string Upload::mirror(const std::filesystem::path& source, const std::string& node) {
  return cache_folder(source, node) + "/files/" + quote(source.filename().string());
}

std::size_t Upload::send(Connection& connection, const std::string& node) const {
  const auto enter = fmt::format("(umask 077; mkdir -p {0}/files) && cd {0} || exit\n",
                                 cache_folder(source_, node));
  // Without its list, as after a transfer that was cut short, the mirror is not to be trusted.
  const auto listed =
      split(upload_step(
                connection,
                {.text = enter + "cat list 2>/dev/null || { chmod -R u+w files; rm -rf files; }"}),
            entry_end);
  const std::set<std::string> there(listed.begin(), listed.end());
  if (there == entries_) return 0;

  std::string update = enter + "rm -f list; chmod -R u+w files\n";
  for (const auto& entry : there) {
    if (!entries_.contains(entry)) update += "rm -rf " + quote("files/" + entry_name(entry)) + "\n";
  }
  std::string list;
  std::string names;
  std::size_t count = 0;
  for (const auto& entry : entries_) {
    list += entry + entry_end;
    if (there.contains(entry)) continue;
    names += "./" + entry_name(entry) + entry_end;
    ++count;
  }

  const ScratchFile name_file;
  const ScratchFile archive;
  const ScratchFile list_file;
  name_file.append(names);
  list_file.append(list);
  const auto pack = fmt::format("tar -chf - -C {} --hard-dereference --no-recursion --null -T -",
                                quote(source_.parent_path().string()));
  upload_step(*connect_locally(), {.text = pack, .input = &name_file, .output = &archive});
  // The folders above are private, but an image's user need not be the host's.
  upload_step(connection,
              {.text = update + "tar -xof - -C files && chmod -R a+rwX files", .input = &archive});
  upload_step(connection,
              {.text = enter + "cat >list.new && mv list.new list", .input = &list_file});
  return count;
}

}  // namespace remote
