"""Where seeds run: in this process, in local workers or on Ray."""
