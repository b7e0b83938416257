from recidia.conformance import parametrize_with_checks


@parametrize_with_checks("recidia")
def test_conforms(check):
    check.run()
