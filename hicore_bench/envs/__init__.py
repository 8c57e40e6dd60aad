"""Gymnasium environments over the simulator."""
