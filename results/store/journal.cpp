#include "results/store/journal.h"

#include <fmt/format.h>
#include <re2/re2.h>
#include <simdjson.h>

#include <algorithm>
#include <array>
#include <boost/preprocessor/seq/for_each.hpp>
#include <boost/preprocessor/stringize.hpp>
#include <boost/preprocessor/variadic/to_seq.hpp>
#include <cmath>
#include <concepts>
#include <istream>
#include <limits>
#include <nlohmann/json.hpp>
#include <stdexcept>
#include <tuple>

namespace results {
namespace journal_codec {
namespace {

using Json = nlohmann::json;

template <class T, class Record>
concept Is = std::same_as<std::remove_const_t<T>, Record>;

// Defines fields(), which calls `field` with the key and the value of each listed member, for
// writing and for reading. The keys are the members' names, and stored journals hold them. So a
// record with a renamed member needs a fields() of its own, as AttemptStart has.
#define JOURNAL_FIELD(unused, record, member) field(BOOST_PP_STRINGIZE(member), (record).member);
#define JOURNAL_FIELDS(Record, ...)                                                \
  void fields(Is<Record> auto& r, auto&& field) {                                  \
    BOOST_PP_SEQ_FOR_EACH(JOURNAL_FIELD, r, BOOST_PP_VARIADIC_TO_SEQ(__VA_ARGS__)) \
  }

JOURNAL_FIELDS(Trial, id, parameters, derived, repeat, num_nodes, gpus_per_node, gpus_given, hosts,
               profiled)
JOURNAL_FIELDS(MetricInfo, name, unit, lower_is_better, is_per_worker, measures, by)
JOURNAL_FIELDS(HostFacts, host, facts)
JOURNAL_FIELDS(Checkout, upload, commit, is_clean)
JOURNAL_FIELDS(FormerTrial, trial, processes)
JOURNAL_FIELDS(RunStart, run_id, name, version, time, command_line, cpu, metrics, baseline, hosts,
               trials, experiment, searched, qualify, retried, limits, pareto, profiled_trials,
               description, checkouts, former_trials)
JOURNAL_FIELDS(TrialsAdded, trials, profiled_trials)
JOURNAL_FIELDS(NodesRequested, token, trial_id)
JOURNAL_FIELDS(HostsSeen, hosts)
JOURNAL_FIELDS(ProcessRecord, role, rank, kind, host, name, port, command, gpus, kept_as,
               log_offsets)
JOURNAL_FIELDS(HostShare, gpus, of)
JOURNAL_FIELDS(ProcessOutcome, exit_status, started, ended)
JOURNAL_FIELDS(Failure, summary, remedy, process, evidence, last_lines, host)
JOURNAL_FIELDS(HostTelemetry, host, values)
JOURNAL_FIELDS(MetricCurve, metric, keys, values)
JOURNAL_FIELDS(TimeSpan, from, to)
JOURNAL_FIELDS(Symptom, kind, host, device, evidence, others)
JOURNAL_FIELDS(ProfileFile, path, tool, rank, host, started)
JOURNAL_FIELDS(ClockOffset, host, offset, error)
JOURNAL_FIELDS(RankTimes, rank, host, is_cpu, steps, span, compute, communication,
               exposed_communication, idle)
JOURNAL_FIELDS(NamedTime, name, calls, seconds, longest)
JOURNAL_FIELDS(Straggler, rank, host, evidence)
JOURNAL_FIELDS(Breakdown, ranks, kernels, collectives, straggler, why_no_straggler, notes)
JOURNAL_FIELDS(TimedEnd, duration, silent_for, log_sizes)
JOURNAL_FIELDS(AttemptEnd, trial_id, number, status, cause, seconds, metrics, warnings, doubts,
               failure, processes, rates, telemetry, telemetry_span, symptoms, stopped_early,
               steady_within, notes, threads_limited, nccl_network, profile_files, clocks, timed,
               breakdown, curves)

// A journal holds many parameters, so their rare members are written only where they are set.
template <Is<Parameter> Record>
void fields(Record& r, auto&& field) {
  constexpr bool is_read = !std::is_const_v<Record>;
  field("name", r.name);
  field("text", r.text);
  field("is_number", r.is_number);
  if (is_read || r.is_null) field("is_null", r.is_null);
  if (is_read || r.is_switch) field("is_switch", r.is_switch);
  if (is_read || !r.fields.empty()) field("fields", r.fields);
}
JOURNAL_FIELDS(LogsReread, time, metrics, experiment, ends)

// One of its keys differs from the name of its member.
void fields(Is<AttemptStart> auto& r, auto&& field) {
  field("trial_id", r.trial_id);
  field("number", r.number);
  field("time", r.time);
  field("hosts", r.hosts);
  field("processes", r.processes);
  field("slurm_job", r.allocation);
  field("queued_seconds", r.queued_seconds);
  field("share", r.share);
}

constexpr std::array<std::string_view, 4> kind_names{"main", "service", "helper", "telemetry"};

template <class T>
concept Optional = std::same_as<T, std::optional<typename T::value_type>>;
template <class T>
concept List = std::same_as<T, std::vector<typename T::value_type>>;
template <class T>
concept Dictionary = std::same_as<T, std::map<std::string, typename T::mapped_type>>;

template <class T>
Json encode(const T& value) {
  if constexpr (std::is_same_v<T, Status>) {
    return to_string(value);
  } else if constexpr (std::is_same_v<T, ProcessKind>) {
    return kind_names.at(static_cast<std::size_t>(value));
  } else if constexpr (std::is_same_v<T, Measures>) {
    return measures_words.at(static_cast<std::size_t>(value));
  } else if constexpr (Optional<T>) {
    return value ? encode(*value) : Json();
  } else if constexpr (std::is_arithmetic_v<T> || std::is_same_v<T, std::string> || Dictionary<T> ||
                       std::is_same_v<T, RateSeries>) {
    return value;
  } else if constexpr (List<T>) {
    Json list = Json::array();
    for (const auto& item : value) list.push_back(encode(item));
    return list;
  } else {
    Json object = Json::object();
    fields(value, [&](const char* key, const auto& member) { object[key] = encode(member); });
    return object;
  }
}

// Journals are read with simdjson, which is several times as fast. It throws simdjson_error for a
// value of the wrong type.
using Element = simdjson::dom::element;

// `unknown` is what a word of a later version counts as.
template <class Enum, std::size_t size>
Enum named_by(Element json, const std::array<std::string_view, size>& words, Enum unknown) {
  const auto found = std::ranges::find(words, json.get_string().value());
  return found == words.end() ? unknown : static_cast<Enum>(found - words.begin());
}

// A null is how JSON spells a number that is not finite; like a missing key, it sets nothing.
template <class T>
void decode(Element json, T& value) {
  if (json.is_null()) return;
  if constexpr (std::is_same_v<T, Status>) {
    value = named_by(json, status_words, Status::failed);
  } else if constexpr (std::is_same_v<T, ProcessKind>) {
    value = named_by(json, kind_names, ProcessKind::helper);
  } else if constexpr (std::is_same_v<T, Measures>) {
    value = named_by(json, measures_words, Measures::other);
  } else if constexpr (std::is_same_v<T, int> || std::is_same_v<T, std::size_t>) {
    const double number = json.get_double();
    const double least = std::is_signed_v<T> ? std::numeric_limits<int>::min() : 0;
    if (number < least || number > std::numeric_limits<int>::max()) {
      throw std::invalid_argument("number out of range");
    }
    value = static_cast<T>(number);
  } else if constexpr (std::is_arithmetic_v<T>) {
    value = json.get<T>().value();
  } else if constexpr (std::is_same_v<T, std::string>) {
    value = json.get_string().value();
  } else if constexpr (Optional<T>) {
    value = typename T::value_type{};
    decode(json, *value);
  } else if constexpr (Dictionary<T>) {
    const simdjson::dom::object object = json;
    for (const auto [key, item] : object) {
      if (!item.is_null()) decode(item, value[std::string(key)]);
    }
  } else if constexpr (std::is_same_v<T, RateSeries>) {
    const simdjson::dom::array pairs = json;
    value.reserve(pairs.size());
    for (const Element pair : pairs) {
      const Element time = pair.at(0);
      const Element rate = pair.at(1);
      if (!time.is_null() && !rate.is_null())
        value.emplace_back(time.get_double().value(), rate.get_double().value());
    }
  } else if constexpr (List<T>) {
    const simdjson::dom::array items = json;
    value.reserve(items.size());
    for (const Element item : items) decode(item, value.emplace_back());
  } else {
    const simdjson::dom::object object = json;
    fields(value, [&](const char* key, auto& member) {
      if (Element found; object[key].get(found) == simdjson::SUCCESS) decode(found, member);
    });
  }
}

template <class Record>
Record decoded(Element json) {
  Record record{};
  decode(json, record);
  return record;
}

// simdjson does not say where a text went wrong.
bool is_cut_short(const std::string& line) {
  try {
    std::ignore = Json::parse(line);
  } catch (const Json::parse_error& error) {
    return error.byte > line.size();
  } catch (const Json::exception&) {
    return false;
  }
  return false;
}

std::string dump(const Json& json, int indent = -1) {
  return json.dump(indent, ' ', false, Json::error_handler_t::replace) + '\n';
}

// Format and kind come first, for whoever reads the file with less or grep.
std::string line(std::string_view kind, const Json& record) {
  return fmt::format(R"({{"format":{},"record":"{}",{})", journal_format, kind,
                     std::string_view(dump(record)).substr(1));
}

template <class Record>
Record with_possible_trials(Record record) {
  for (const auto* trials : {&record.trials, &record.profiled_trials}) {
    for (const Trial& trial : *trials) {
      if (trial.num_nodes < 0 || trial.gpus_per_node < 0 ||
          1.0 * trial.num_nodes * trial.gpus_per_node > std::numeric_limits<int>::max()) {
        throw std::invalid_argument("impossible GPU count");
      }
    }
  }
  return record;
}

// Up to version 0.2, only their wording set these apart from other warnings.
std::vector<std::string> doubts_of_version_0_2(std::vector<std::string> warnings) {
  static const RE2 doubt(
      "^nan_loss: | contradicts |their share of the sum|cannot be summed"
      "|gave wrong results|result invalid|reports a failure|without reaching its quality target");
  std::erase_if(warnings, [](const std::string& text) { return !RE2::PartialMatch(text, doubt); });
  return warnings;
}

void replay(Element json, const std::string& file, Run& run) {
  if (const int format = decoded<int>(json["format"]); format > journal_format) {
    throw std::runtime_error(fmt::format(
        "{}: the journal has format {}, and this sweep reads up to format {}; use a newer sweep",
        file, format, journal_format));
  }
  const auto kind = json["record"].get_string().value();
  if (kind == "run_start") {
    run.apply(with_possible_trials(decoded<RunStart>(json)));
  } else if (kind == "trials_added") {
    run.apply(with_possible_trials(decoded<TrialsAdded>(json)));
  } else if (kind == "nodes_requested") {
    run.apply(decoded<NodesRequested>(json));
  } else if (kind == "hosts_seen") {
    run.apply(decoded<HostsSeen>(json));
  } else if (kind == "attempt_start") {
    run.apply(decoded<AttemptStart>(json));
  } else if (kind == "attempt_end") {
    if (!json["status"].is_string()) throw std::invalid_argument("no status");
    auto end = decoded<AttemptEnd>(json);
    if (json["doubts"].error() != simdjson::SUCCESS)
      end.doubts = doubts_of_version_0_2(end.warnings);
    run.apply(std::move(end));
  } else if (kind == "logs_reread") {
    run.apply(decoded<LogsReread>(json));
  }
}

}  // namespace
}  // namespace journal_codec

std::string journal_line(const JournalRecord& record) {
  constexpr std::array kinds{"run_start",     "trials_added", "nodes_requested", "hosts_seen",
                             "attempt_start", "attempt_end",  "logs_reread"};
  const auto encode = [](const auto& each) { return journal_codec::encode(each); };
  return journal_codec::line(kinds.at(record.index()), std::visit(encode, record));
}

Run replay_journal(std::istream& journal, const std::string& file) {
  Run run;
  simdjson::dom::parser parser;
  std::string line;
  for (std::size_t number = 1; std::getline(journal, line); ++number) {
    // After a power cut, the unwritten end of a file can read as zeros.
    line.erase(line.find_last_not_of('\0') + 1);
    try {
      journal_codec::replay(parser.parse(line), file, run);
    } catch (const simdjson::simdjson_error&) {
      if (!journal_codec::is_cut_short(line)) run.note_damaged_line(number);
    } catch (const std::invalid_argument&) {
      run.note_damaged_line(number);
    }
  }
  return run;
}

std::string host_facts_json(const std::vector<HostFacts>& hosts) {
  nlohmann::json json = nlohmann::json::object();
  for (const HostFacts& host : hosts) json[host.host] = host.facts;
  return journal_codec::dump(json, 2);
}

}  // namespace results
