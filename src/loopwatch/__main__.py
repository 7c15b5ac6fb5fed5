"""The `loopwatch` command. A hook and the status line never load the command-line libraries."""

import sys


def main() -> None:
    arguments = sys.argv[1:]
    if arguments[:1] == ["hook"] and "--help" not in arguments:
        from loopwatch.runtime.process import run

        run(arguments[1:])
    elif arguments == ["status", "--line"]:
        from loopwatch.runtime.status_line import run as print_status_line

        print_status_line()
    else:
        from loopwatch.cli.app import run as run_command

        run_command(arguments)


if __name__ == "__main__":
    main()
