"""Running students' code, confined. Their processes can read this package: it holds no secret."""
