"""`python -m eventclip_ros` is the `eventclip` command."""

from eventclip_ros.cli.main import main

main()
