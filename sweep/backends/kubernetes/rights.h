#pragma once

#include "remote/kubernetes/kubectl.h"
#include "sweep/backends/interface/findings.h"

namespace sweep {

struct KubeRights {
  bool suffice = false;
  bool lists_quotas = false;
  bool creates_pods = false;  // a run does not need this
};

// Asks whether the user has the rights of the manual's Role in kubectl's namespace, which must be
// named. The finding about those that are missing has the Role. Throws as Kubectl::ask does.
KubeRights check_rights(const remote::Kubectl& kubectl, Findings& findings);

}  // namespace sweep
