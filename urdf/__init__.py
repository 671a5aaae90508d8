"""URDFs, and the robot files that say which joints are legs, feet and trunk."""
