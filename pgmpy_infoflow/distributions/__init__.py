"""Tables, Gaussians and samples, and the information in them."""
