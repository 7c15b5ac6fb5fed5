"""The `loopwatch` command. A hook never loads the command-line libraries."""

import sys


def main() -> None:
    arguments = sys.argv[1:]
    if arguments[:1] == ["hook"] and "--help" not in arguments:
        from loopwatch.runtime.process import run

        run(arguments[1:])
    else:
        from loopwatch.cli.app import run as run_command

        run_command(arguments)


if __name__ == "__main__":
    main()
