"""The kinds of X that are not one local array. Each stands behind the core's risk."""
