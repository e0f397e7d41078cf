"""Measures sweep against its targets. tests/bench/run starts it on the test cluster."""
