"""The one grower, and the parts that recipes hand to it: split search, selection, surrogates and pruners."""
