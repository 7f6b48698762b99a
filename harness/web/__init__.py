"""``omiparity serve``: pages that write a study, queue it and show its results."""
