"""What all learners on Gymnasium environments share."""
