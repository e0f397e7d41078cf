#include "results/formats/tensorboard.h"

#include <fmt/format.h>

#include <algorithm>
#include <bit>
#include <boost/crc.hpp>
#include <cmath>
#include <cstdint>
#include <limits>

#include "results/analysis/remarks.h"
#include "results/analysis/trade_off.h"
#include "results/formats/writers.h"
#include "results/parameters.h"
#include "results/store/disk.h"
#include "results/store/stored_experiment.h"
#include "results/text.h"
#include "results/units.h"

// TFRecords of tensorflow.Event. A dozen protobuf fields do not merit a code generator.
namespace results {
namespace {

enum class WireType { varint = 0, fixed64 = 1, bytes = 2, fixed32 = 5 };

std::string little_endian(std::uint64_t value, int bytes) {
  std::string text;
  for (; bytes > 0; --bytes, value >>= 8U) text += static_cast<char>(value & 0xFFU);
  return text;
}

std::string proto_varint(std::uint64_t value) {
  std::string text;
  for (; value >= 0x80; value >>= 7U) text += static_cast<char>((value & 0x7FU) | 0x80U);
  return text + static_cast<char>(value);
}

std::string proto_field(unsigned number, WireType type, const std::string& payload) {
  return proto_varint(number << 3U | static_cast<unsigned>(type)) +
         (type == WireType::bytes ? proto_varint(payload.size()) : "") + payload;
}

std::string with_checksum(const std::string& bytes) {
  boost::crc_optimal<32, 0x1EDC6F41, 0xFFFFFFFF, 0xFFFFFFFF, true, true> crc32c;
  crc32c.process_bytes(bytes.data(), bytes.size());
  const std::uint32_t masked = std::rotr<std::uint32_t>(crc32c.checksum(), 15) + 0xA282EAD8;
  return bytes + little_endian(masked, 4);
}

std::string event_record(double time, const std::string& fields) {
  const std::string event =
      proto_field(1, WireType::fixed64, little_endian(std::bit_cast<std::uint64_t>(time), 8)) +
      fields;
  return with_checksum(little_endian(event.size(), 8)) + with_checksum(event);
}

std::string summary_event(double time, std::uint64_t step, std::string_view tag,
                          const std::string& fields) {
  const std::string summary_value = proto_field(1, WireType::bytes, printable(tag)) + fields;
  return event_record(
      time, proto_field(2, WireType::varint, proto_varint(step)) +
                proto_field(5, WireType::bytes, proto_field(1, WireType::bytes, summary_value)));
}

std::string scalar_event(double time, std::uint64_t step, std::string_view tag, double value) {
  constexpr double largest = std::numeric_limits<float>::max();
  const auto single = static_cast<float>(std::clamp(value, -largest, largest));
  return summary_event(
      time, step, tag,
      proto_field(2, WireType::fixed32, little_endian(std::bit_cast<std::uint32_t>(single), 4)));
}

// A string tensor for the text plugin, which shows it as Markdown.
std::string warnings_event(double time, std::uint64_t step, std::string_view tag,
                           const std::vector<std::string>& warnings) {
  if (warnings.empty()) return "";
  std::string text;
  for (const std::string& warning : warnings) text += "- " + escape_markdown(warning) + "\n";
  constexpr std::uint64_t string_type = 7;
  const std::string tensor = proto_field(1, WireType::varint, proto_varint(string_type)) +
                             proto_field(8, WireType::bytes, text);
  const std::string plugin =
      proto_field(1, WireType::bytes, proto_field(1, WireType::bytes, "text"));
  return summary_event(
      time, step, tag,
      proto_field(8, WireType::bytes, tensor) + proto_field(9, WireType::bytes, plugin));
}

std::string step_series_tag(const MetricInfo& steps) {
  if (!steps.lower_is_better) return "progress/step_rate";
  return is_unit_of_time(steps.unit) ? "progress/step_time" : "progress/" + steps.name;
}

std::filesystem::path tensorboard_run(const char* kind, const Parameters& parameters) {
  std::filesystem::path folder = kind;
  for (const Parameter& parameter : parameters) {
    const std::string value = parameter.text.empty() ? "" : safe_file_name(parameter.text);
    folder /= safe_file_name(parameter.name) + "=" + value;
  }
  return folder;
}

// The key is the step. Keys that cannot be steps get a scalar each.
std::string keyed_events(const MetricCurve& curve, double time) {
  std::map<std::uint64_t, double> by_step;
  std::string events;
  for (std::size_t i = 0; i < std::min(curve.keys.size(), curve.values.size()); ++i) {
    const double key = finite_number(curve.keys[i]).value_or(-1);
    if (key >= 0 && key < 1e18 && key == std::floor(key))
      by_step[static_cast<std::uint64_t>(key)] = curve.values[i];
    events +=
        scalar_event(time, 0, "curves/" + curve.metric + "/" + curve.keys[i], curve.values[i]);
  }
  if (by_step.size() < curve.keys.size()) return events;
  events.clear();
  for (const auto& [step, value] : by_step)
    events += scalar_event(time, step, "curves/" + curve.metric, value);
  return events;
}

std::string trial_events(const TrialResult& trial, const std::string& step_tag) {
  const Attempt& attempt = *trial.attempt;
  const double ended = attempt.start.time + attempt.end->seconds;
  std::string events;
  std::uint64_t step = 0;
  for (const auto& [time, rate] : attempt.end->rates) {
    events += scalar_event(time, step++, step_tag, rate);
  }
  for (const auto& [name, value] : attempt.end->metrics) {
    events += scalar_event(ended, 0, name, value);
  }
  for (const MetricCurve& curve : attempt.end->curves) events += keyed_events(curve, ended);
  if (attempt.end->stopped_early) {
    events += scalar_event(ended, 0, "stopped_early", 1);
  }
  if (!trial.shared_with.empty()) events += scalar_event(ended, 0, "shared_host", 1);
  if (!trial.doubts.empty()) events += scalar_event(ended, 0, "doubtful", 1);
  return events + warnings_event(ended, 0, "warnings", trial.warnings);
}

std::string curve_events(const Summary& summary, const Curve& curve) {
  const double time = summary.start().time;
  std::string events;
  for (const Point* point : curve.points) {
    for (const auto& [name, metric] : point->metrics) {
      events += scalar_event(time, point->size, "scaling/" + name, metric.sample.mean);
    }
    if (point->is_estimated) events += scalar_event(time, point->size, "scaling/stopped_early", 1);
    if (point->shared_host > 0) events += scalar_event(time, point->size, "scaling/shared_host", 1);
    if (!point->doubts.empty()) events += scalar_event(time, point->size, "scaling/doubtful", 1);
    for (const auto& [mark, value] : trade_off_marks(summary, *point)) {
      if (point->succeeded > 0)
        events += scalar_event(time, point->size, "scaling/" + mark, value ? 1 : 0);
    }
    events += warnings_event(time, point->size, "scaling/warnings", warnings_on(summary, *point));
    if (const PointMetric* headline = summary.headline_of(*point);
        headline != nullptr && headline->efficiency) {
      events += scalar_event(time, point->size, "scaling/efficiency", headline->efficiency->value);
    }
  }
  return events;
}

}  // namespace

std::map<std::filesystem::path, std::string> tensorboard_files(const Summary& summary) {
  const double time = summary.start().time;
  std::map<std::filesystem::path, std::string> files;
  const auto add = [&](const std::filesystem::path& run, const std::string& events) {
    if (events.empty()) return;
    files[run / tensorboard_file_name] =
        event_record(time, proto_field(3, WireType::bytes, "brain.Event:2")) + events;
  };
  const std::string step_tag = step_series_tag(step_metric_of(summary.start()));
  for (const TrialResult& trial : summary.trials) {
    if (!trial.attempt->end) continue;
    add(tensorboard_run("trials", trial.trial->parameters) /
            fmt::format("repeat={}", trial.trial->repeat),
        trial_events(trial, step_tag));
  }
  for (const Curve& curve : series_of(summary)) {
    add(tensorboard_run("scaling", curve.parameters), curve_events(summary, curve));
  }
  return files;
}

}  // namespace results
