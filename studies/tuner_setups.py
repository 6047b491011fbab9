"""After Montero, Riff and Rojas-Morales (2018): how the definition of the space changes a tuner's result.

Only the paper's opening was available, so the experiment is tunery's design. A set-up, in the paper's sense, is
the ranges, the discretisation and the initial configs that a tuner receives.
"""

import itertools
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

lazy import numpy as np
lazy import pandas as pd

import tunery

#: What the paper's opening says about each tuner.
PAPER_CLAIMS = {
    "paramils": "hard to set up, since it needs a grid",
    "iterated-race": "strongly dependent on the set-up",
    "evoca": "works well with simple definitions",
}
TUNERS = tuple(PAPER_CLAIMS)
#: The label of the unchanged set-up.
BASELINE = "plain"
#: For each question, the labels of the set-ups that are tested against the baseline.
QUESTIONS = {
    "Ranges": ("narrow around a good config", "narrow around the default"),
    "Grids": ("a coarse grid", "a fine grid"),
    "Initial configs": ("a good initial config", "a poor initial config"),
}
SET_UP_LABELS = tuple(itertools.chain(*QUESTIONS.values()))

_COLLABORATION = "Collaboration"
_COARSE_LEVEL_COUNT = 3
_FINE_LEVEL_COUNT = 33
#: A narrowed range spans two of the eight intervals between this many levels.
_NARROWING_LEVEL_COUNT = 9
_DEFAULT_CANDIDATE_COUNT = 5000
_FINDINGS = {"better": "helps", "worse": "harms"}


@dataclass(frozen=True)
class SetUp:
    """A tuner that runs another tuner on a modified space.

    Attributes:
        tuner: The inner tuner.
        around: The values around which each numeric range is narrowed to a quarter.
        levels: The number of levels to which each numeric range is discretised.
        initial: The initial configs, which replace the scenario's.
    """

    tuner: Any
    around: dict[str, Any] | None = None
    levels: int | None = None
    initial: list[dict[str, Any]] = field(default_factory=list)

    def tune(self, engine: tunery.Engine) -> None:
        """Give the inner tuner the whole budget, and recommend its incumbent."""
        parameters = [self._modify_parameter(engine.space, parameter) for parameter in engine.space]
        space = _build_space(parameters, engine)
        stage = engine.stage(1, space, [space.config(values) for values in self.initial])
        with suppress(tunery.BudgetSpent):
            self.tuner.tune(stage)
        if stage.outcome.best is not None:
            engine.recommend(stage.outcome.best)

    def _modify_parameter(self, space: tunery.Space, parameter: Any) -> Any:
        """Discretise or narrow a numeric parameter. Choices and dependent ranges are returned unchanged."""
        if not isinstance(parameter, tunery.Real | tunery.Integer) or parameter.is_dependent:
            return parameter
        name = parameter.name
        default = space.default.get(name, parameter.default)
        if self.levels is not None:
            values: list[Any] = space.get_levels(name, self.levels)
            nearest = None if default is None else values[_find_nearest_index(values, default)]
            return tunery.Ordinal(name, values, default=nearest, when=parameter.when)
        if self.around is None or (centre := self.around.get(name, default)) is None:
            return parameter
        levels: list[Any] = space.get_levels(name, _NARROWING_LEVEL_COUNT)
        low_index = max(min(_find_nearest_index(levels, centre) - 1, len(levels) - 3), 0)
        high_index = min(low_index + 2, len(levels) - 1)
        low, high = levels[low_index], levels[high_index]
        clipped_default = min(max(centre if default is None else default, low), high)
        return replace(parameter, low=low, high=high, default=clipped_default)


def _find_nearest_index(levels: Sequence[float], value: Any) -> int:
    return min(range(len(levels)), key=lambda index: abs(levels[index] - value))


def _build_space(parameters: list[Any], engine: tunery.Engine) -> tunery.Space:
    """Build a space of `parameters` with the forbidden expressions of `engine.space`.

    The defaults were modified independently, so their combination may be forbidden. The default is then the
    sampled config that is nearest to the original default.
    """
    original = engine.space
    with suppress(tunery.TuneryError):
        return tunery.Space(parameters, original.forbidden)
    without_defaults = [replace(parameter, default=None) for parameter in parameters]
    candidates = tunery.Space(without_defaults, original.forbidden).sample(
        _DEFAULT_CANDIDATE_COUNT, np.random.default_rng(0)
    )
    distances = np.abs(original.encode(candidates, 0.5) - original.encode([engine.default], 0.5)).sum(axis=1)
    nearest = candidates[int(distances.argmin())]
    with_defaults = [
        replace(parameter, default=nearest.get(parameter.name, parameter.default)) for parameter in parameters
    ]
    return tunery.Space(with_defaults, original.forbidden)


@dataclass(frozen=True)
class TunerSetups:
    """How ranges, grids, initial configs and collaboration change what three tuners find (Montero et al., 2018)."""

    scenario: str = tunery.option("aco-tsp-mini", "A scenario file, or the name of a bundled scenario.")
    runs: int = tunery.option(500, "The budget of each tuning, in runs.", ge=40)
    repeats: int = tunery.option(10, "The number of tunings per tuner and set-up.", ge=2)

    def run(self, setting: tunery.StudySetting) -> tunery.Report:
        """Compare each tuner's set-ups with its baseline."""
        scenario = "smooth" if setting.quick and self.scenario == TunerSetups.scenario else self.scenario
        run_count = 60 if setting.quick else self.runs
        # The pilot tunings do not run the test trials, so their configs cannot leak test information.
        good_config = dict(
            tunery.tune(scenario, runs=2 * run_count, test_trials=0, **setting.shared("good")).best
        )
        poor_config = _find_poor_config(scenario, setting)
        comparison = tunery.compare(
            scenario,
            _build_set_ups(scenario, good_config, poor_config),
            runs=run_count,
            repeats=3 if setting.quick else self.repeats,
            checkpoints=1,
            **setting.shared("tunings"),
        )
        tunings = comparison.tables["Tunings"]
        if tunings.error.notna().any():
            failure = tunings[tunings.error.notna()].iloc[0]
            raise tunery.TunerError(f"{failure.tuner} failed: {failure.error}")
        regrets = tunings.pivot(index="repeat", columns="tuner", values="regret")
        return build_report(regrets, f"{tunings.scenario[0]} at {run_count:,} runs", is_quick=setting.quick)


def _find_poor_config(scenario: str, setting: tunery.StudySetting) -> dict[str, Any]:
    """Return the worst config of a short random search."""
    result = tunery.tune(
        scenario, tuner="random:trials=5,capping=false", runs=100, test_trials=0, **setting.shared("poor")
    )
    history = result.history
    mean_costs = history.groupby("config").cost.mean().dropna()
    worst_id = mean_costs.idxmin() if result.summary["maximize"] else mean_costs.idxmax()
    row = history[history.config == worst_id].iloc[0].dropna()
    values = {name: row.get(f"parameter.{name}", row.get(name)) for name in result.space.names}
    return dict(result.space.config({name: value for name, value in values.items() if value is not None}))


def _build_set_ups(
    scenario: str, good_config: dict[str, Any], poor_config: dict[str, Any]
) -> dict[str, SetUp]:
    """Return the tuners of the comparison, by label."""
    set_ups = {}
    for name in TUNERS:
        tuning_config = tunery.load_scenario(scenario, tuner=name)
        tuner = tuning_config.tuner
        variants = [
            SetUp(tuner),
            SetUp(tuner, around=good_config),
            SetUp(tuner, around=dict(tuning_config.scenario.default[0])),
            SetUp(tuner, levels=_COARSE_LEVEL_COUNT),
            SetUp(tuner, levels=_FINE_LEVEL_COUNT),
            SetUp(tuner, initial=[good_config]),
            SetUp(tuner, initial=[poor_config]),
        ]
        for label, variant in zip([BASELINE, *SET_UP_LABELS], variants, strict=True):
            set_ups[f"{name}, {label}"] = variant
        for first_stage in TUNERS:
            if first_stage != name:
                chain = tunery.load_scenario(scenario, tuner=f"{first_stage}+{name}").tuner
                set_ups[f"{name}, starting from {first_stage}"] = SetUp(chain)
    return set_ups


class _Effect(NamedTuple):
    """The regret of one set-up, and its difference from the baseline of the same tuner."""

    question: str
    tuner: str
    label: str
    regret: float
    difference: float
    low: float
    high: float
    p_value: float
    finding: str


def _estimate_effects(regrets: pd.DataFrame) -> list[_Effect]:
    """Test each set-up against the baseline of the same tuner, paired by repeat."""
    effects = []
    for name in TUNERS:
        chain_labels = tuple(f"starting from {other}" for other in TUNERS if other != name)
        for question, labels in {**QUESTIONS, _COLLABORATION: chain_labels}.items():
            scores = regrets[[f"{name}, {label}" for label in (*labels, BASELINE)]].to_numpy()
            baseline_index = len(labels)
            for pair in tunery.pairwise(scores):
                if pair.second != baseline_index:
                    continue
                statistics = [scores[:, pair.first].mean(), *pair.difference, pair.p_value]
                rounded = [round(value, 3) for value in statistics]
                finding = _FINDINGS.get(pair.outcome, "no detectable effect")
                effects.append(_Effect._make([question, name, labels[pair.first], *rounded, finding]))
    return effects


def _count_significant(effects: Sequence[_Effect]) -> int:
    return sum(effect.finding in _FINDINGS.values() for effect in effects)


def _format_guidelines(effects: Sequence[_Effect]) -> list[str]:
    """Return a guideline per set-up, from the tuners on which its effect is significant."""
    guidelines = []
    chains_last = sorted(effects, key=lambda effect: effect.question == _COLLABORATION)
    for label in dict.fromkeys(effect.label for effect in chains_last):
        clauses = {}
        for finding in _FINDINGS.values():
            tuners = [
                f"{effect.tuner} ({effect.difference:+.2f})"
                for effect in effects
                if effect.label == label and effect.finding == finding
            ]
            if tuners:
                clauses[finding] = f"{finding} {' and '.join(tuners)}"
        if "helps" in clauses:
            advice = "Depends on the tuner" if "harms" in clauses else "Use"
        else:
            advice = "Avoid" if "harms" in clauses else "No advice"
        evidence = ", and ".join(clauses.values()) or "has no detectable effect"
        guidelines.append(f"{advice}: {label}. It {evidence}.")
    return guidelines


def build_report(regrets: pd.DataFrame, scope: str, *, is_quick: bool) -> tunery.Report:
    """Build the report from regrets with a row per repeat and a column per "tuner, set-up".

    `scope` names the scenario and the budget.
    """
    effects = _estimate_effects(regrets)
    effect_table = tunery.Table(
        "Effects",
        ["question", "tuner", "set-up", "regret", "against plain", "low", "high", "p", "finding"],
        effects,
        f"Test regret over {len(regrets)} tunings; lower is better. The plain set-up has the scenario's own ranges and "
        "no initial config. Wilcoxon's test is corrected by Holm within each question and tuner, not across them.",
    )
    max_effects: dict[str, float] = {}
    claim_rows = []
    for name, claim in PAPER_CLAIMS.items():
        tuner_effects = [
            effect for effect in effects if effect.tuner == name and effect.question in QUESTIONS
        ]
        max_effects[name] = max(abs(effect.difference) for effect in tuner_effects)
        baseline_regret = round(regrets[f"{name}, {BASELINE}"].mean(), 3)
        significant = f"{_count_significant(tuner_effects)} of {len(tuner_effects)}"
        claim_rows.append([name, claim, baseline_regret, significant, max_effects[name]])
    claim_table = tunery.Table(
        "Beside the paper",
        ["tuner", "the paper's opening", "plain regret", "set-ups with an effect", "largest effect"],
        claim_rows,
    )
    most_affected = max(max_effects, key=max_effects.__getitem__)
    verdict = (
        f"{'Quick form. ' if is_quick else ''}On {scope}, {_count_significant(effects)} of {len(effects)} changes of "
        f"set-up have a detectable effect. The largest is on {most_affected}: {max_effects[most_affected]:.2f} regret."
    )
    caveat = "Only the paper's opening was available, so this experiment is tunery's design."
    guidelines = _format_guidelines(effects)
    sections = [
        tunery.Section("Beside the paper", [caveat], [claim_table]),
        tunery.Section("Each set-up", findings=[_plot_effects(effects), effect_table]),
        tunery.Section("Guidelines", [f"They hold for {scope}; figures are changes in regret.", *guidelines]),
    ]
    title = "How the set-up changes what a tuner finds"
    return tunery.Report(title, verdict, sections, data={"guidelines": guidelines})


def _plot_effects(effects: Sequence[_Effect]) -> tunery.Figure:
    labels = [*SET_UP_LABELS, *(f"starting from {name}" for name in TUNERS)]
    colours = {"helps": "#0072B2", "harms": "#D55E00"}
    with tunery.canvas(9, 3.4) as figure:
        axes_by_tuner = dict(
            zip(TUNERS, figure.subplots(1, len(TUNERS), sharex=True, sharey=True), strict=True)
        )
        for name, axes in axes_by_tuner.items():
            axes.axvline(0, color="black", linewidth=0.8)
            axes.set(
                title=name, yticks=range(len(labels)), yticklabels=labels, ylim=(len(labels) - 0.5, -0.5)
            )
        for effect in effects:
            axes = axes_by_tuner[effect.tuner]
            colour = colours.get(effect.finding, "#8A8F98")
            axes.hlines(labels.index(effect.label), effect.low, effect.high, colour)
            axes.plot(effect.difference, labels.index(effect.label), "o", color=colour)
        figure.supxlabel("regret minus that of the plain set-up, with its 95% interval", size="medium")
        return tunery.Figure.of("", figure, "Blue helps, orange harms, and grey has no detectable effect.")


@tunery.hookimpl
def tunery_studies() -> Mapping[str, type]:
    return {"tuner-setups": TunerSetups}
