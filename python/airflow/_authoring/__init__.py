"""What a DAG file builds: DAGs, tasks, groups and the edges between them."""
