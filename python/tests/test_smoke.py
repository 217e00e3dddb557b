import ordina


def test_sorts_a_list():
    assert ordina.sort([3, 1, 2]).tolist() == [1, 2, 3]
