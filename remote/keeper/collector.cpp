#include "remote/keeper/collector.h"

#include <fmt/format.h>

#include <algorithm>
#include <cstdlib>

#include "remote/clock.h"
#include "remote/keeper/shell_keeper.h"
#include "remote/shell.h"
#include "remote/text.h"

namespace remote {
namespace {

constexpr std::uint64_t archive_block = Pace::least;
// The next piece is asked for before the last has come, so the link is never idle.
constexpr int pieces_under_way = 2;

}  // namespace

void Collector::add(const std::string& group, const std::filesystem::path& into) {
  collections_.push_back({group, PartialArchive(into, spool_.name())});
  if (wanting_clock_.erase(group) > 0) collections_.back().clock.emplace();
}

std::chrono::milliseconds Collector::pump(Connection& connection, Pace& pace) {
  using namespace std::chrono_literals;
  if (shell_) shell_->pump();
  while (!collections_.empty()) {
    auto& collection = collections_.front();
    if (collection.step == Collection::Step::to_ask) begin(collection, connection, pace);
    if (collection.step == Collection::Step::unpacking) {
      if (collection.archive.unpack()) {
        end("");
        continue;
      }
      const auto spent = Pace::Clock::now() - collection.arrived;
      return std::clamp(std::chrono::ceil<std::chrono::milliseconds>(spent / 4), 1ms, 100ms);
    }
    const auto reply = shell_->take_reply();
    if (!reply) break;
    if (stale_replies_ > 0) {
      --stale_replies_;
    } else {
      take(collection, *reply, pace);
    }
  }
  return std::chrono::milliseconds::max();
}

// All is asked for at once, so that a trial with few files or none takes one round trip.
void Collector::begin(Collection& collection, Connection& connection, const Pace& pace) {
  if (!shell_) {
    shell_ = std::make_unique<RequestShell>(connection);
    shell_->tell(fmt::format("spool={}\n{}{}", quote(spool_.path),
                             compact_script("keeper/marks.sh"),
                             compact_script("keeper/archive.sh")));
  }
  stale_replies_ = shell_->replies_due();
  if (collection.clock && !collection.clock->has_enough()) {
    collection.step = Collection::Step::clock;
    collection.asked_for_time = driver_time();
    return shell_->ask(ClockProbe::request);
  }
  const auto& archive = collection.archive;
  shell_->ask(keeper_command(spool_.path, "keeper_finish " + quote(collection.group)));
  shell_->ask(fmt::format("open_archive {} {} {} {}", quote(collection.group), archive_block,
                          quote(archive.fingerprint()), archive.size() / archive_block));
  for (int i = 0; i < pieces_under_way; ++i) ask_for_piece(pace);
  collection.step = Collection::Step::notes;
}

void Collector::ask_for_piece(const Pace& pace) {
  shell_->ask(fmt::format("read_archive {}", pace.bytes() / archive_block));
}

void Collector::take(Collection& collection, const RequestShell::Reply& reply, Pace& pace) {
  using enum Collection::Step;
  const auto& text = reply.parts.back();
  if (collection.step == clock) {
    collection.clock->take(reply.parts.front(), collection.asked_for_time, driver_time());
    collection.step = to_ask;
    return;
  }
  if (!reply.succeeded) return end(one_line(ScriptResult{.status = 1, .err = text}.complaint()));
  if (collection.step == notes) {
    collection.notes = parse_file_notes(text);
    collection.step = opening;
  } else if (collection.step == opening) {
    const auto words = split(text, ' ');
    if (words.empty()) return end("");
    // The fingerprint becomes part of a file's name.
    if (words.size() != 2 || text.find_first_not_of("0123456789abcdef ") != std::string::npos) {
      return end("the files cannot be listed; this host needs find, stat and sha256sum");
    }
    collection.archive.go_on_at(words[0],
                                archive_block * std::strtoull(words[1].c_str(), nullptr, 10));
    collection.step = pieces;
  } else if (text.empty()) {
    collection.arrived = Pace::Clock::now();
    collection.step = unpacking;
  } else {
    pace.measure(text.size(), reply.time);
    ask_for_piece(pace);
    collection.archive.append(text);
  }
}

void Collector::end(const std::string& error) {
  auto& collection = collections_.front();
  collection.archive.remove();
  done_({collection.group, error, collection.notes,
         collection.clock ? collection.clock->reading() : std::nullopt});
  collections_.pop_front();
}

void Collector::disconnect() {
  shell_.reset();
  for (auto& collection : collections_) {
    if (collection.step != Collection::Step::unpacking) collection.step = Collection::Step::to_ask;
  }
}

void Collector::give_up() {
  for (auto& collection : collections_) collection.archive.remove();
  collections_.clear();
}

FileNotes parse_file_notes(const std::string& text) {
  FileNotes notes;
  for (const auto& line : split(text, '\n')) {
    const auto kind = line.substr(0, line.find(' '));
    const auto rest = line.substr(line.find(' ') + 1);
    const std::size_t pattern = std::strtoul(rest.c_str(), nullptr, 10);
    if (kind == "searched") notes.searched = true;
    if (kind == "found") notes.found.insert(pattern);
    if (kind == "found_old") notes.found_old.insert(pattern);
    if (kind == "out_of_reach") notes.out_of_reach.insert(pattern);
    if (kind == "link") notes.links.insert(rest);
    if (kind == "not_copied") notes.not_copied.insert(rest);
    if (kind == "discarded") notes.discarded.insert(rest);
    if (kind == "needs_setup") notes.needs_setup = true;
  }
  return notes;
}

}  // namespace remote
