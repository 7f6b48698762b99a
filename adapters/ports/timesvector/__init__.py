"""TimesVector (Jung et al. 2017): gene × condition × time clusters, and their kinds."""
