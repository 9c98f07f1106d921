"""Decision trees, and the two classic ways to combine them: forests and AdaBoost."""
