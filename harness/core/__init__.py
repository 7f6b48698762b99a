"""What every part shares: errors, data containers, the fit and the stored formats."""
