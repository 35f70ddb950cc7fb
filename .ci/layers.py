"""Checks that the includes of a C tree point down the layers in its layers.txt."""

import re
import sys
from pathlib import Path

# It could reach any layer. What is exported, or has a reserved name, is not ours alone.
OWN_EXTERN = r"(?m)^ *extern (?!.*(?:EXPORT|\b__(?!attribute))).*"


def violations(tree):
    lines = (tree / "layers.txt").read_text().splitlines()
    rows = [line.split() for line in lines if not line.startswith("#")]
    depths = {folder: depth for depth, row in enumerate(rows) for folder in row}

    def layer_of(path):
        return next((str(each) for each in path.parents if str(each) in depths), None)

    for source in sorted(tree.rglob("*.[ch]")):
        own = layer_of(source.relative_to(tree))
        if not own:
            yield f"{source}: is in no layer"
            continue
        for name in re.findall(r'#\s*include "(.*)"', source.read_text()):
            if not ((tree / name).exists() or (source.parent / name).exists()):
                continue  # generated
            other = layer_of(Path(name))
            if other != own and depths.get(other, -1) <= depths[own]:
                yield f"{source}: {name} is not below {own}"
        if source.suffix == ".c":
            for line in re.findall(OWN_EXTERN, source.read_text()):
                yield f"{source}: {line.strip()} belongs in a header"


if __name__ == "__main__":
    sys.exit("\n".join(violations(Path(sys.argv[1]))) or 0)
