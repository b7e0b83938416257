"""A points table that an officer can add up on paper."""
