"""``python -m anomaly_processors`` is the ``anomaly`` command."""

from .cli import main

if __name__ == "__main__":
    main()
