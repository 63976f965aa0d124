import pytest

from landmarkxc import _core


@pytest.fixture(params=_core.serve.instruction_sets())
def instruction_set(request):
    _core.serve.use_instruction_set(request.param)
    yield request.param
    _core.serve.use_instruction_set(_core.serve.instruction_sets()[-1])
