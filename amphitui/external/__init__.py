"""MCP in both directions: external agents that call our tools, and servers whose tools we call.

Only `bridge` and `link` import the `mcp` package, which is slow; load them with `loading.load`.
"""
