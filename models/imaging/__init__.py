"""The multimodal MRI classifier: features, selection, a random forest, and evaluation without leaks."""
