#include "tests/backends/contract.h"

INSTANTIATE_TEST_SUITE_P(
    Backends, BackendContract,
    testing::Values(
        BackendUnderTest{.name = "ssh", .settings = "servers: [h1, h2]", .needs_cluster = true},
        BackendUnderTest{
            .name = "slurm", .settings = "slurm: true", .needs_cluster = true, .loads = "slurm"},
        BackendUnderTest{.name = "kubernetes",
                         .settings = "kubernetes: true\nimage: sweep-test:1",
                         .needs_cluster = true,
                         .loads = "kubernetes"}),
    testing::PrintToStringParamName());
