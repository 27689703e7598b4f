"""`minddata stats` and `minddata.stats`: the mean and std of each channel."""
