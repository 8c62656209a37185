"""The ground station: broker, incident store, map, planner and exports."""
