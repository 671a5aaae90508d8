"""From any quadruped's URDF to a tidy one, and to what its robot file must say."""
