"""`python -m wherenext`."""

from wherenext.cli.main import main

if __name__ == "__main__":
    main()
