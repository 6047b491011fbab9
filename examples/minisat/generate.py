"""Write random 3-SAT formulas at the phase transition: python generate.py [DIRECTORY [VARIABLE_COUNT]]"""

import random
import sys
from pathlib import Path

output_directory = Path(sys.argv[1] if len(sys.argv) > 1 else Path(__file__).parent)
variable_count = int(sys.argv[2]) if len(sys.argv) > 2 else 175
clause_count = round(4.26 * variable_count)

for subset, seeds in (("train", range(100)), ("test", range(100, 150))):
    (output_directory / subset).mkdir(parents=True, exist_ok=True)
    for seed in seeds:
        rng, lines = random.Random(seed), [f"p cnf {variable_count} {clause_count}"]
        for _ in range(clause_count):
            literals = (
                rng.choice((-1, 1)) * variable for variable in rng.sample(range(1, variable_count + 1), 3)
            )
            lines.append(f"{' '.join(map(str, literals))} 0")
        (output_directory / subset / f"{seed}.cnf").write_text("\n".join(lines) + "\n")
