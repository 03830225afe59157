"""Model.save and Model.load. The fixture of format version 1 is never made again."""

import io
import os
import stat
import sys
import zipfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest
from checks import assert_same_bits, run_python
from hard_data import case

from kmeans_fast import Model, fit

FIXTURE = Path(__file__).with_name("model_version_1.npz")


@pytest.fixture
def path(tmp_path):
    return tmp_path / "model.npz"


def write_changed(path, **changes):
    with np.load(FIXTURE) as archive:
        entries = {**archive, **changes}
    np.savez(path, **{name: value for name, value in entries.items() if value is not None})


@pytest.mark.parametrize("metric", ["euclidean", "cosine"])
def test_a_loaded_model_gives_the_same_bits_from_a_small_file(path, metric):
    points, start = case("blobs", (2000, 40, 50))
    model = fit(points, start, metric=metric).model
    model.save(path)
    loaded = Model.load(str(path))
    assert (loaded.metric, loaded.columns) == (metric, None)
    assert_same_bits(loaded.centroids, model.centroids)
    assert_same_bits(loaded.nearest(points, 3), model.nearest(points, 3))
    assert path.stat().st_size < model.centroids.nbytes + 1500


def test_names_of_every_type_come_back(path):
    names = ("größe\0", b"\xff", 3, True, 0.5, -np.inf, None, ("a", (1, b"")), "3")
    Model([range(9)], columns=names).save(path)
    assert repr(Model.load(path).columns) == repr(names)


def test_the_fixture_loads_and_is_what_save_writes(path):
    model = Model.load(FIXTURE)
    assert model.centroids.tolist() == [[0.6, 0.8], [-1, 0]]
    assert (model.metric, model.columns) == ("cosine", ("x", ("y", 2)))
    model.save(path)
    with np.load(FIXTURE) as fixture, np.load(path) as written:
        assert repr(dict(written)) == repr(dict(fixture))


def test_the_path_is_taken_as_it_is(tmp_path):
    Model([[1]]).save(tmp_path / "plain")
    assert os.listdir(tmp_path) == ["plain"]
    with pytest.raises(FileNotFoundError, match=r"missing.+model"):
        Model([[1]]).save(tmp_path / "missing" / "model")
    with pytest.raises(FileNotFoundError):
        Model.load(tmp_path / "missing")


@pytest.mark.skipif(sys.platform == "win32", reason="needs links and modes")
def test_saving_again_keeps_a_link_and_the_mode(path):
    Model([[1]]).save(path)
    path.chmod(0o640)
    link = path.with_name("latest")
    link.symlink_to(path)
    Model([[2]]).save(link)
    assert link.is_symlink() and path.stat().st_mode & 0o777 == 0o640
    assert Model.load(path).centroids.tolist() == [[2]]


def test_a_failed_write_leaves_the_old_file_and_nothing_else(path, monkeypatch):
    def fill_the_disk(file, **_):
        file.write(b"PK")
        raise OSError(28, "No space left on device")

    Model([[1]]).save(path)
    monkeypatch.setattr(np, "savez", fill_the_disk)
    with pytest.raises(OSError, match="No space"):
        Model([[2]]).save(path)
    assert Model.load(path).centroids.tolist() == [[1]]
    assert os.listdir(path.parent) == [path.name]


@pytest.mark.skipif(sys.platform == "win32", reason="needs named pipes")
def test_a_named_pipe_is_written_to_and_stays(path):
    os.mkfifo(path)
    with ThreadPoolExecutor(1) as pool:
        content = pool.submit(path.read_bytes)
        Model([[7]]).save(path)
        assert np.load(io.BytesIO(content.result(60)))["centroids"].tolist() == [[7]]
    assert stat.S_ISFIFO(path.stat().st_mode)


@pytest.mark.parametrize("rows", [1, 900])
def test_a_file_with_two_names_keeps_both(path, rows):
    Model(np.ones((30, 1))).save(path)
    os.link(path, other := path.with_name("other"))
    Model(np.full((rows, 1), 2)).save(path)
    assert Model.load(other).centroids.tolist() == [[2]] * rows


is_root = hasattr(os, "geteuid") and os.geteuid() == 0


@pytest.mark.skipif(not is_root, reason="only root may write to another user's file")
def test_another_users_file_keeps_its_owner(path):
    Model([[1]]).save(path)
    os.chown(path, 1234, 4321)
    Model([[2]]).save(path)
    assert (path.stat().st_uid, path.stat().st_gid) == (1234, 4321)
    assert Model.load(path).centroids.tolist() == [[2]]


@pytest.mark.skipif(sys.platform == "win32", reason="needs modes and limits on a file's size")
def test_permissions_and_a_full_disk_act_as_they_do_for_open():
    run_python(
        """
        import os, resource, signal, tempfile
        import numpy as np, pytest
        from kmeans_fast import Model

        with tempfile.TemporaryDirectory() as folder:
            path = os.path.join(folder, "model")
            Model([[1]]).save(path)
            Model.load(path)  # Whatever it imports may be out of another user's reach.
            if (user := os.geteuid()) == 0:
                for name in (folder, path):
                    os.chown(name, 1234, -1)
                os.seteuid(1234)
            os.chmod(path, 0o444)
            with pytest.raises(PermissionError):
                Model([[2]]).save(path)
            assert Model.load(path).centroids.tolist() == [[1]]

            os.chmod(path, 0o644)
            os.chmod(folder, 0o555)
            Model([[3]]).save(path)
            signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
            resource.setrlimit(resource.RLIMIT_FSIZE, (4000, 4000))
            for mode in (0o555, 0o755):
                os.chmod(folder, mode)
                with pytest.raises(OSError, match="too large"):
                    Model(np.ones((900, 1))).save(path)
                assert Model.load(path).centroids.tolist() == [[3]]
                assert os.listdir(folder) == ["model"]
            os.seteuid(user)
        """
    )


def hashed_centroids():
    centroids = np.zeros((5, 1 << 18))
    centroids.flat[np.random.default_rng(0).integers(centroids.size, size=3000)] = np.arange(3000)
    centroids[2, 7] = -0.0
    return centroids


def test_the_size_of_a_file_follows_the_nonzeros(path):
    Model(hashed_centroids()).save(path)
    assert path.stat().st_size < 16 * 3000 + 2000
    assert_same_bits(Model.load(path).centroids, hashed_centroids())


@pytest.mark.parametrize(
    "changes",
    [
        {"shape": [10**12, 3]},
        {"shape": [-1, 3]},
        {"places": [1, 6]},
        {"places": [-1, 2]},
        {"places": [2, 2]},
        {"places": [0.5, 2]},
        {"values": [1.0]},
        {"values": ["1", "2"]},
    ],
    ids=str,
)
def test_wrong_nonzeros_are_refused(path, changes):
    sound = {
        "version": 2,
        "shape": [3, 2],
        "places": [1, 2],
        "values": [5.0, 6.0],
        "metric": "euclidean",
    }
    write_changed(path, **sound)
    assert Model.load(path).centroids.tolist() == [[0, 5], [6, 0], [0, 0]]
    write_changed(path, **sound | changes)
    with pytest.raises(ValueError, match="damaged"):
        Model.load(path)


@pytest.mark.parametrize("entry", ["format", "version", "centroids", "metric", "columns"])
def test_a_tiny_file_that_declares_a_huge_array_is_refused(path, entry):
    write_changed(path, **{entry: None})
    with zipfile.ZipFile(path, "a") as archive, archive.open(f"{entry}.npy", "w") as member:
        header = {"descr": "<f8", "fortran_order": False, "shape": (10**12, 3)}
        np.lib.format.write_array_header_1_0(member, header)
    with pytest.raises(ValueError, match="damaged"):
        Model.load(path)


@pytest.mark.parametrize("depth", [300, 600, 100_000])
def test_deeply_nested_names_are_refused(path, depth):
    write_changed(path, columns=b"[" * depth + b"1" + b"]" * depth)
    with pytest.raises(ValueError, match="damaged"):
        Model.load(path)


def test_a_file_cut_anywhere_is_refused(path):
    whole = FIXTURE.read_bytes()
    for size in range(0, len(whole), 7):
        path.write_bytes(whole[:size])
        with pytest.raises(ValueError, match=r"model\.npz' is cut short"):
            Model.load(path)


@pytest.mark.parametrize(("old", "new"), [(b"(900, 2)", b"(100, 2)"), (b"\xf0?", b"\xf1?")])
def test_a_changed_byte_is_noticed(path, old, new):
    Model(np.ones((900, 2))).save(path)
    path.write_bytes(path.read_bytes().replace(old, new, 1))
    with pytest.raises(ValueError, match="damaged"):
        Model.load(path)


def test_foreign_files_are_refused(path):
    path.write_text("x,y\n1,2\n")
    with pytest.raises(ValueError, match="not a model"):
        Model.load(path)
    with zipfile.ZipFile(path, "w") as archive:
        archive.writestr("notes.txt", "x")
    with pytest.raises(ValueError, match="not a model"):
        Model.load(path)


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"format": None}, "not a model"),
        ({"format": "other"}, "not a model"),
        ({"version": 3, "centroids": None}, "version 3, from a later kmeans_fast"),
        ({"version": "1"}, "damaged"),
        ({"metric": None}, "damaged"),
        ({"metric": "l1"}, "no valid model: metric must be"),
        ({"centroids": [[np.nan, 1]]}, r"no valid model: centroids\[0\]\[0\] is NaN"),
        ({"columns": b"[1,2,3]"}, "no valid model: columns has 3 names"),
    ],
)
def test_wrong_entries_are_refused(path, changes, message):
    write_changed(path, **changes)
    with pytest.raises(ValueError, match=message):
        Model.load(path)


class Trap:
    def __init__(self, folder):
        self.folder = folder

    def __reduce__(self):
        return os.mkdir, (str(self.folder),)


@pytest.mark.parametrize("entry", ["format", "centroids", "columns"])
def test_nothing_is_unpickled(path, entry):
    write_changed(path, **{entry: np.array(Trap(path.with_name("sprung")))})
    with pytest.raises(ValueError, match="damaged"):
        Model.load(path)
    assert os.listdir(path.parent) == [path.name]
