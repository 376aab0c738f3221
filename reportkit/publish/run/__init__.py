"""From a job to its files: running the notebook, exporting it, and comparing two runs."""
