"""Calling users' own code: in turn, in threads or in processes, and seeded."""
