#include "results/metrics/evidence/objections.h"

namespace results {

std::vector<Objection> objections_to(Claim& claim) {
  std::vector<Objection> objections;
  check_world_size(claim, objections);
  check_clues(claim, objections);
  if (claim.is_estimate) return objections;
  check_total(claim, objections);
  check_steps(claim, objections);
  return objections;
}

}  // namespace results
