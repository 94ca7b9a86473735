"""Estimators with scikit-learn's conventions. Import them from `fenchel`.

Pickles name the public modules here, so a class never moves from one to another.
"""
