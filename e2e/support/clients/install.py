"""Installs the pinned coding clients from npm: `python -m e2e.support.clients.install`."""

# Nothing may import this module. `python -m` warns if the package has loaded it already.
from .installation import install, prefix

install()
print(f"The clients are in {prefix()}")
