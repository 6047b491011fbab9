"""Analyses of a result: ablation, parameter importance and the Pareto front."""
