"""A run as data: its events, how they are stored, and the tree they fold into.

Nothing here runs or imports user code, so any journal is safe to open.
"""
