"""Many runs of one config, here or on a cluster."""
