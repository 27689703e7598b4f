"""`python -m minddata`."""

from minddata.cli import main

if __name__ == "__main__":
    main()
