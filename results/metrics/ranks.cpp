#include "results/metrics/ranks.h"

#include <re2/re2.h>

#include <algorithm>

namespace results {

int ranks_started_by(std::string_view command) {
  static const RE2 count(
      R"((?:--nproc[-_]per[-_]node|\b(?:mpirun|mpiexec|horovodrun)\b(?:[^\n;|&]|\\\n)*?\s--?np?))"
      R"([=\s]+["']?(\d{1,6})\b)",
      RE2::Latin1);
  int ranks = 1;
  RE2::PartialMatch({command.data(), command.size()}, count, &ranks);
  return std::max(ranks, 1);
}

}  // namespace results
