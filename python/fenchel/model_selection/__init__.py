"""The one cross-validation, under both `cross_validate_path` and the CV estimators."""
