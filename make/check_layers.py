"""Checks the shape of include/fenchel that docs/architecture.md describes. `make lint` runs it."""

import graphlib
import re
import sys
from pathlib import Path

ROOT = Path(__file__).parents[1] / "include" / "fenchel"

# A header may include those of its own layer and of earlier ones. Two folders of one layer may not
# include each other.
LAYERS = [
    ["core"],
    ["matrix", "losses", "penalties"],
    ["result.hpp", "summary.hpp"],
    ["options.hpp"],
    ["risk"],
    ["hessian"],
    ["certificate"],
    ["solvers"],
    ["plan"],
    ["fit"],
    ["summary", "low_rank", "optimize"],
]
RANKS = {name: rank for rank, layer in enumerate(LAYERS) for name in layer}
INTERNAL = ("risk", "hessian", "certificate", "solvers", "plan", "fit", "summary")
PUBLIC_TYPES = ("certificate/certificate.hpp",)

# Among the solvers, the certificate and the driver, only these may ask how or where X is stored.
LAYOUT = re.compile(
    r"[.>](sparse|order|access|by_rows|communicator|for_parts)\b|has\(Order|Access::|SplitColumns"
)
KNOW_THE_LAYOUT = (
    "solvers/cluster/cocoa.hpp",
    "solvers/cluster/make_cocoa.hpp",
    "solvers/cluster/prox_cocoa.hpp",
    "solvers/stochastic/miso.hpp",
    "solvers/table.hpp",
)


def faults():
    texts = {file.relative_to(ROOT).as_posix(): file.read_text() for file in ROOT.rglob("*.hpp")}
    graph = {name: re.findall(r'#include "fenchel/(.*)"', text) for name, text in texts.items()}
    graphlib.TopologicalSorter(graph).prepare()  # raises, and names the cycle
    for name, text in texts.items():
        home = name.split("/")[0]
        for other in graph[name]:
            there = other.split("/")[0]
            if home in RANKS and there != home and RANKS.get(there, len(LAYERS)) >= RANKS[home]:
                yield f"{name} includes {other}, which is not in an earlier layer"
        is_internal = home in INTERNAL and name not in PUBLIC_TYPES
        if is_internal and not re.search(r"namespace fenchel::(detail|cost)", text):
            yield f"{name} is internal, and so belongs in the namespace fenchel::detail"
        if (
            home in ("solvers", "certificate", "fit")
            and name not in KNOW_THE_LAYOUT
            and LAYOUT.search(text)
        ):
            yield f"{name} asks for the layout of X: ask its Shape for a capability or a cost"


if __name__ == "__main__":
    sys.exit("\n".join(faults()) or None)
