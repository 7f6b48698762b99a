"""Memory limits of control groups, in the layouts that Linux, SLURM and Docker make."""

import pytest

from omiparity.core.memory import cgroup_limits

JOB = "system.slice/slurmstepd.scope/job_7"


@pytest.mark.parametrize(
    ("membership", "files", "lowest"),
    [
        (
            f"0::/{JOB}/step_0/user/task_0",
            {f"{JOB}/memory.max": 4000, f"{JOB}/step_0/user/task_0/memory.max": "max"},
            4000,
        ),
        (
            "5:cpu,cpuacct:/other\n4:memory:/slurm/uid_1/job_7/step_0\n0::/",
            {
                "memory/memory.limit_in_bytes": 9223372036854771712,
                "memory/slurm/uid_1/job_7/memory.limit_in_bytes": 3000,
                "memory/slurm/uid_1/job_8/memory.limit_in_bytes": 10,
            },
            3000,
        ),
        ("0::/", {"memory.max": 2000}, 2000),
        ("4:memory:/docker/abc", {"memory/memory.limit_in_bytes": 1000}, 1000),
        ("0::/user.slice", {"user.slice/memory.max": "max"}, None),
    ],
)
def test_the_lowest_limit_above_the_process_counts(tmp_path, membership, files, lowest):
    for name, content in (files | {"cgroup": membership}).items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(f"{content}\n")
    assert min(cgroup_limits(tmp_path / "cgroup", tmp_path), default=None) == lowest


def test_a_system_without_control_groups_has_no_limit(tmp_path):
    assert not list(cgroup_limits(tmp_path / "absent", tmp_path))
