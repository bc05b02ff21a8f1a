"""The fleet's MCP server. Every call of an agent passes the gate."""
