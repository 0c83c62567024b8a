"""The default: the sampler of the model in `itree.topics.model`."""
