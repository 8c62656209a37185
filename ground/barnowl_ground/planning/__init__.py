"""Search missions: parallel lines over areas, followed over terrain and cut into flights."""

from barnowl_ground.planning.flights import Flight
from barnowl_ground.planning.mission_files import MISSION_SUFFIXES, mission_items, mission_text
from barnowl_ground.planning.plan import Plan, plan_search
from barnowl_ground.planning.request import PlanRequest, camera_for
from barnowl_ground.planning.upload import upload_flight

__all__ = [
    "MISSION_SUFFIXES",
    "Flight",
    "Plan",
    "PlanRequest",
    "camera_for",
    "mission_items",
    "mission_text",
    "plan_search",
    "upload_flight",
]
