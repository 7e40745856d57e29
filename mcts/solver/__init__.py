"""Proofs of wins by threats: a proof-number search whose moves a network orders."""
