"""Instances and costs of the symmetric travelling salesman problem."""
