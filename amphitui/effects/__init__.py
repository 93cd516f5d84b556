"""The one pipeline that every tool, model, human and external call passes through.

This package knows nothing of modes: it sees only spans, and the effects inside them.
"""
