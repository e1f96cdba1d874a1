"""`python -m spectre` is the `spectre` command."""

from spectre.cli import main

if __name__ == "__main__":
    main()
