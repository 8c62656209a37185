import pytest

from barnowl.wire import Contact
from barnowl_sim.scenario import Scenario
from barnowl_sim.scene.materials import Materials
from barnowl_sim.scene.world import World
from barnowl_sim.scoring import score
from barnowl_sim.study import Result, rows_of, summarise, trials_of

PEOPLE = [{"east_m": 0, "north_m": 0}, {"east_m": 2, "north_m": 0}, {"east_m": 0, "north_m": 100, "cover": 1}]
WORLD = World(Scenario(people=PEOPLE, warm_rocks=0), 0, Materials())


def at(east_m, north_m, sounds=0, confidence=0.9):
    lat, lon = WORLD.frame.to_degrees(east_m, north_m)
    place = {"lat": lat, "lon": lon, "radius_m": 4, "first_seen_utc_s": 0, "last_seen_utc_s": 0}
    return Contact(aircraft="a", flight="f", number=1, confidence=confidence, evidence="heat", sounds=sounds, **place)


def result(*contacts, variant="", seed=0):
    scores = dict.fromkeys(("heat", "sound", "fused"), score(WORLD, contacts, 0))
    return Result(variant, seed, scores, 5, 0.9, on_even_ground=[False, True, True])


def figures(*contacts):
    return summarise([result(*contacts)])


@pytest.mark.parametrize(("searches", "compared", "found", "found_on_compared"), [(4, 2, 0.5, 1), (1, 4, 1, 0.5)])
def test_variants_are_compared_with_the_plain_search_on_the_same_seeds(searches, compared, found, found_on_compared):
    seeds = range(searches), range(compared)
    trials = trials_of(Scenario(), *seeds, None, "val")
    easy = [at(0, 0), at(2, 0)]
    rows = rows_of([result(*easy * (one.seed < 2), variant=one.variant, seed=one.seed) for one in trials], *seeds)
    assert [(name, row["searches"], row["found_in_open"]) for name, row in rows.items()][2:] == [
        ("fused", searches, found),
        *(
            (name, compared, found_on_compared)
            for name in ("fused, on the compared seeds", "closer look", "9 mm lens", "13 mm lens")
        ),
    ]


def test_one_lucky_search_leaves_a_wide_interval():
    found = figures(at(0, 0), at(2, 0))
    assert found["found_in_open_interval"] == found["inside_circle_interval"] == [0.342, 1]
    assert found["found_hidden_interval"] == [0, 0.793]
    assert figures()["inside_circle_interval"] is None


def test_people_who_are_missed_together_widen_the_interval():
    together = summarise([result(*[at(0, 0), at(2, 0)] * (seed % 2)) for seed in range(40)])
    apart = summarise([result(at(0, 0)) for _ in range(40)])
    assert together["found_in_open"] == apart["found_in_open"] == 0.5
    assert together["found_in_open_interval"] == pytest.approx([0.345, 0.655], abs=0.03)
    assert apart["found_in_open_interval"] == [0.393, 0.607]


def test_everyone_found_once():
    found = figures(at(3, 0), at(5, 0), at(30, 100, sounds=2))
    assert (found["found_in_open"], found["median_error_m"], found["inside_circle"]) == (1, 3, 1)
    assert (found["found_hidden"], found["hidden_median_error_m"], found["hidden_inside_circle"]) == (1, 30, 0)
    assert (found["false_contacts"], found["reported_twice"], found["two_reported_as_one"]) == (0, 0, 0)


def test_one_contact_finds_only_one_of_two_people():
    found = figures(at(1, 0))
    assert (found["found_in_open"], found["two_reported_as_one"]) == (0.5, 0.5)


def test_those_on_even_ground_are_also_counted_alone():
    assert [figures(at(east_m, 0))["found_on_even_ground"] for east_m in (0, 2)] == [0, 1]
    assert figures()["people_on_even_ground"] == 1


def test_a_second_report_is_also_a_false_contact():
    found = figures(at(0, 0), at(2, 0), at(-9, 0, confidence=0.3))
    assert (found["reported_twice"], found["false_contacts_per_10_min"]) == (0.333, 2)
    assert found["person_ranked_above_false"] == 1


def test_a_distant_contact_or_a_silent_one_near_the_hidden_finds_nobody():
    assert score(WORLD, [at(13, 0), at(0, 100)], 0).figures == {
        "people": 3,
        "found": 0,
        "false_contacts": 2,
        "median_error_m": None,
    }
