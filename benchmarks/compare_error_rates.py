"""Simulate the error rate of every interval and test that `tunery compare` prints, and its power.

    python benchmarks/compare_error_rates.py [--simulations 1000] [--seed 0]

Every tuner has an expected regret of 0.3, plus independent effects of the repeat, the instance and the run.
"""

import argparse

import numpy as np
from scipy import stats

from tunery.comparison.ranking import TunerRanking
from tunery.core.stats.pairwise import MARGIN, compute_omnibus_p_value, estimate_budget_to_match, pairwise

REGRET = 0.3
STANDARD_DEVIATION = 0.05
OUTLIER_RATE = 0.1
DISTRIBUTIONS = ("normal", "log-normal", "stuck", "hard instances")
#: The repeat count and the instance count of each simulated comparison.
SIZES = ((6, 3), (10, 1), (10, 10), (10, 50), (30, 20))
BUDGETS = np.array([100.0, 200, 400, 800])


def draw_effects(rng, distribution, shape):
    """Return values with mean 0 and standard deviation `STANDARD_DEVIATION`."""
    values = rng.normal(size=shape)
    if distribution == "log-normal":
        values = (np.exp(values) - np.exp(0.5)) / np.sqrt(np.e * (np.e - 1))
    return STANDARD_DEVIATION * values


def draw_regrets(rng, distribution, repeat_count, instance_count):
    """Return one tuner's regrets by repeat and instance, and the drop in their mean if the sample has no outlier."""
    regrets = REGRET + draw_effects(rng, distribution, (repeat_count, instance_count))
    regrets += draw_effects(rng, distribution, (repeat_count, 1))
    if instance_count > 1:
        regrets += draw_effects(rng, distribution, (1, instance_count))
    shapes = {"stuck": (repeat_count, 1), "hard instances": (1, instance_count)}
    if distribution not in shapes or shapes[distribution] == (1, 1):
        return regrets, 0.0
    # An outlier has an expected regret of 1, and the other outcomes are lower so that the mean stays REGRET.
    is_outlier = rng.random(shapes[distribution]) < OUTLIER_RATE
    jump = (1 - REGRET) / (1 - OUTLIER_RATE)
    return regrets + jump * (is_outlier - OUTLIER_RATE), 0.0 if is_outlier.any() else jump * OUTLIER_RATE


def check_claims(rng, distribution, repeat_count, instance_count):
    """Simulate one comparison, and return whether each claim is false.

    The first tuner has the given distribution and its rival the normal one, so that no skew cancels.
    """
    first, unobserved_shift = draw_regrets(rng, distribution, repeat_count, instance_count)
    second, _ = draw_regrets(rng, "normal", repeat_count, instance_count)
    ranking = TunerRanking(np.stack([first, second], axis=1), "AB", "repeat")
    pair = ranking.pairs[0] if ranking.labels[0] == "A" else ranking.pairs[0].swap_tuners()
    _, low, high = ranking.widen_difference(pair)
    (at_margin,) = pairwise(np.stack([first + MARGIN + unobserved_shift, second], axis=1))
    curves = first[:, None] + unobserved_shift + 0.15 * np.log2(300 / BUDGETS)[:, None]
    match = estimate_budget_to_match(BUDGETS, curves, second)
    copies = np.stack([draw_regrets(rng, distribution, repeat_count, instance_count)[0] for _ in range(4)], 1)
    rivals = [draw_regrets(rng, "normal", repeat_count, instance_count)[0] for _ in range(2)]
    # The interval of a regret is for the given test instances, and a scenario's regret is one number.
    column, column_shift = draw_regrets(rng, distribution, repeat_count, 1)
    (regret,) = TunerRanking(column[:, :, None], "A", "repeat").ranking()
    scenarios = np.hstack([draw_regrets(rng, distribution, repeat_count, 1)[0] for _ in range(4)])
    return {
        "regret": not regret["low"] <= REGRET <= regret["high"],
        "typical regret": not any(
            regret["low"] <= value <= regret["typical_high"] for value in (REGRET, REGRET - column_shift)
        ),
        "difference": not low <= 0 <= high,
        "typical difference": not any(
            pair.difference.low <= v <= pair.difference.high for v in (0, -unobserved_shift)
        ),
        "better": ranking.get_standing(pair) in ("better", "worse"),
        "typically better": pair.different and not (unobserved_shift and pair.outcome == "better"),
        "no worse": at_margin.standing in ("no worse", "better"),
        "budget to match": not match.low <= 300 <= match.high,
        "any of 4 copies": any(tested.different for tested in pairwise(copies)),
        "any of 4 unlike": any(
            tested.different
            for tested in pairwise(np.stack([first + unobserved_shift, second, *rivals], axis=1))
        ),
        "across scenarios": any(tested.different for tested in pairwise(scenarios)),
        "Friedman": compute_omnibus_p_value(scenarios) < 0.05,
    }


def measure_error_rates(rng, distribution, size, simulation_count):
    results = [check_claims(rng, distribution, *size) for _ in range(simulation_count)]
    return {claim: np.mean([result[claim] for result in results]) for claim in results[0]}


def measure_power(rng, size, simulation_count, standard_errors=4.0):
    """Return the power on normal data of `pairwise`, and of a z-test that knows the true variance."""
    repeat_count, instance_count = size
    variance = 1 / repeat_count + 1 / (repeat_count * instance_count) + (instance_count > 1) / instance_count
    gap = standard_errors * STANDARD_DEVIATION * np.sqrt(2 * variance)
    win_count = 0
    for _ in range(simulation_count):
        regrets = [draw_regrets(rng, "normal", *size)[0] + shift for shift in (0, gap)]
        win_count += pairwise(np.stack(regrets, axis=1))[0].outcome == "better"
    return win_count / simulation_count, stats.norm.cdf(standard_errors - stats.norm.ppf(0.975))


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--simulations", type=int, default=1000)
    parser.add_argument("--seed", type=int, default=0)
    arguments = parser.parse_args()
    rng = np.random.default_rng(arguments.seed)
    for size in SIZES:
        power, oracle_power = measure_power(rng, size, arguments.simulations)
        print(f"\n{size[0]} repeats, {size[1]} instances: power {power:.0%}, oracle {oracle_power:.0%}")
        rates = [measure_error_rates(rng, name, size, arguments.simulations) for name in DISTRIBUTIONS]
        print(f"{'':20}" + "".join(f"{name:>16}" for name in DISTRIBUTIONS))
        for claim in rates[0]:
            print(f"{claim:20}" + "".join(f"{rate[claim]:16.1%}" for rate in rates), flush=True)


if __name__ == "__main__":
    main()
