"""Runs experiments on backends: finds them, picks a route, draws shots and keeps accounts."""
