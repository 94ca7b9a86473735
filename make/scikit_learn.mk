# Runs the installed scikit-learn's tests of its linear models, with our classes in their place.
.PHONY: test-scikit-learn

test-scikit-learn: install $(VENV)/dev.stamp
	SKLEARN_SKIP_NETWORK_TESTS=1 PYTHONPATH=make $(BIN)/pytest -c /dev/null -p no:cacheprovider \
	  -p scikit_learn_tests --quiet --disable-warnings --pyargs sklearn.linear_model sklearn.svm
