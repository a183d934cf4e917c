"""KubernetesPodOperator, and the models of kubernetes.client that DAGs describe pods with."""
