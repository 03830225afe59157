"""The export to ONNX runs as the estimator's page shows it."""

import re
from importlib.util import find_spec
from pathlib import Path

import pytest
from checks import run_python

PAGE = Path(__file__).parents[2] / "docs" / "scikit-learn.md"


@pytest.mark.skipif(not all(map(find_spec, ["skl2onnx", "onnxruntime"])), reason="needs ONNX")
def test_the_exported_graph_answers_as_the_estimator_does_also_in_a_pipeline():
    section = PAGE.read_text(encoding="utf-8").partition("## ONNX")[2]
    check = """
        from sklearn.pipeline import make_pipeline
        from sklearn.preprocessing import StandardScaler

        assert (labels == estimator.predict(flowers)).all()
        assert np.allclose(distances, estimator.transform(flowers), atol=1e-3)
        pipeline = make_pipeline(StandardScaler(), KMeans(4)).fit(flowers)
        session = InferenceSession(to_onnx(pipeline, flowers[:1]).SerializeToString())
        assert (session.run(None, {"X": flowers})[0] == pipeline.predict(flowers)).all()
    """
    run_python(re.search(r"```python\n(.*?)```", section, re.DOTALL)[1], check)
