"""Bundles that carry a controller to hardware."""
