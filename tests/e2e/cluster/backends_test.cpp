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

// Each call of `aws` takes seconds, so EC2 has its turn in the long run.
INSTANTIATE_TEST_SUITE_P(
    DISABLED_LongFaultsOnEc2, BackendContract,
    testing::Values(BackendUnderTest{
        .name = "ec2",
        .settings = "ec2: {instance_type: c5.large, ami: ami-12345678, user: tester, "
                    "endpoint_url: 'http://10.77.0.1:4566'}",
        .needs_cluster = true,
        .loads = "aws"}),
    testing::PrintToStringParamName());
