"""From the config to the trials and figures that it asks for."""
