"""The population, selection, crossover and mutation of `gga`."""

import numpy as np
import pytest
from support import SimulatedSolver, make_scripted_tuner, tune_in_process

from tunery import Categorical, Real, Space
from tunery.tuners.gga import Gga, GgaSearch, mutate_genes, recombine_genes


def compute_regret(config):
    return (config["x"] - 1) ** 2 + (config["y"] + 2) ** 2


def compute_exact_cost(x, y, seed):
    return compute_regret({"x": x, "y": y})


def record_runs(tuner, target=compute_exact_cost, **settings):
    return tune_in_process(target, tuner=tuner, executor={"workers": 1}, **settings).made


def run_with_search(body, options, target=compute_exact_cost, **settings):
    def tune(engine):
        body(GgaSearch(options, engine), engine)

    return record_runs(make_scripted_tuner(tune), target, runs=100_000, **settings)


def test_gga_runs_only_the_competitive_gender():
    competitive_configs = set()

    def body(search, engine):
        for _ in range(4):
            assert len(search.noncompetitive) == 20 and len(search.competitive) in (20, 21)
            competitive_configs.update(member.config for member in search.competitive)
            search.run_generation(engine.trials(2))

    assert {task.config for task in run_with_search(body, Gga(population=40))} == competitive_configs


def test_gga_adds_a_trial_in_each_generation(monkeypatch):
    trial_lists, run_generation = [], GgaSearch.run_generation

    def record_generation(self, trials):
        trial_lists.append(trials)
        run_generation(self, trials)

    monkeypatch.setattr(GgaSearch, "run_generation", record_generation)
    configs = [task.config for task in record_runs("gga:population=10", runs=150)]
    assert len(trial_lists) > 5
    assert trial_lists == [trial_lists[-1][: 2 + index] for index in range(len(trial_lists))]
    assert max(map(configs.count, configs)) > 5


@pytest.mark.parametrize("seed", range(3))
def test_gga_recombines_the_best_tenth_with_the_noncompetitive_gender(seed):
    def body(search, engine):
        competitive, noncompetitive = list(search.competitive), list(search.noncompetitive)
        search.run_generation(engine.trials(2))
        children = [member for member in search.competitive + search.noncompetitive if member.age == 0]
        genes = {gene for child in children for gene in child.genes}
        winners = [member for member in competitive if genes & set(member.genes)]
        assert len(winners) == 10
        regrets = sorted(compute_regret(member.config) for member in competitive)
        ranks = sorted(regrets.index(compute_regret(member.config)) for member in winners)
        assert ranks[0] == 0 and np.mean(ranks) < 15
        assert genes <= {gene for member in winners + noncompetitive for gene in member.genes}
        assert sum(bool(genes & set(member.genes)) for member in noncompetitive) > 25

    run_with_search(body, Gga(population=200, mutation=0), seed=seed)


def test_gga_removes_members_at_age_three_except_the_best():
    def body(search, engine):
        search.run_generation(engine.trials(2))
        children = [member for member in search.competitive + search.noncompetitive if member.age == 0]
        assert len(children) == 20
        for age in (1, 2, 3):
            search.run_generation(engine.trials(2))
            alive_ids = set(map(id, search.competitive + search.noncompetitive))
            assert all((id(child) in alive_ids) == (age < 3 or child is search.best) for child in children)
            assert id(search.best) in alive_ids

    run_with_search(body, Gga(population=60))


def test_gga_sizes_its_population_by_measured_times_and_not_by_the_cutoff():
    def body(search, engine):
        assert len(search.competitive) > 20

    settings = {"initial": [{"x": 1, "y": -2}], "target_seconds": 200, "cutoff": 1000, "instances": [0]}
    run_with_search(body, Gga(), SimulatedSolver(), **settings)


def test_crossover_keeps_a_conditional_gene_with_its_parent():
    space = Space(
        [
            Real("leaf", 0, 1, when="branch > 0.5"),
            Real("branch", 0, 1, when='root == "a"'),
            Categorical("root", ["a", "b"]),
            Real("free", 0, 1),
        ]
    )
    rng = np.random.default_rng(0)
    children = {tuple(recombine_genes(space, np.zeros(4), np.ones(4), rng)) for _ in range(100)}
    assert children == {(side, side, side, free) for side in (0, 1) for free in (0, 1)}


@pytest.fixture(scope="module")
def changes():
    """The changes of a real and a categorical gene in 4,000 mutations."""
    space, rng = Space([Real("x", 0, 1), Categorical("c", ["a", "b"])]), np.random.default_rng(0)
    return np.array([mutate_genes(space, np.full(2, 0.5), Gga().mutation, rng) for _ in range(4000)]) - 0.5


def test_mutation_changes_a_tenth_of_the_genes(changes):
    assert (changes != 0).mean(axis=0) == pytest.approx(0.1, abs=0.015)


def test_mutation_perturbs_a_real_gene_and_resamples_a_categorical_gene(changes):
    assert [column[column != 0].std() for column in changes.T] == pytest.approx([0.1, 12**-0.5], rel=0.15)
