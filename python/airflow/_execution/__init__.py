"""What a running task sees: its context, its run, XComs, Variables and connections."""
