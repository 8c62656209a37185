"""Where samples come from: devices, files and recordings."""
