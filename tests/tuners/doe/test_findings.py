import pytest
from doe_support import draw_noise, get_finding, make_cube, tune_doe


@pytest.fixture(scope="module")
def results(tmp_path_factory):
    """Tunings on three instances, between which the effect of `a` varies, and on one. `c` has no effect."""

    def compute_cost(a, b, c, instance, seed):
        return 20 + (3, -1, 1)[instance] * a + 2 * b + draw_noise(seed, 0.3)

    return {
        count: tune_doe(
            compute_cost,
            make_cube("abc"),
            200,
            "alpha=0.01",
            instances=list(range(count)),
            out=tmp_path_factory.mktemp("findings"),
        )
        for count in (3, 1)
    }


@pytest.mark.parametrize(("instance_count", "expected"), [(3, ["b"]), (1, None)])
def test_general_terms_treat_instances_as_a_random_factor(results, instance_count, expected):
    (cluster,) = results[instance_count].summary["doe"]["clusters"]
    assert cluster["kept"] == ["a", "b"]
    assert cluster["general_terms"] == expected


@pytest.mark.parametrize("instance_count", [3, 1])
def test_note_limits_the_papers_test_to_the_instances_that_were_run(results, instance_count):
    text = get_finding(results[instance_count], "Phase 3: screening").text
    assert "only for the instances that were run: a, b." in text


@pytest.mark.parametrize("instance_count", [3, 1])
def test_undetected_parameter_is_not_called_fixable(results, instance_count):
    result = results[instance_count]
    assert (
        "ends of c. That does not show that they can be fixed"
        in get_finding(result, "Phase 3: screening").text
    )
    assert result.narrowed_space is None
