#include <cstdint>
#include <sstream>
#include <stdexcept>
#include <string_view>

#include "results/formats/tensorboard.h"
#include "results/report/formats.h"
#include "results/store/journal.h"

// Any journal is either refused for its format, or opens and gives every report.
extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  std::istringstream journal(std::string(data, data + size));
  results::Run run;
  try {
    run = results::replay_journal(journal, "journal.jsonl");
  } catch (const std::runtime_error& error) {
    if (std::string_view(error.what()).ends_with("use a newer sweep")) return 0;
    throw;
  }
  const results::Summary summary = results::summarize(run);
  std::ostringstream out;
  for (const results::ReportFormat& format : results::report_formats()) {
    if (format.write != nullptr) format.write(summary, out);
  }
  results::tensorboard_files(summary);
  return 0;
}
