import pytest


def sibling(onnxmill, name):
    path = onnxmill.path.with_name(name)
    if not path.exists():
        pytest.skip(f"this build has no {name}")
    return type(onnxmill)(path)


@pytest.fixture(scope="session")
def bench(onnxmill):
    return sibling(onnxmill, "onnxmill-bench")


@pytest.fixture(scope="session")
def planted(onnxmill):
    """The same program with the faults that planted_*.cpp describe."""
    return sibling(onnxmill, "onnxmill-bench-planted")
