"""The one tree engine: histograms, split search, partition, growth and prediction."""
