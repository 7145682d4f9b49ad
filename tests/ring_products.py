"""Polynomials of 256 coefficients, and their products the slow way."""

import numpy as np
from hypothesis import strategies as st


def schoolbook(first, second):
    """The product in Z[x]/(x^256 + 1)."""
    whole = np.append(np.convolve(first, second), 0)
    return whole[:256] - whole[256:]


@st.composite
def extreme_polynomials(draw, least, most):
    """Uniform coefficients, or only the two extremes, or all of one of them."""
    random = np.random.default_rng(draw(st.integers(0, 2**32)))
    choices = draw(st.sampled_from([range(least, most + 1), [least, most], [least], [most]]))
    return random.choice(choices, 256)
