"""A flight of a quarter of a minute over one lying person."""

import json

LANE = """
warm_rocks = 0

[area]
east_west_m = 5
north_south_m = 50

[flight]
spacing_m = 15
rotors_db = [83, 83]

[weather]
wind_m_s = 0

[[people]]
east_m = 1
north_m = -5
pose = "lying"
clothing = "light"
"""


def fault(part, start_s=0, seconds=100):
    return f'\n[[faults]]\npart = "{part}"\nstart_s = {start_s}\nseconds = {seconds}\n'


def json_lines(result):
    return [json.loads(line) for line in result.stdout.splitlines()]
