#include "results/analysis/batch.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "results/analysis/axes.h"
#include "results/analysis/lists.h"
#include "results/name_words.h"
#include "results/parameters.h"

namespace results {
namespace {

constexpr const char* names_of_global_batch =
    "((mean|avg) )?(global|total|effective)( train)? (batch( ?size)?|bsz?)|gbs";
constexpr const char* names_of_device_batch =
    "((local|per (device|gpu)( train)?) )?batch size|batch( size)? per (gpu|device)";
constexpr const char* names_of_micro_batch =
    "(train )?micro ?(batch( ?size)?|bsz?)( per (gpu|device))?|mbs";
constexpr const char* names_of_accumulation =
    "((n|num) )?(grad(ient)?s? ?)?accum(ulation|ulate)?( (grad batches|steps?|iters?|freq))?|"
    "grad(ient)? ?acc( steps?)?|acc steps|gas|ga( steps)?|update freq|(n|num) micro ?batches";

std::string names_of_parallelism(const char* letters, const char* word) {
  return fmt::format("({}|{}( model)? parallel(ism)?)( (size|degree))?", letters, word);
}

// Metrics come first, since what a program logs is more reliable than what a parameter is called.
std::vector<NamedAmount> named_amounts(const RunStart& start) {
  auto named = mapped(start.metrics, [](auto& metric) { return NamedAmount{metric.name, true}; });
  if (start.trials.empty()) return named;
  for (const auto which : {&Trial::parameters, &Trial::derived}) {
    for (const Parameter& parameter : start.trials.back().*which) named.push_back({parameter.name});
  }
  return named;
}

std::optional<NamedAmount> first_amount_named(const std::vector<NamedAmount>& named,
                                              const std::string& pattern) {
  for (const NamedAmount& amount : named) {
    if (NameWords(amount.name).is(pattern)) return amount;
  }
  return std::nullopt;
}

}  // namespace

double devices_of(const Point& point) { return std::max(point.first->total_gpus(), 1); }

std::optional<double> positive_mean(const Point& point, const std::string& metric) {
  const PointMetric* found = point.metric(metric);
  if (found == nullptr || !(found->sample.mean > 0)) return std::nullopt;
  return found->sample.mean;
}

std::optional<double> NamedAmount::at(const Point& point) const {
  if (is_logged) return positive_mean(point, name);
  const Parameter* parameter = value_in_trial(*point.first, name);
  if (parameter == nullptr) return std::nullopt;
  const auto number = number_of(*parameter);
  return number > 0 ? number : std::nullopt;
}

std::optional<double> BatchSource::at(const Point& point) const {
  const auto size = batch.at(point);
  if (!size || !is_per_device) return size;
  const auto steps = accumulation ? accumulation->at(point) : std::optional(1.0);
  const auto degree = [&](const std::optional<NamedAmount>& way) {
    return way ? way->at(point).value_or(1) : 1;
  };
  // Some frameworks split a sequence over the tensor-parallel devices, and some over further ones.
  if (!steps || (degree(sequence) > 1 && degree(tensor) > 1)) return std::nullopt;
  const double replicas =
      devices_of(point) / (degree(tensor) * degree(pipeline) * degree(context) * degree(sequence));
  if (replicas != std::floor(replicas)) return std::nullopt;
  // A pipeline's step has several micro-batches, and nothing says how many.
  if (degree(pipeline) > 1 && !accumulation && NameWords(batch.name).is(names_of_micro_batch)) {
    return std::nullopt;
  }
  return *size * *steps * replicas;
}

std::string BatchSource::in_words(const Summary& summary) const {
  if (!is_per_device) return batch.name;
  return fmt::format(
      "{}{} times the {}s", batch.name, accumulation ? " times " + accumulation->name : "",
      tensor || pipeline || context || sequence ? "data-parallel replica" : summary.size_unit());
}

std::vector<BatchSource> batch_sources(const RunStart& start) {
  const std::vector<NamedAmount> named = named_amounts(start);
  // A metric called tp or pp is a throughput or a perplexity.
  std::vector<NamedAmount> given = named;
  std::erase_if(given, [](const NamedAmount& amount) { return amount.is_logged; });
  const BatchSource per_device{
      .is_per_device = true,
      .accumulation = first_amount_named(named, names_of_accumulation),
      .tensor = first_amount_named(given, names_of_parallelism("tp|mp", "(tensor|model)")),
      .pipeline = first_amount_named(given, names_of_parallelism("pp", "pipe(line)?")),
      .context = first_amount_named(given, names_of_parallelism("cp", "context")),
      .sequence = first_amount_named(given, names_of_parallelism("sp", "(ulysses )?seq(uence)?"))};

  std::vector<BatchSource> sources;
  const auto add_all = [&](const char* pattern, BatchSource source) {
    for (const NamedAmount& amount : named) {
      source.batch = amount;
      if (NameWords(amount.name).is(pattern)) sources.push_back(source);
    }
  };
  add_all(names_of_global_batch, {});
  // Beside a micro-batch, a device's batch is what the micro-batches add up to.
  if (!per_device.accumulation || !first_amount_named(named, names_of_micro_batch)) {
    add_all(names_of_device_batch, per_device);
  }
  add_all(names_of_micro_batch, per_device);
  return sources;
}

std::optional<std::string> varied_batch_axis(const Summary& summary) {
  const Point* first = nullptr;
  for (const Point& point : summary.points) {
    if (!summary.has_result(point)) continue;
    if (first == nullptr) first = &point;
    for (const Parameter& axis : point.parameters()) {
      const Parameter* other = find_parameter(first->parameters(), axis.name);
      if (other == nullptr || other->text == axis.text) continue;
      if (NameWords(axis.name).has(R"(\w*batch(es|size)?|[gml]?bsz?)") ||
          NameWords(axis.name).is(names_of_accumulation)) {
        return axis.name;
      }
    }
  }
  return std::nullopt;
}

}  // namespace results
