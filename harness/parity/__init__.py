"""Whether a port gives R's answer, and if not, where and why."""
