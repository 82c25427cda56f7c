"""The options of each `attngrade` command. A command imports its work only when it runs."""
