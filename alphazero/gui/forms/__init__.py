"""The panels, as data that can be worked by keyboard alone. The window only draws them."""
