"""The `eventclip` command, a module per subcommand. Heavy imports wait until one runs."""
