"""`verify` gives no verdict on a result that only its device can run."""

import pytest
from exported import FOLDER
from judge import partition

from sgengine import Error, verify

MODEL = FOLDER / "vit.onnx"


def compiled_to(op, attrs, folder):
    fields = f"""supported_ops = {{ "Erf" }},
        compile = function(subgraph) return "{op}", {{ {attrs} }}, (select(2, subgraph:to_model())) end"""
    return partition(MODEL, folder, fields)


@pytest.mark.parametrize(
    ("op", "attrs"), [("acme:Blob", ""), ("com.microsoft:EPContext", 'source = "acme", ep_cache_context = "code"')]
)
def test_an_operator_that_the_runtime_lacks_is_an_error(op, attrs, tmp_path):
    with pytest.raises(Error, match=f"nothing was compared: the runtime lacks its operator .*{op.partition(':')[2]}"):
        verify(MODEL, compiled_to(op, attrs, tmp_path), dims={"batch": 1})


def test_a_wrong_use_of_an_operator_that_it_has_is_a_difference(tmp_path):
    result = compiled_to("com.microsoft:Gelu", "no_such_attribute = 1", tmp_path)
    (difference,) = verify(MODEL, result, dims={"batch": 1})["differences"]
    assert "does not load" in difference["detail"]
