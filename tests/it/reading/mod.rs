//! Finding, reading and searching files, over MCP and the command line.
