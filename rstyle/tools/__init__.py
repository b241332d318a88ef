"""What works on any fit, through the protocol in `fits`."""
