"""How Python becomes machine code: Numba's decorators, spans, vectors and allocation."""
