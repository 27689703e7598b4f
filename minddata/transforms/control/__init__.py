"""Ops that hold other ops: chains, choices, branches and loops."""
