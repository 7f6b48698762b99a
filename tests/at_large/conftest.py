"""Prints the counts of the long sweeps as Markdown."""

import pandas as pd

VERDICTS = ["identical", "equivalent", "both-refuse", "undecidable", "different"]


def pytest_terminal_summary(terminalreporter, config):
    reports = terminalreporter.getreports("passed") + terminalreporter.getreports("failed")
    rows = [row for one in reports for name, row in one.user_properties if name == "at_large"]
    if not (rows and config.getoption("--exhaustive")):
        return
    trials = pd.DataFrame(rows, columns=["sweep", "method", "verdict", "compared", "cause"])
    lines = [["Method", "Inputs", "Compared", *VERDICTS, "Causes"], ["---"] * (len(VERDICTS) + 4)]
    for method, own in trials.groupby("method", sort=False):
        for sweep, cases in own.groupby("sweep"):
            counts = [(cases.verdict == verdict).sum() or "" for verdict in VERDICTS]
            causes = cases.cause.fillna("UNEXPLAINED").value_counts().drop("", errors="ignore")
            named = ", ".join(f"{cause} {count}" for cause, count in causes.items())
            lines.append([f"`{method}`", sweep.lower(), cases.compared.sum(), *counts, named])
    terminalreporter.section("parity at large")
    for line in lines:
        terminalreporter.line(f"| {' | '.join(map(str, line))} |")
