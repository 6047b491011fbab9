import tunery


def test_every_public_name_loads():
    assert all(getattr(tunery, name) is not None for name in tunery.__all__)
