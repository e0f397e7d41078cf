#include "results/formats/trace_merge.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <nlohmann/json.hpp>

#include "results/analysis/lists.h"
#include "results/formats/trace_copy.h"
#include "results/profile/trace_reader.h"
#include "results/text.h"

namespace results {
namespace {

bool is_chrome_trace(const ProfileFile& profile) {
  return profile.tool == "torch" || profile.tool == "py-spy" || profile.tool == "horovod";
}

bool has_chrome_trace(const Attempt& attempt) {
  return attempt.end && std::ranges::any_of(attempt.end->profile_files, is_chrome_trace);
}

// Three of these can be added up without overflow.
std::int64_t whole_nanoseconds(double seconds) {
  const double bounded = std::clamp(seconds, -3e9, 3e9);
  const double whole = std::trunc(bounded);
  return static_cast<std::int64_t>(whole) * 1'000'000'000 + std::llround((bounded - whole) * 1e9);
}

std::string clock_time_in_words(double seconds) {
  return seconds < 0.9995 ? fmt::format("{:.3g} ms", 1000 * seconds)
                          : fmt::format("{:.3f} s", seconds);
}

// What one reading of a whole trace shows. All times are nanoseconds.
struct TraceSurvey {
  std::optional<std::int64_t> zero;   // where its times count from, on its host's clock
  std::optional<std::int64_t> first;  // the start of its first slice
  std::int64_t earliest = 0;
};

// Damage shows here, before any event is copied.
TraceSurvey survey_trace(const std::filesystem::path& path, const ProfileFile& profile) {
  constexpr std::int64_t day = 86'400'000'000'000;
  TraceSurvey survey;
  const TraceHeader header = read_trace(path, [&](const TraceEvent& event) {
    if (event.phase == "M") {
      if (profile.tool != "horovod" || survey.zero) return;
      const auto arguments = nlohmann::json::parse(event.args, nullptr, false);
      const auto start = arguments.find("start_time_since_epoch_in_micros");
      if (start != arguments.end() && start->is_number())
        survey.zero = whole_nanoseconds(start->get<double>() / 1e6);
    } else if (event.start) {
      if (!survey.first) survey.earliest = survey.first.emplace(*event.start);
      // Some traces have a few events whose time is 0.
      if (*event.start > *survey.first - day)
        survey.earliest = std::min(survey.earliest, *event.start);
    }
  });
  // A PyTorch without Kineto counts from the start of the recording, as py-spy does.
  const bool counts_from_epoch = header.base_time != 0 || survey.first > 365 * day;
  if (profile.tool == "torch" && counts_from_epoch) survey.zero = header.base_time;
  if (!survey.zero && profile.tool != "horovod" && profile.started)
    survey.zero = whole_nanoseconds(*profile.started);
  return survey;
}

class TraceMerger {
 public:
  TraceMerger(TraceFile& file, std::filesystem::path folder, bool names_points)
      : file_(file), folder_(std::move(folder)), names_points_(names_points) {}

  void add(const TimedAttempt& timed, const ProfileFile& profile) {
    std::string name = profile.host;
    if (profile.rank) name += fmt::format(" rank {}", *profile.rank);
    if (profile.tool != "torch") name += " " + profile.tool;
    if (names_points_) name += ", " + describe(timed.trial->parameters);
    if (!is_chrome_trace(profile)) {
      add_once(
          remarks_,
          fmt::format("Perfetto cannot read the files of {}; open those in {} with its own viewer",
                      profile.tool, (folder_ / profile.path).parent_path().string()));
      return;
    }
    try {
      add_track(timed, profile, name);
    } catch (const TraceError& error) {
      warn(name, fmt::format("its track is missing: {}", error.what()));
    }
  }

  Notes close() {
    constexpr std::uint64_t too_large_for_browsers = 1'000'000'000;
    if (file_.size() > too_large_for_browsers) {
      warn("the timeline",
           fmt::format("it has {:.1f} GB, which a browser may not open; choose one trial "
                       "with --trial, or profile fewer ranks or steps",
                       static_cast<double>(file_.size()) / 1e9));
    }
    if (largest_error_) {
      remarks_.insert(
          remarks_.begin(),
          fmt::format(
              "the hosts' clocks are corrected, by up to {} (on {}). An error of up to {} is "
              "left on a track, so the events of two hosts may be off by {}",
              clock_time_in_words(std::abs(furthest_.offset)), furthest_.host,
              clock_time_in_words(*largest_error_), clock_time_in_words(2 * *largest_error_)));
    }
    Notes notes{warnings_, warnings_.size()};
    notes.add(mapped(remarks_, [](const std::string& remark) { return printable(remark); }));
    nlohmann::ordered_json metadata;
    if (!notes.lines.empty())
      metadata = {{"origin", file_.origin()}, {"tracks", tracks_}, {"notes", notes.lines}};
    file_.close(metadata);
    return notes;
  }

 private:
  void warn(const std::string& name, const std::string& text) {
    warnings_.push_back(printable(name + ": " + text));
  }

  void add_track(const TimedAttempt& timed, const ProfileFile& profile, const std::string& name) {
    const std::filesystem::path path = folder_ / profile.path;
    const TraceSurvey survey = survey_trace(path, profile);
    if (!survey.first)
      return warn(name, fmt::format("its track is missing: {} has no events", path.string()));
    const auto& clocks = timed.attempt->end->clocks;
    const auto found = std::ranges::find(clocks, profile.host, &ClockOffset::host);
    const ClockOffset* clock = found == clocks.end() ? nullptr : &*found;
    const double offset = clock != nullptr ? clock->offset : 0;

    constexpr double slack = 5;
    const double begins =
        (static_cast<double>(survey.zero.value_or(0)) + static_cast<double>(*survey.first)) / 1e9 -
        offset;
    const bool is_placed = survey.zero && begins > std::max(timed.from - slack, file_.origin()) &&
                           begins < timed.to + slack;
    const std::int64_t shift =
        is_placed ? *survey.zero - whole_nanoseconds(offset) - whole_nanoseconds(file_.origin())
                  : whole_nanoseconds(timed.from - file_.origin()) - survey.earliest;

    nlohmann::ordered_json about{{"name", name}, {"host", profile.host}, {"file", profile.path}};
    std::string alignment;
    if (!is_placed) {
      alignment = "not aligned";
      warn(name, fmt::format("its track begins with the trial and is not aligned, since {}",
                             survey.zero ? "its times lie outside the trial; check the host's clock"
                                         : "the file does not say when it began"));
    } else if (clock == nullptr) {
      alignment = "clock not corrected";
      warn(name,
           "the host's clock could not be measured, so the track is off by as much as that clock");
    } else {
      alignment = "clock +/-" + clock_time_in_words(clock->error);
      about["clock_offset"] = clock->offset;
      about["clock_error"] = clock->error;
      if (!largest_error_ || std::abs(offset) > std::abs(furthest_.offset)) furthest_ = *clock;
      largest_error_ = std::max(largest_error_.value_or(0), clock->error);
    }
    if (is_placed && profile.tool == "py-spy") {
      alignment += ", start approximate";
      add_once(remarks_,
               "py-spy's files have no time of day, so their tracks have a further error: the time "
               "that it took to attach");
    }
    const int track = file_.new_track(fmt::format("{} ({})", name, alignment));
    about["pid"] = track;
    tracks_.push_back(std::move(about));
    if (const std::uint64_t count = copy_trace(path, shift, track, file_); count > 0) {
      warn(name, fmt::format("its track lacks {} without a usable time or thread; see {}",
                             count_of(count, "event"), path.string()));
    }
  }

  TraceFile& file_;
  std::filesystem::path folder_;
  bool names_points_;
  std::vector<std::string> warnings_;
  std::vector<std::string> remarks_;
  nlohmann::ordered_json tracks_ = nlohmann::ordered_json::array();
  ClockOffset furthest_;
  std::optional<double> largest_error_;
};

}  // namespace

bool has_traces_to_merge(const Run& run) {
  return std::ranges::any_of(run.attempts(), has_chrome_trace);
}

Notes merge_traces_and_close(TraceFile& file, const std::filesystem::path& folder,
                             const std::vector<TimedAttempt>& attempts) {
  const auto count = std::ranges::count_if(
      attempts, [](const TimedAttempt& timed) { return has_chrome_trace(*timed.attempt); });
  TraceMerger merger(file, folder, count > 1);
  for (const TimedAttempt& timed : attempts) {
    if (!timed.attempt->end) continue;
    for (const ProfileFile& profile : timed.attempt->end->profile_files) merger.add(timed, profile);
  }
  return merger.close();
}

}  // namespace results
