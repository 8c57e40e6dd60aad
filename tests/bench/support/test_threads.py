import os

from hicore_bench.support.threads import one_thread


def test_a_variable_set_during_training_is_kept(monkeypatch):
    monkeypatch.setenv("OMP_NUM_THREADS", "7")
    monkeypatch.setenv("MINE", "before")
    with one_thread():
        assert os.environ["OMP_NUM_THREADS"] == "1"
        os.environ["MINE"] = "during"
    assert (os.environ["OMP_NUM_THREADS"], os.environ["MINE"]) == ("7", "during")
