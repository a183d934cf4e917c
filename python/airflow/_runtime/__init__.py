"""What the binary drives: loading files, describing DAGs and running tasks. See docs/protocol.md."""
