"""Finding and running the Delphes programs."""

import os
import re
import shutil
import subprocess
from dataclasses import dataclass
from pathlib import Path
from typing import Self

from anomaly.core.errors import InputError

CARDS = Path(__file__).parent / "cards"
HOME_VARIABLE = "ANOMALY_SIMULATION"
_COMPLAINT = re.compile(r"^ *(?:PYTHIA (?:Error|Abort)|\*\* ERROR).*(?:\n {3,}\S.*)?", re.MULTILINE)
_STATISTICS = re.compile(r"\| sum +\| +(\d+)[\d ]+\| +(\S+)")
_PICOBARNS_PER_MILLIBARN = 1e9


def cache_folder() -> Path:
    """Return where the programs are installed and the pile-up library is kept."""
    return Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "anomaly-finder"


class CrashError(Exception):
    """A program failed. The message is its own."""


@dataclass(frozen=True)
class Programs:
    """A conda environment that holds Delphes and Pythia 8."""

    prefix: Path

    @classmethod
    def find(cls) -> Self:
        """Look where ``ANOMALY_SIMULATION`` says, or else on the PATH and in the cache."""
        on_path = shutil.which("DelphesPythia8")
        usual = [Path(on_path).resolve().parents[1]] if on_path else []
        named = os.environ.get(HOME_VARIABLE)
        for prefix in [Path(named)] if named else [*usual, cache_folder() / "simulation"]:
            if (prefix / "bin/DelphesPythia8").exists() and (prefix / "cards").is_dir():
                return cls(prefix.absolute())
        raise InputError(
            "Pythia 8 and Delphes are not installed. Run `make simulation` in a checkout, or: "
            f"micromamba create -y -p '{named or cache_folder() / 'simulation'}' "
            f"-f '{CARDS / 'environment.yml'}'"
        )

    @property
    def cards(self) -> Path:
        """The folder of Delphes' stock cards."""
        return self.prefix / "cards"

    def versions(self) -> list[str]:
        """Return the installed builds, which decide the events as much as the seed does."""
        records = (self.prefix / "conda-meta").glob("*.json")
        return sorted(each.stem for each in records if re.match(r"(delphes|pythia8)-\d", each.name))

    def run(self, folder: Path, program: str, *arguments: str) -> str:
        """Run a program in a folder, with what activating the environment would set."""
        environment = os.environ | {
            "PYTHIA8DATA": str(self.prefix / "share/Pythia8/xmldoc"),
            "CONDA_PREFIX": str(self.prefix),
            "PATH": f"{self.prefix / 'bin'}{os.pathsep}{os.environ.get('PATH', os.defpath)}",
        }
        # On a crash ROOT would spend seconds on a backtrace.
        (folder / ".rootrc").write_text("Root.Stacktrace: no\n")
        done = subprocess.run(
            [self.prefix / "bin" / program, *arguments],
            cwd=folder,
            env=environment,
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
            errors="replace",
            check=False,
        )
        if done.returncode:
            raise CrashError(complaints(done.stdout) or f"{program} ended with {done.returncode}")
        return done.stdout


def complaints(log: str) -> str:
    """Return the first few errors in a log, on one line."""
    return "; ".join(" ".join(each.split()) for each in _COMPLAINT.findall(log)[:4])


def cross_section(log: str) -> float:
    """Return the cross section that Pythia printed, in pb, or 0 if it printed none."""
    found = _STATISTICS.search(log)
    return float(found[2]) * _PICOBARNS_PER_MILLIBARN if found else 0.0


def events_tried(log: str) -> int:
    """Return how many events Pythia took up, whether or not it accepted them."""
    found = _STATISTICS.search(log)
    return int(found[1]) if found else 0
