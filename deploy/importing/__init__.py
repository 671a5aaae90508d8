"""`bisam import`: a robot file for any quadruped."""
