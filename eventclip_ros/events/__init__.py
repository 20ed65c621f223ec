"""Events, the packets that carry them, their clock and the windows cut from them."""
