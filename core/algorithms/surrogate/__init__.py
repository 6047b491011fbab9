"""Surrogate models of a config's cost, shared by the model-based tuners and the reports.

A *point* is a config in the unit cube of its space (`Space.encode`), with NaN for an inactive parameter.
An array of points has the shape (points, parameters).
"""
