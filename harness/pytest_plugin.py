"""The ``parity`` fixture. Nothing heavy is imported until a test calls it."""

import os
import time
from pathlib import Path
from statistics import median
from typing import TYPE_CHECKING, Any

import pytest

if TYPE_CHECKING:
    from omiparity.parity.findings import PortCheck

_REST = 0.1  # seconds in which the other side's BLAS threads stop spinning


def pytest_addoption(parser: pytest.Parser) -> None:
    parser.getgroup("omiparity").addoption(
        "--parity",
        choices=("auto", "live", "record", "replay"),
        help="where R's answers come from; auto, the default, is live R or else the recordings",
    )
    parser.addini(
        "parity_recordings",
        "the folder of R's recorded answers; by default `recordings` beside each test file",
    )


class Parity:
    """Asserts that a port gives R's answer, or gives it faster."""

    def __init__(self, request: pytest.FixtureRequest) -> None:
        config = request.config
        chosen = config.getini("parity_recordings")
        self._request = request
        self.folder = config.rootpath / chosen if chosen else request.path.parent / "recordings"
        self.mode = config.getoption("--parity") or os.environ.get("OMIPARITY_R_MODE") or "auto"

    def __call__(self, port: Any, reference: Any, /, x: Any = None, **options: Any) -> "PortCheck":
        """Run ``check_port``, and fail the test with its explanation unless it passes."""
        __tracebackhide__ = True
        from omiparity.adapters.r.session import start_r_for

        options = {"recordings": self.folder, "r_mode": self.mode, **options}
        if options["r_mode"] != "replay" and not options.get("r_versions"):
            start_r_for([port, reference])
        from omiparity.core.errors import RUnavailableError
        from omiparity.parity.check import check_port

        try:
            check = check_port(self._found(port), self._found(reference), x, **options)
        except RUnavailableError as error:
            raise pytest.fail.Exception(str(error), pytrace=False) from None
        self._request.node.user_properties += [("parity", str(check.verdict)), ("r", check.source)]
        if not check.passed:
            pytest.fail(str(check), pytrace=False)
        return check

    def assert_speed(
        self,
        port: Any,
        reference: Any,
        /,
        x: Any,
        *,
        at_least: float,
        y: Any = None,
        seed: int = 1,
        rounds: int = 7,
        params: dict[str, Any] | None = None,
        **more_params: Any,
    ) -> float:
        """Fail unless the port is `at_least` times as fast, and give the ratio.

        The sides take turns after a warm-up, and the ratio is the median over those pairs of
        ``Fit.seconds``. Where nothing can be timed, the test is skipped.
        """
        __tracebackhide__ = True
        if not at_least > 0:
            raise ValueError(f"at_least must be a positive ratio, not {at_least}.")
        self._skip_unless_timed()
        from omiparity.adapters.fitting import fit_problem
        from omiparity.parity.cases import own_problem
        from omiparity.parity.running import side_of

        ours, theirs = side_of(self._found(port)), side_of(self._found(reference))
        if reason := theirs.unavailable():
            if self.mode != "auto":
                pytest.fail(reason, pytrace=False)
            pytest.skip(f"speed was not measured: {reason}")
        benchmark = self._request.getfixturevalue("benchmark")
        if benchmark.disabled:
            pytest.skip("speed was not measured: pytest-benchmark is disabled")
        problem, given = own_problem(x, y), {**(params or {}), **more_params}
        our_seconds: list[float] = []
        their_seconds: list[float] = []

        def run_reference() -> None:
            time.sleep(_REST)
            their_seconds.append(fit_problem(theirs, problem, given, seed).seconds)
            time.sleep(_REST)

        def run_port() -> None:
            our_seconds.append(fit_problem(ours, problem, given, seed).seconds)

        benchmark.pedantic(run_port, setup=run_reference, rounds=rounds, warmup_rounds=1)
        our_seconds, their_seconds = our_seconds[1 : rounds + 1], their_seconds[1 : rounds + 1]
        ratio = median(
            r / max(own, 1e-9) for r, own in zip(their_seconds, our_seconds, strict=True)
        )
        benchmark.extra_info.update(
            port_seconds=our_seconds, reference_seconds=their_seconds, speed_ratio=ratio
        )
        if ratio < at_least:
            pytest.fail(
                f"{ours.name} is {ratio:.3g} times as fast as {theirs.name}, not {at_least:g}: "
                f"{median(our_seconds):.3g} s against {median(their_seconds):.3g} s.",
                pytrace=False,
            )
        return ratio

    def _skip_unless_timed(self) -> None:
        __tracebackhide__ = True
        config = self._request.config
        if self.mode == "replay":
            pytest.skip("speed was not measured: a replay has no R to time")
        if hasattr(config, "workerinput"):
            pytest.skip("speed was not measured: xdist's workers share the processor")
        if not config.pluginmanager.hasplugin("pytest-benchmark"):
            pytest.skip("speed was not measured: pytest-benchmark is not installed")

    def _found(self, given: Any) -> Any:
        """A file's path starts beside the test file, or else at pytest's root."""
        place = given.rpartition(":")[0] if isinstance(given, str) else ""
        folders: list[Path] = [self._request.path.parent, self._request.config.rootpath]
        for folder in folders if place.lower().endswith((".py", ".r")) else ():
            if (folder / place).is_file():
                return f"{folder / place}{given.removeprefix(place)}"
        return given


@pytest.fixture
def parity(request: pytest.FixtureRequest) -> Parity:
    """``parity(port, reference, x, **params)`` asserts that a port gives R's answer."""
    return Parity(request)
