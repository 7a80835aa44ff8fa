"""One module per model provider. Each imports its SDK, so import it only when needed."""
