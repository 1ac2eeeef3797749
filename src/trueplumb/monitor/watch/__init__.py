"""The state that is kept between looks: what is watched, the rows, and the evidence in them."""
