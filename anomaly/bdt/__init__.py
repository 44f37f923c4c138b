"""Boosted decision trees: fitted by xgboost, evaluated by a kernel."""
