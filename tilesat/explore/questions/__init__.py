"""What can be asked of an e-graph, one question a file."""
