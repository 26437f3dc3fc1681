"""The `turnout-operator` command: starts the operator, or names the extra that it lacks."""

import sys
from importlib.util import find_spec

# Every install has this command, because a package cannot tie a script to an extra.
EXTRA_PACKAGES = ("kopf", "kubernetes")


def main() -> None:
    if not all(map(find_spec, EXTRA_PACKAGES)):
        sys.exit(
            "turnout-operator needs an extra. In Turnout's source folder, run: pip install '.[operator]'"
        )

    from turnout_operator import process

    process.main()
