"""Whether a study still gives what its baseline holds."""
