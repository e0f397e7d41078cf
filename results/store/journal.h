#pragma once

#include <iosfwd>
#include <string>
#include <variant>

#include "results/store/run.h"

// The journal's format: one JSON object a line.
namespace results {

// The format goes up only when an older reader would misread a record, so new keys and kinds need
// no new one. Format 2 has all of format 1, and adds records and marks that a reader must not
// overlook.
inline constexpr int journal_format = 2;

using JournalRecord = std::variant<RunStart, TrialsAdded, NodesRequested, HostsSeen, AttemptStart,
                                   AttemptEnd, LogsReread>;

// Returns the record's line, with its line feed.
std::string journal_line(const JournalRecord& record);

// Reads a whole journal. It passes over lines that were cut short, and notes other unreadable ones
// in the Run. It throws std::runtime_error, naming `file`, for a newer format.
Run replay_journal(std::istream& journal, const std::string& file);

// Returns each host's facts as JSON, laid out for people to read.
std::string host_facts_json(const std::vector<HostFacts>& hosts);

}  // namespace results
