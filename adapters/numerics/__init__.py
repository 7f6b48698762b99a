"""Building blocks that reproduce R's arithmetic and its random stream."""
