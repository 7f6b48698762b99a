"""The gate's checks as JUnit XML."""

import re
from collections import Counter
from collections.abc import Sequence
from xml.etree.ElementTree import Element, SubElement, indent, tostring

from omiparity.core.gate_check import GateCheck, State

_NOT_IN_XML = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ud800-\udfff\ufffe\uffff]")
_TAGS = {State.FAILED: "failure", State.SKIPPED: "skipped"}


def junit_xml(name: str, checks: Sequence[GateCheck]) -> str:
    """One suite, with a test case for each check."""
    counts = Counter(one.state for one in checks)
    root = Element("testsuites")
    suite = SubElement(
        root,
        "testsuite",
        name=name,
        tests=str(len(checks)),
        failures=str(counts[State.FAILED]),
        errors="0",
        skipped=str(counts[State.SKIPPED]),
    )
    for one in checks:
        case = SubElement(suite, "testcase", classname=one.place, name=f"{one.task}: {one.aspect}")
        if one.state in _TAGS:
            headline = one.message.partition("\n")[0]
            SubElement(case, _TAGS[one.state], message=headline).text = one.message
        elif one.message:
            SubElement(case, "system-out").text = one.message
    indent(root)
    return _NOT_IN_XML.sub("\ufffd", tostring(root, encoding="unicode")) + "\n"
