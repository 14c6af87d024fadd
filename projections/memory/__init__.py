"""The memory DAG, its search index and the lasting facts."""
