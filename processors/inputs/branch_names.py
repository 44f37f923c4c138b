"""One spelling for each branch."""

import re


def canonical(name: str) -> str:
    """Spell a branch the same way under every schema: ``Rho/Rho.Edges[2]`` is ``Rho_Edges``."""
    return re.sub(r"\[\d*\]$", "", name.rpartition("/")[2]).replace(".", "_")
