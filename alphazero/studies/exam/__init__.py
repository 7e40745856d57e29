"""The exam: fixed positions, labelled once by deep search, on which a network is marked in a second."""
