"""The monitor's false alarms, delays and costs."""
