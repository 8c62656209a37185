"""A simulated quadcopter that speaks MAVLink as ArduCopter does, modelled on recordings of the real firmware."""

from barnowl_sim.vehicle.airframe import TrueState, Wind
from barnowl_sim.vehicle.copter import PAYLOAD_PORT, RADIO_PORT, Copter
from barnowl_sim.vehicle.reports import SensorErrors, Sensors
from barnowl_sim.vehicle.server import CopterServer

__all__ = ["PAYLOAD_PORT", "RADIO_PORT", "Copter", "CopterServer", "SensorErrors", "Sensors", "TrueState", "Wind"]
