#include "remote/keeper/file_notes.h"

#include <cstdlib>

#include "remote/text.h"

namespace remote {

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
