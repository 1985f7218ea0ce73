"""Real servers, engines and faults to test against; shared by the tests, the benchmarks and the demo."""
